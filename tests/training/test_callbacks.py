import keras
import numpy as np
import pytest

import meleye
from meleye import weights
from meleye.callbacks import DetectionMetrics, FreezeStatistics, Previews
from meleye.io.images import read_image
from meleye.training.distribution import fit_on_workers


def test_logs_hold_the_scores_of_the_exported_detector(eyes):
    detector = meleye.EyeDetector()
    expected = meleye.evaluation.evaluate_eyes(eyes, [detector(image.pixels) for image in eyes]).scores()
    model, metrics = meleye.models.build(weights.EYES.stem, weights="pretrained"), DetectionMetrics(eyes)
    assert expected["found"] > 50
    assert metrics.measure(model) == pytest.approx({f"val_{name}": x for name, x in expected.items()}, abs=0.1)

    # It follows the weights, and logs the same names when nothing is found.
    confidence = model.get_layer("box16").bias, model.get_layer("box32").bias
    for bias in confidence:
        bias.assign(bias - 100 * np.eye(9)[4])
    blind = metrics.measure(model)
    assert blind.keys() == {f"val_{name}" for name in expected}
    assert (blind["val_found"], blind["val_side"], blind["val_error"], blind["val_quality"]) == (0, 0, 100, 0)


def test_in_a_users_fit_beside_keras_callbacks(tiny, eyes, tmp_path):
    model = tiny()
    model.compile(meleye.training.cosine_adam(20, 1e-5), meleye.losses.MelYoloLoss())
    callbacks = [
        DetectionMetrics(eyes[:2]),
        Previews(eyes, tmp_path / "previews", count=2),
        keras.callbacks.ModelCheckpoint(tmp_path / "best.keras", "val_error", save_best_only=True, mode="min"),
        keras.callbacks.EarlyStopping("val_quality", mode="max", patience=1),
    ]
    batches = meleye.datasets.eye_pipeline(eyes, 8, steps=1, zoomed=False)
    history = model.fit(batches, epochs=9, callbacks=callbacks, shuffle=False, verbose=0).history
    assert history["val_quality"] == [0, 0]  # no better, so it stopped
    assert int(meleye.load_model(tmp_path / "best.keras").optimizer.iterations) == 1
    assert sorted(path.name for path in (tmp_path / "previews").iterdir()) == ["epoch_001.png", "epoch_002.png"]
    assert read_image(tmp_path / "previews/epoch_002.png").std() > 10


@pytest.mark.parametrize("loop", ["fit", "workers"])
def test_frozen_statistics_stand_still_while_the_weights_learn(tiny, eyes, loop):
    model, seen = tiny(), []
    model.compile(keras.optimizers.SGD(1e-3), meleye.losses.MelYoloLoss(), jit_compile=False)
    layer = model.layers[1]
    watch = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: seen.append(layer.get_weights()))
    batches, callbacks = meleye.datasets.eye_pipeline(eyes, 8, steps=1, zoomed=False), [FreezeStatistics(2), watch]
    if loop == "fit":
        model.fit(batches, epochs=3, callbacks=callbacks, shuffle=False, verbose=0)
    else:
        fit_on_workers(model, batches, range(3), callbacks)
    kernels, _, _, means, _ = zip(*seen, strict=True)
    assert (means[0] != means[1]).all()
    assert (means[1] == means[2]).all()
    assert (kernels[1] != kernels[2]).any()


def test_a_dataset_in_place_of_labelled_pictures_is_refused(eyes):
    with pytest.raises(meleye.InputError, match="Give labelled pictures"):
        DetectionMetrics(meleye.datasets.eye_pipeline(eyes))
