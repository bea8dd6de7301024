import math

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from meleye.core.ellipses import rim_landmarks, through_rim
from meleye.core.measurements import Ellipse
from meleye.geometry.ellipses import Ring

ellipses = st.builds(
    lambda x, y, diameter, share, angle: Ellipse((x, y), diameter, share * diameter, angle),
    st.floats(-500, 500),
    st.floats(-500, 500),
    st.floats(5, 500),
    st.floats(0.4, 0.95),
    st.floats(-89, 89),
)


def numbers(ellipse):
    return [*ellipse.centre, ellipse.diameter, ellipse.minor_diameter, ellipse.angle]


@given(ellipses, st.floats(-math.pi, math.pi))
def test_six_landmarks_keep_the_whole_ellipse(ellipse, roll):
    assert numbers(through_rim(rim_landmarks(ellipse, roll).tolist())) == pytest.approx(numbers(ellipse), abs=1e-4)


@given(ellipses)
def test_a_ring_is_the_ellipse_that_opencv_fits_to_it(ellipse):
    ring = Ring.of(ellipse)
    assert numbers(ring.ellipse()) == pytest.approx(numbers(ellipse), abs=1e-6)
    rim = ring.spokes(np.exp(1j * np.arange(20)))
    _, (minor, major), minor_angle = cv2.fitEllipse(np.column_stack([rim.real, rim.imag]).astype(np.float32))
    assert (major, minor) == pytest.approx((ellipse.diameter, ellipse.minor_diameter), rel=1e-3)
    assert math.cos(math.radians(minor_angle - ellipse.angle)) == pytest.approx(0, abs=0.01)


@pytest.mark.parametrize(
    ("rim", "diameter"),
    [
        ([[3, 4]] * 6, 0),
        ([[-2, 0]] * 3 + [[2, 0]] * 3, 4),
        ([[-3, -4], [-1, 0], [-3, 4], [3, -4], [1, 0], [3, 4]], 22 / 3),
    ],
    ids=["one spot", "a line", "a waist"],
)
def test_points_on_no_ellipse_give_a_circle_of_their_mean_diameter(rim, diameter):
    circle = through_rim(rim)
    assert circle.diameter == circle.minor_diameter == pytest.approx(diameter)
