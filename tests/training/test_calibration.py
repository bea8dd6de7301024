import numpy as np
import pytest
from scipy.special import expit

from meleye import datasets, models
from meleye.core.grid import Predicted
from meleye.training import calibrate
from meleye.training.calibration import temperature_gain


@pytest.mark.parametrize("gain", [0.7, 1, 2.5])
def test_the_gain_that_drew_the_labels_is_recovered(gain):
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 2, 20_000)
    assert temperature_gain(logits, rng.random(len(logits)) < expit(gain * logits)) == pytest.approx(gain, rel=0.06)


@pytest.mark.parametrize("label", [False, True])
def test_one_class_alone_changes_nothing(label):
    assert temperature_gain(np.array([3.0, -1.0]), np.full(2, label)) == pytest.approx(1, abs=1e-3)


def test_only_the_confidence_changes_and_a_timid_one_grows():
    model = models.build("mel_yolo_fast", weights="pretrained")
    pixels = np.random.default_rng(0).normal(size=(1, 64, 96, 3)).astype(np.float32)
    pictures = datasets.synthetic_eyes(8)
    empty = [datasets.LabelledImage(one.path, pixels=one.pixels[:40]) for one in pictures]
    before = model.predict_on_batch(pixels)
    gain = calibrate(model, pictures + empty, crops=128)
    before[..., Predicted.CONFIDENCE] *= gain
    assert gain > 1.1
    np.testing.assert_allclose(model.predict_on_batch(pixels), before, rtol=1e-4, atol=1e-4)
