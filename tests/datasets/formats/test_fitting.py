import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from meleye.datasets.formats.common.fitting import fit_cut_rim, fit_rim, outline_from_lids, outline_from_ring


def turned(points, degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return points @ [[cos, sin], [-sin, cos]]


def arc(radii, start, stop):
    angles = np.radians(np.linspace(start, stop, 80, endpoint=False))
    return np.column_stack([np.cos(angles), np.sin(angles)]) * radii


@given(st.floats(15, 300), st.floats(0.6, 0.95), st.floats(-80, 80), st.sampled_from([fit_rim, fit_cut_rim]))
def test_a_whole_rim_is_recovered(radius, ratio, angle, fit):
    rim = fit(turned(arc((radius, ratio * radius), 0, 360), angle) + np.array([400, 300]))
    assert rim.centre == pytest.approx((400, 300))
    assert (rim.diameter, rim.minor_diameter) == pytest.approx((2 * radius, 2 * ratio * radius), rel=0.01)
    assert rim.angle == pytest.approx(angle, abs=0.1)


@given(st.floats(0.3, 1), st.floats(0.6, 1))
def test_a_rim_is_recovered_from_between_straight_lids(top, bottom):
    outline = arc((50, 50), 0, 360)
    outline[:, 1] = outline[:, 1].clip(-50 * top, 50 * bottom)
    rim = fit_cut_rim(outline)
    assert rim.diameter == pytest.approx(100, abs=2)
    assert rim.centre == pytest.approx((0, 0), abs=1.5)


@pytest.mark.parametrize("points", [arc((50, 50), 0, 90), np.ones((9, 2)), np.arange(18.0).reshape(9, 2)])
def test_too_little_of_a_rim_gives_none(points):
    assert fit_rim(points) is None


@given(st.floats(-40, 40), st.integers(0, 31), st.sampled_from([1, -1]))
def test_lids_turn_with_the_eye_wherever_the_outline_starts(roll, start, direction):
    x = np.linspace(-40, 40, 17)
    upper, lower = (turned(np.column_stack([x, bulge * (1 - (x / 40) ** 2)]), roll) for bulge in (-15, 9))
    ring = np.vstack([upper, lower[-2:0:-1]])
    assert outline_from_lids(upper[::direction], lower) == pytest.approx(ring[::2])
    assert outline_from_ring(np.roll(ring, start, 0)[::direction]) == pytest.approx(ring[::2])


def test_lids_that_never_meet_give_no_corners():
    upper = np.array([[0, 10], [40, 8], [80, 10.0]])
    assert outline_from_lids(upper, upper * [1, -1] + [0, 60]) is None


def test_the_ends_are_the_corners_though_a_lid_bulges_past_them():
    upper, lower = np.array([[10, 30], [6, 22], [25, 15], [45, 22.0]]), np.array([[10, 30], [30, 32], [45, 22.0]])
    assert outline_from_lids(upper, lower)[[0, 8]].tolist() == [[10, 30], [45, 22]]
