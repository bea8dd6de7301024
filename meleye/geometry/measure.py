"""Everything that is measured on one eye."""

import math

import numpy as np

from meleye.core import landmarks as schema
from meleye.core.measurements import Ellipse, Measurements
from meleye.geometry.ellipses import rim_landmarks, through_rim
from meleye.geometry.gaze import gaze_angles
from meleye.geometry.glance import glance
from meleye.geometry.lids import lid_curves
from meleye.geometry.rims import snap_rims

# Iris diameters in pixels. From the first, rims are snapped if a glance shows a pupil; from the second, always.
_SMALLEST_WITH_PUPIL, _SMALLEST_SNAPPED = 16, 30
# As shares of the skin's brightness: the white of an eye behind dark glasses, and its least lead over the iris.
_DARK_GLASSES, _LEAST_CONTRAST = 0.3, 0.05


def measure(picture: np.ndarray, points: np.ndarray, side: str, is_open: bool) -> tuple[np.ndarray, Measurements]:
    """Measure the eye whose (29, 2) `points` lie in image order on (height, width, 3) uint8 RGB `picture`.

    Returns the points too, with each rim moved onto the picture's edge if one was found.
    """
    first, last = points[schema.INNER_CORNER].tolist(), points[schema.OUTER_CORNER].tolist()
    roll = math.atan2(last[1] - first[1], last[0] - first[0])
    iris = pupil = gaze = None
    if is_open and first != last:
        points, iris, pupil = _measure_rims(picture, points, roll)
    if iris:
        gaze = gaze_angles(first, last, points[schema.PUPIL_CENTRE].tolist(), side)
    upper, lower = lid_curves(points, side)
    return points, Measurements(
        iris=iris,
        pupil=pupil,
        openness=schema.openness(points),
        roll=math.degrees(roll),
        gaze=gaze,
        upper_lid=upper,
        lower_lid=lower,
    )


def _measure_rims(
    picture: np.ndarray, points: np.ndarray, roll: float
) -> tuple[np.ndarray, Ellipse | None, Ellipse | None]:
    """The points, the iris and the pupil. The network's word is enough for an iris, but a pupil must show its rim."""
    shades = glance(picture, points)
    if shades.sclera < _DARK_GLASSES * shades.skin:
        return points, None, None
    iris_shows = shades.sclera - shades.iris > _LEAST_CONTRAST * shades.skin
    pupil_shows = shades.iris - shades.pupil > 0.25 * shades.sclera
    rows = points.tolist()
    iris = through_rim([rows[n] for n in schema.IRIS_RIM])
    if iris.diameter < (_SMALLEST_WITH_PUPIL if pupil_shows else _SMALLEST_SNAPPED):
        return points, iris if iris_shows else None, None

    snapped, pupil = snap_rims(picture, points, iris, through_rim([rows[n] for n in schema.PUPIL_RIM]))
    if not (iris_shows or pupil):
        return points, None, None
    points = points.copy()
    if snapped:
        iris, points[schema.IRIS_RIM] = snapped, rim_landmarks(snapped, roll)
    if pupil:
        points[schema.PUPIL_CENTRE], points[schema.PUPIL_RIM] = pupil.centre, rim_landmarks(pupil, roll)
    return points, iris, pupil
