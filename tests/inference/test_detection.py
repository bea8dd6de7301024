import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from meleye import DetectorSettings
from meleye.core import finder
from meleye.inference.detection import Window, neighbours, suppress
from meleye.inference.propose import pyramid

PLACES = st.integers(0, 60)
WINDOWS = st.lists(
    st.builds(Window, st.builds(complex, PLACES, PLACES), st.integers(1, 40), st.just(0), st.floats(0, 1)), max_size=25
)


@given(WINDOWS, st.sampled_from([0.6, 3.2]))
def test_neighbours_are_those_of_trying_every_pair(windows, reach):
    pairs = itertools.combinations(enumerate(windows), 2)
    expected = [(i, j) for (i, a), (j, b) in pairs if abs(a.centre - b.centre) < reach * max(a.width, b.width)]
    assert sorted(neighbours(windows, reach)) == expected


@given(WINDOWS)
def test_suppression_is_the_greedy_one(windows):
    kept = []
    for window in sorted(windows, key=lambda window: -window.score):
        if not any(window.is_same_eye(other) for other in kept):
            kept.append(window)
    assert suppress(windows) == kept


@given(st.integers(1, 9000), st.integers(1, 9000))
def test_the_pyramid_leaves_no_size_of_eye_out(width, height):
    scales = pyramid(width, height, DetectorSettings())
    least, most = finder.WIDTHS[finder.EYE]
    assert scales[0] * max(width, height) == pytest.approx(finder.COARSEST_SIDE)
    assert all(1 < finer / coarser < most / least for coarser, finer in itertools.pairwise(scales))
