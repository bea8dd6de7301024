import numpy as np
import pytest

from meleye.tracking.smoothing import OneEuro

WIDTH = 100


def smoothed(path, rate):
    smooth = OneEuro(path[0])
    return np.array([smooth(points, 1 / rate, WIDTH) for points in path])


@pytest.mark.parametrize("rate", [15, 30, 120])
def test_still_points_are_steadied_and_a_jump_is_followed_at_once(rate):
    truth = np.zeros((4 * rate, 5, 2))
    truth[3 * rate :] = (40, -25)
    noisy = truth + np.random.default_rng(0).normal(0, 0.003 * WIDTH, truth.shape)
    result, still = smoothed(noisy, rate), slice(rate, 3 * rate)
    assert np.diff(result[still], axis=0).std() < 0.5 * np.diff(noisy[still], axis=0).std()
    assert np.abs(result - truth)[3 * rate + rate // 60 :].max() < 0.025 * WIDTH


def test_steady_motion_is_followed_closely():
    path = np.linspace(0, 200, 60)[:, None, None] * np.ones((1, 2))
    assert np.abs(smoothed(path, 30) - path)[5:].max() < 0.005 * WIDTH


def test_one_moving_point_leaves_the_others_steady():
    noisy = np.random.default_rng(0).normal(0, 0.3, (60, 2, 2))
    moving = noisy.copy()
    moving[:, 1, 0] += 5 * np.arange(60)
    assert smoothed(moving, 30)[:, 0] == pytest.approx(smoothed(noisy, 30)[:, 0])
