"""Rims over time, without the network: the renderer gives both the landmarks and the truth."""

import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from meleye.core import landmarks
from meleye.core.measurements import Ellipse
from meleye.datasets import EyeScene, render_eye
from meleye.geometry import rims
from meleye.geometry.measure import Rims
from meleye.tracking.anatomy import Anatomy
from meleye.tracking.rims import RimWatch
from meleye.tracking.settings import TrackerSettings

RATE = 30
SCENE = EyeScene(width=200)


class Watch:
    """A `RimWatch` with its memory, fed as a track feeds them."""

    def __init__(self):
        self.anatomy = Anatomy(TrackerSettings())
        self.rims = RimWatch(self.anatomy)

    def measure(self, picture, points, side, is_open, seconds):
        self.anatomy.update(picture, *(complex(*points[corner]) for corner in (0, 12)), seconds)
        return self.rims.measure(picture, points, side, is_open, seconds)


def watched(scenes):
    """Each frame's measurements and true points. The watch is given those points with a network's noise."""
    watch, rng = Watch(), np.random.default_rng(0)
    for number, changes in enumerate(scenes):
        image = render_eye(replace(SCENE, seed=number, **changes))
        truth = image.eyes[0].landmarks
        rough = truth + rng.normal(0, 0.005 * SCENE.width, 2)
        yield watch.measure(image.pixels, rough, "left", True, number / RATE)[1], truth


@pytest.mark.parametrize("roll", [0, 90, 180])
def test_a_pupil_is_followed_through_drift_and_saccades(roll):
    yaws = [*np.linspace(0, 8, 10), -20, -20, 15, 15]
    for result, truth in watched({"yaw": yaw, "roll": roll, "size": (260, 260)} for yaw in yaws):
        assert result.pupil.centre == pytest.approx(truth[landmarks.PUPIL_CENTRE], abs=0.5)
        assert result.pupil_ratio == pytest.approx(0.4, rel=0.05)


def test_coming_nearer_is_no_dilation():
    ratios = [result.pupil_ratio for result, _ in watched({"width": width} for width in np.linspace(180, 220, 15))]
    assert ratios == pytest.approx([0.4] * 15, rel=0.06)


def test_a_steady_eye_is_seldom_searched_for(monkeypatch):
    searches, search = [], rims.search_ring
    monkeypatch.setattr(rims, "search_ring", lambda *args, **named: searches.append(1) or search(*args, **named))
    assert all(result.pupil for result, _ in watched([{}] * 45))
    assert len(searches) <= 4  # a pupil and an iris, found and then confirmed


def irises(monkeypatch, sizes):
    """The iris diameters that are reported for a still eye whose fits give `sizes`."""
    fits, image, watch = iter(sizes), render_eye(SCENE), Watch()

    def find_rims(picture, points, settings):
        return Rims(points, *(size and Ellipse((160, 120), size, size, 0) for size in (next(fits), 25)))

    monkeypatch.setattr("meleye.tracking.rim_follower.find_rims", find_rims)
    results = (watch.measure(image.pixels, image.eyes[0].landmarks, "left", True, n / RATE) for n in range(len(sizes)))
    return [result.iris.diameter for _, result in results]


def test_bad_fits_do_not_move_the_scale(monkeypatch):
    assert irises(monkeypatch, [83] * 90 + [32] * 30 + [None] * 30) == pytest.approx([83] * 150)


def test_a_wrong_memory_of_the_iris_is_given_up(monkeypatch):
    assert irises(monkeypatch, [110] * 30 + [83] * 60)[-15:] == pytest.approx([83] * 15)


def gazes(scenes, corner_errors):
    watch = Watch()
    for number, (changes, error) in enumerate(zip(scenes, corner_errors, strict=True)):
        image = render_eye(replace(SCENE, seed=number, **changes))
        points = image.eyes[0].landmarks.copy()
        points[[0, 12]] += error
        gaze = watch.measure(image.pixels, points, "left", True, number / 5)[1].gaze
        yield gaze.yaw, gaze.pitch


def test_corners_that_wander_with_the_gaze_do_not_cancel_it():
    *_, ahead, up = gazes([{}] * 8 + [{"pitch": 15}], [(0, 0)] * 8 + [(0, -20)])
    assert np.subtract(up, ahead) == pytest.approx([0, 15], abs=2)


def test_a_head_that_moves_is_no_change_of_gaze():
    found = np.array(list(gazes([{}] * 5 + [{"centre": (160 + 3 * n, 120 - 2 * n)} for n in range(8)], [0] * 13)))
    assert np.abs(found - found[0]).max() < 3


@given(st.integers(0, 10**6), st.sampled_from([0, 1, 30, 5000]), st.sampled_from([0, 1]))
def test_any_points_after_a_followed_pupil_give_plain_numbers(seed, spread, scale):
    image, watch, rng = render_eye(SCENE), Watch(), np.random.default_rng(seed)
    truth = image.eyes[0].landmarks
    assert watch.measure(image.pixels, truth, "left", True, 0)[1].pupil
    for number in range(1, 4):
        points = (160, 120) + scale * (truth - (160, 120)) + rng.normal(0, spread, (29, 2))
        points, result = watch.measure(image.pixels, points, "left", True, number / RATE)
        assert np.isfinite(points).all()
        json.dumps(result.to_dict(), allow_nan=False)


def test_a_followed_eye_that_is_covered_has_no_rims():
    image, watch = render_eye(SCENE), Watch()
    assert watch.measure(image.pixels, image.eyes[0].landmarks, "left", True, 0)[1].pupil
    _, result = watch.measure(np.full_like(image.pixels, 128), image.eyes[0].landmarks, "left", True, 1 / RATE)
    assert result.iris is result.pupil is result.gaze is None
