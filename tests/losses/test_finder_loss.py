"""Each term against plain arithmetic, on one cell that holds an eye or a pair."""

import math

import numpy as np
import pytest
import tensorflow as tf
from scipy.special import expit

from meleye.losses import FinderLoss


def soft_length(x, y, rounding):
    return math.hypot(x, y, rounding) - rounding


@pytest.mark.parametrize("is_pair", [False, True])
@pytest.mark.parametrize("width", [2, 0.1])
def test_the_four_terms(is_pair, width):
    true, predicted = np.zeros((2, 9), np.float32), np.full((2, 7), 9, np.float32)
    true[int(is_pair)] = 1, 0.1, 0.2, math.log(width), 1, 0, 1.5, 0.8, 0.5
    predicted[int(is_pair)] = 0.3, 0.4, -0.2, math.log(1.5 * width), 0.6, 0.8, 1.0
    found = FinderLoss().terms(true.reshape(1, 1, 18), predicted.reshape(1, 1, 14))
    expected = {
        "confidence": 2.5 * 0.8 * (0.1 + (1 - expit(0.3)) ** 2) * -math.log(expit(0.3)),
        "place": 3 * 0.5 * soft_length(0.3, 0.4, 0.01) / max(width, 0.4),
        "size": 2 * 0.5 * (math.log(1.5) + 0.5 * is_pair),  # only a pair has a distance
        "roll": 2 * 0.5 * soft_length(0.4, 0.8, 0.03),
    }
    assert {name: float(value[0]) for name, value in found.items()} == pytest.approx(expected, rel=1e-4)


def test_background_trains_only_the_confidences():
    true, predicted = np.zeros((1, 3, 18), np.float32), tf.zeros((1, 3, 14))
    true[0, :2, 7::9] = 1  # the last cell is ignored
    with tf.GradientTape() as tape:
        tape.watch(predicted)
        loss = FinderLoss()(true, predicted)
    assert np.argwhere(tape.gradient(loss, predicted)[0]).tolist() == [[0, 0], [0, 7], [1, 0], [1, 7]]
