"""Reflexes, PERCLOS, movements and the eyeball, on tables made from formulas."""

import numpy as np
import pandas as pd
import pytest

from meleye import AnalysisSettings
from meleye.analysis.closures import frame_lengths, perclos_p80
from meleye.analysis.eyeball import fit_eyeball
from meleye.analysis.movements import movement_events
from meleye.analysis.reflexes import light_reflexes

SETTINGS = AnalysisSettings()


def reflex(amplitude=2, lost=(0, 0)):
    """A light at 1 s. After 0.25 s the pupil shrinks evenly for 0.8 s, and then grows back evenly in 4 s."""
    times = np.arange(480) / 60
    sizes = np.interp(times, [1.25, 2.05, 6.05], [6, 6 - amplitude, 6]) + np.random.default_rng(0).normal(0, 0.005, 480)
    sizes[(times > lost[0]) & (times < lost[1])] = np.nan
    eye = pd.DataFrame({"time": times, "pupil_mm": sizes, "pupil_confidence": 1})
    return light_reflexes(eye, np.array([1.0]), SETTINGS)[0]


def test_a_light_reflex():
    truth = {"baseline": 6, "latency": 0.25, "amplitude": 2, "peak_speed": 2.5, "time_to_minimum": 1.05, "recovery": 3}
    found = reflex()
    assert {key: found[key] for key in truth} == pytest.approx(truth, rel=0.05, abs=0.03)


def test_no_answer_and_a_hidden_one_have_no_latency():
    still, blinking = reflex(amplitude=0), reflex(lost=(1.7, 2.4))
    assert still["amplitude"] < 0.03
    assert still["latency"] is blinking["latency"] is blinking["amplitude"] is None
    assert blinking["baseline"] == pytest.approx(6, abs=0.01)


def test_perclos_counts_80_percent_closed_in_a_sliding_minute():
    times = np.arange(1801) / 10
    openness = np.select([(times >= 70) & (times < 82), (times >= 90) & (times < 100)], [0.03, 0.12], 0.3)
    state = np.where(times >= 160, "unseen", np.where(openness < 0.15, "shut", "open"))
    own = pd.DataFrame({"frame": range(1801), "eye": "left", "state": state, "openness": openness})
    overall, sliding = perclos_p80(own, times, frame_lengths(times, SETTINGS), SETTINGS)
    assert overall == pytest.approx(12 / 160)
    assert sliding[[100, 600, 1000, 1500]].tolist() == pytest.approx([np.nan, 0, 0.2, 0], abs=0.002, nan_ok=True)


def test_a_lone_bad_frame_is_no_saccade_and_nothing_spans_a_gap():
    times = np.r_[np.arange(200), 1000 + np.arange(100)] / 200
    yaw = np.interp(times, [0.5, 0.54, 2, 3], [0, 12, 12, -5]) + np.random.default_rng(0).normal(0, 0.05, 300)
    yaw[40] = 20
    eye = pd.DataFrame({"frame": range(300), "time": times, "yaw": yaw, "pitch": 0.0, "steady": True})
    events = pd.DataFrame(movement_events(eye.assign(person=1, eye="left"), frame_lengths(times, SETTINGS), SETTINGS))
    assert events.sort_values("onset")["event"].tolist() == ["fixation", "saccade", "fixation", "fixation"]
    assert events.loc[0, ["onset", "amplitude", "peak_speed"]].tolist() == pytest.approx([0.5, 12, 300], rel=0.1)


def test_an_eyeball_from_discs_seen_from_below():
    rng = np.random.default_rng(0)
    yaw, pitch = rng.uniform(-25, 25, 300), rng.uniform(15, 40, 300)
    x, up = np.sin(np.radians(yaw)) * np.cos(np.radians(pitch)), np.sin(np.radians(pitch))
    minor = 30 * np.sqrt(1 - x**2 - up**2) * np.where(np.arange(300) % 10, 1, 0.6)  # a lid cuts every tenth
    pupils = pd.DataFrame({"pupil_x": 100 + 80 * x, "pupil_y": 120 - 80 * up, "pupil_px": 30, "pupil_minor": minor})
    ball = fit_eyeball(pupils.assign(pupil_angle=np.degrees(np.arctan2(-up, x)) + 90), 90 + 80j, 83)
    found = ball.gaze((pupils["pupil_x"] + 1j * pupils["pupil_y"]).to_numpy(), 0)
    assert np.abs(np.subtract(found, [yaw, pitch])).max() < 0.7
