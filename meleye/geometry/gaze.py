"""Gaze from where the pupil lies between the corners."""

import math

from meleye.core.measurements import Gaze, Point

# In eye widths: where the pupil rests when the eye looks straight ahead, from the middle of the corners,
_REST_OUTWARD, _REST_UPWARD = 0.04, 0.08
# and how far it lies from the point that the eyeball turns about: 10.5 mm in an eye 27 mm wide.
_TURNING_RADIUS = 0.39


def gaze_angles(first: Point, last: Point, pupil: Point, side: str) -> Gaze:
    """The gaze of an eye whose corners, in image order, are `first` and `last`."""
    axis_x, axis_y = last[0] - first[0], last[1] - first[1]
    x, y = pupil[0] - (first[0] + last[0]) / 2, pupil[1] - (first[1] + last[1]) / 2
    square = axis_x**2 + axis_y**2
    along = (x * axis_x + y * axis_y) / square - (_REST_OUTWARD if side == "left" else -_REST_OUTWARD)
    up = (x * axis_y - y * axis_x) / square - _REST_UPWARD
    ahead = math.sqrt(max(_TURNING_RADIUS**2 - along**2 - up**2, 0))
    return Gaze(math.degrees(math.atan2(along, ahead)), math.degrees(math.atan2(up, math.hypot(along, ahead))))
