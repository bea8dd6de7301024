from dataclasses import replace

import numpy as np
import pytest

from meleye import EyeDetector, EyeTracker, TrackerSettings
from meleye.datasets import EyeScene, render_eye
from meleye.tracking.template import Template

SCENE = EyeScene(width=90, centre=(150, 120), noise=0.5)
MOST_CHANGE = TrackerSettings().most_change


def picture(**changes):
    return render_eye(replace(SCENE, **changes)).pixels


@pytest.fixture(scope="module")
def eye():
    return EyeDetector().search(picture())[0]


@pytest.mark.parametrize("shift", [0, 0.8, -0.5 + 0.7j])
def test_a_shift_is_measured(eye, shift):
    moved = Template(picture(), eye, 0).follow(picture(centre=(150 + shift.real, 120 + shift.imag)), MOST_CHANGE)
    assert moved.points - eye.points == pytest.approx(np.tile([shift.real, shift.imag], (29, 1)), abs=0.1)


@pytest.mark.parametrize("change", [{"yaw": 4}, {"pitch": 4}, {"closure": 0.1}, {"centre": (170, 120)}])
def test_a_glance_a_lid_or_a_jump_is_left_to_the_network(eye, change):
    assert Template(picture(), eye, 0).follow(picture(**change), MOST_CHANGE) is None


@pytest.mark.parametrize(("interval", "crops"), [(0.12, 2), (0, 8)])
def test_a_still_eye_gets_a_crop_only_now_and_then(monkeypatch, interval, crops):
    tracker, calls = EyeTracker(settings=TrackerSettings(crop_interval=interval)), []
    zoom = tracker.detector.zoom
    monkeypatch.setattr(tracker.detector, "zoom", lambda *given: calls.append(1) or zoom(*given))
    assert [len(tracker.update(picture(), number / 30)) for number in range(9)] == [1] * 9
    assert len(calls) == crops
