import tracemalloc
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from meleye import Eyes
from meleye.inference.blinks import BlinkCounter


def count(*scripts, times=None):
    """Each script is an eye, a letter a frame: o open, x shut, space out of view. Ten frames a second."""
    counter = BlinkCounter()
    for frame, states in enumerate(zip(*scripts, strict=True)):
        eyes = [SimpleNamespace(id=n, side="left", open=s == "o") for n, s in enumerate(states, 1) if s != " "]
        counter.update(Eyes(eyes, (1, 1)), times[frame] if times else frame / 10)
    return counter.summary()["eyes"]


def test_blinks_rate_and_perclos():
    (eye,) = count("oooxxooooooxooooooooo")
    assert eye["blinks"] == [{"frame": 3, "start": 0.3, "length": 0.2}, {"frame": 11, "start": 1.1, "length": 0.1}]
    assert (eye["seconds"], eye["blink_rate"], eye["perclos"]) == (2, 60, 0.15)


def test_time_counts_and_frames_do_not():
    (eye,) = count("oxoo", times=[0, 0.1, 0.6, 1])
    assert (eye["blinks"][0]["length"], eye["perclos"]) == (0.5, 0.5)


@pytest.mark.parametrize("script", ["o" + "x" * 11 + "o", "xxoo", "ooxx", "oox  oo", "oo  xoo"])
def test_a_long_or_half_seen_closure_is_no_blink_but_counts_in_perclos(script):
    (eye,) = count(script)
    assert (eye["blinks"], len(eye["other_closures"])) == ([], 1)
    assert eye["perclos"] > 0


def test_a_wink_is_one_eyes():
    assert [len(eye["blinks"]) for eye in count("oxoo", "oooo")] == [1, 0]


def test_a_single_frame_has_no_rate():
    (eye,) = count("o")
    assert eye["blink_rate"] is eye["perclos"] is None


@given(st.text("ox ", min_size=1, max_size=60))
def test_perclos_is_the_share_of_shut_frames_in_view(tail):
    script = "o" + tail
    lasting = script[:-1].replace(" ", "")
    assert count(script)[0]["perclos"] == pytest.approx(lasting.count("x") / len(lasting), abs=1e-4)


def test_frames_without_blinks_take_no_memory():
    counter, eyes = BlinkCounter(), Eyes([SimpleNamespace(id=1, side="left", open=True)], (1, 1))
    tracemalloc.start()
    for frame in range(5000):
        counter.update(eyes, frame / 30)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 20_000
