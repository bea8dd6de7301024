import itertools
from dataclasses import replace
from functools import partial

import h5py
import numpy as np
import pytest

from meleye import models
from meleye.training.settings import Stage
from meleye.training.stages import EpochLog, cosine_adam, read_log, save_without_optimiser, train_stages

LEARN = Stage("learn", 4, (1e-2, 1e-3), batch_size=1, longest_epoch=2)
STAGES = LEARN, replace(LEARN, name="settle", frozen_statistics=1)


def test_stages_that_were_stopped_end_as_unbroken_ones_do(tiny_finder, tmp_path, monkeypatch):
    def build(name, weights):
        model = tiny_finder()
        if weights:
            model.load_weights(weights)
        return model

    monkeypatch.setattr(models, "build", build)
    asked = []

    def batches(stage, seed, first_step):
        asked.append((stage.name, seed, first_step))
        for step in itertools.count(first_step):
            rng = np.random.default_rng([seed, step])
            yield rng.random((2, 32, 32, 3), np.float32), rng.random((2, 4, 18), np.float32)

    def train(out):
        return train_stages("eye_finder", STAGES, lambda stage, seed: partial(batches, stage, seed), out, seed=7)

    def stop_settling(log, epoch, logs):
        if (log.path.parent.name, epoch) == ("settle", 1):
            raise KeyboardInterrupt
        write_row(log, epoch, logs)

    straight, write_row = build("", train(tmp_path / "straight")), EpochLog.on_epoch_end
    with monkeypatch.context() as patch:
        patch.setattr(EpochLog, "on_epoch_end", stop_settling)
        with pytest.raises(KeyboardInterrupt):
            train(tmp_path / "stopped")
    resumed = build("", train(tmp_path / "stopped"))

    assert asked == [("learn", 7, 0), ("settle", 8, 0)] * 2 + [("settle", 8, 2)]
    assert [row["epoch"] for row in read_log(tmp_path / "stopped/settle/log.csv")] == [1, 2]
    for one, other in zip(resumed.get_weights(), straight.get_weights(), strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-3, atol=1e-5)
    learnt, settled = build("", tmp_path / "stopped/learn/result.weights.h5").layers[1], resumed.layers[1]
    assert learnt.mean.numpy().any()
    np.testing.assert_array_equal(settled.mean.numpy(), learnt.mean.numpy())
    assert (settled.kernel.numpy() != learnt.kernel.numpy()).any()


def test_shipped_weights_leave_the_optimiser_behind(tmp_path):
    model, path = models.build("face_yolo"), tmp_path / "bare.weights.h5"
    model.compile(cosine_adam(10), models.entry("face_yolo").loss())
    model.optimizer.build(model.trainable_variables)
    save_without_optimiser(model, path)
    with h5py.File(path) as file:
        assert "optimizer" not in file
    for saved, loaded in zip(model.get_weights(), models.build("face_yolo", weights=path).get_weights(), strict=True):
        np.testing.assert_array_equal(saved, loaded)
