"""Gaze from where the pupil lies between the corners."""

import math

from meleye.core.measurements import Gaze

# In eye widths: where the pupil rests when the eye looks straight ahead, from the middle of the corners,
_REST_OUTWARD, _REST_UPWARD = 0.04, 0.08
# and how far it lies from the point that the eyeball turns about: 10.5 mm in an eye 27 mm wide.
_TURNING_RADIUS = 0.39


def gaze_angles(first: complex, last: complex, pupil: complex, side: str) -> Gaze:
    """The gaze of an eye whose corners, in image order, are `first` and `last`. Points are x + iy."""
    place = (pupil - first) / (last - first)  # in eye widths along the axis, and down across it
    along = place.real - 0.5 - (_REST_OUTWARD if side == "left" else -_REST_OUTWARD)
    up = -place.imag - _REST_UPWARD
    ahead = math.sqrt(max(_TURNING_RADIUS**2 - along**2 - up**2, 0))
    return Gaze(math.degrees(math.atan2(along, ahead)), math.degrees(math.atan2(up, math.hypot(along, ahead))))
