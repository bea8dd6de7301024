import h5py
import numpy as np

from meleye import models
from meleye.training.schedule import cosine_adam
from meleye.training.stages import save_without_optimiser


def test_shipped_weights_leave_the_optimiser_behind(tmp_path):
    model, path = models.build("face_yolo"), tmp_path / "bare.weights.h5"
    model.compile(cosine_adam(10), models.entry("face_yolo").loss())
    model.optimizer.build(model.trainable_variables)
    save_without_optimiser(model, path)
    with h5py.File(path) as file:
        assert "optimizer" not in file
    for saved, loaded in zip(model.get_weights(), models.build("face_yolo", weights=path).get_weights(), strict=True):
        np.testing.assert_array_equal(saved, loaded)
