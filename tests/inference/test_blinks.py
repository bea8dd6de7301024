import tracemalloc
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from meleye import Eyes
from meleye.inference.blinks import BlinkCounter


def eye(number, is_open):
    return SimpleNamespace(id=number, person=1, side="left", open=is_open)


def count(*scripts, times=None, key="eyes"):
    """Each script is an eye, a letter a frame: o open, x shut, space out of view. Ten frames a second."""
    counter = BlinkCounter()
    for frame, states in enumerate(zip(*scripts, strict=True)):
        eyes = [eye(n, s == "o") for n, s in enumerate(states, 1) if s != " "]
        counter.update(Eyes(eyes, (1, 1)), times[frame] if times else frame / 10)
    return counter.summary()[key]


def test_blinks_rate_and_perclos():
    (eye,) = count("oooxxooooooxooooooooo")
    assert eye["blinks"] == [{"frame": 3, "start": 0.3, "length": 0.2}, {"frame": 11, "start": 1.1, "length": 0.1}]
    assert (eye["seconds"], eye["blink_rate"], eye["perclos"]) == (2, 60, 0.15)


def test_time_counts_and_frames_do_not():
    (eye,) = count("oxoo", times=[0, 0.05, 0.25, 0.4])
    assert (eye["blinks"][0]["length"], eye["perclos"]) == (0.2, 0.5)


@pytest.mark.parametrize("script", ["o" + "x" * 11 + "o", "xxoo", "ooxx", "oox  oo", "oo  xoo"])
def test_a_long_or_half_seen_closure_is_no_blink_but_counts_in_perclos(script):
    (eye,) = count(script)
    assert (eye["blinks"], len(eye["other_closures"])) == ([], 1)
    assert eye["perclos"] > 0


def test_a_blink_is_the_persons_and_a_wink_is_none():
    scripts = "oxooxxoo   oo", "oooooxxooxoxo"
    (person,) = count(*scripts, key="persons")
    assert [blink["frame"] for blink in person["blinks"]] == [5, 9]  # in the second, only one eye is in view
    assert [[wink["frame"] for wink in eye["winks"]] for eye in count(*scripts)] == [[1], [11]]


def test_a_gap_in_the_stamps_counts_for_nothing():
    (person,) = count("ooxxoo", times=[0, 0.1, 0.2, 60.2, 60.3, 60.4], key="persons")
    assert (person["seconds"], person["unseen_seconds"], person["perclos"]) == (0.5, 59.9, 0.4)
    assert person["blinks"] == person["long_closures"] == []


def test_a_slow_camera_has_no_gaps():
    assert count("ooooo", times=[0, 1, 2, 3, 4])[0]["unseen_seconds"] == 0


def test_one_lost_frame_does_not_split_a_long_closure():
    (person,) = count("oxxxxxxxx xxxxxxxxo", key="persons")
    assert person["long_closures"] == [{"frame": 1, "start": 0.1, "length": 1.6}]


def test_a_single_frame_has_no_rate():
    (eye,) = count("o")
    assert eye["blink_rate"] is eye["perclos"] is None


@given(st.text("ox ", min_size=1, max_size=60))
def test_perclos_is_the_share_of_shut_frames_in_view(tail):
    script = "o" + tail
    lasting = script[:-1].replace(" ", "")
    assert count(script)[0]["perclos"] == pytest.approx(lasting.count("x") / len(lasting), abs=1e-4)


def test_frames_without_blinks_take_no_memory():
    counter, eyes = BlinkCounter(), Eyes([eye(1, True)], (1, 1))
    tracemalloc.start()
    for frame in range(5000):
        counter.update(eyes, frame / 30)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 20_000
