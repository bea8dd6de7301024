"""Everything that is measured on one eye."""

import math

import numpy as np

from meleye.core import landmarks as schema
from meleye.core.measurements import Ellipse, Measurements
from meleye.geometry.ellipses import rim_landmarks, through_rim
from meleye.geometry.gaze import gaze_angles
from meleye.geometry.glance import Shades, glance
from meleye.geometry.lids import lid_curves
from meleye.geometry.rims import USUAL_PUPIL, snap_rims
from meleye.geometry.small_rims import snap_small_rims

_PUPIL = [schema.PUPIL_CENTRE, *schema.PUPIL_RIM]
_SMALLEST_SNAPPED = 22  # an iris's diameter in pixels
_WIDEST_PUPIL = 0.85  # of its iris. No pupil opens so far, so the "iris" is then the pupil's own rim again.
# As shares of the skin's brightness: the white of an eye behind dark glasses, and its least lead over the iris.
_DARK_GLASSES, _LEAST_CONTRAST = 0.3, 0.05
_FAINTEST_PUPIL = 0.05  # how much darker than its iris, as a share of the white's brightness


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
    rough = through_rim(points[schema.IRIS_RIM].tolist())
    if rough.diameter < 1 or shades.sclera < _DARK_GLASSES * shades.skin:  # a model without landmarks gives no size
        return points, None, None

    iris = pupil = None
    if rough.diameter >= _smallest_for_full_snap(shades):
        iris, pupil = snap_rims(picture, points, rough, through_rim(points[schema.PUPIL_RIM].tolist()))
    elif rough.diameter >= _SMALLEST_SNAPPED:
        iris, pupil = snap_small_rims(picture, rough, roll, shades.sclera)
    if not pupil and shades.sclera - shades.iris <= _LEAST_CONTRAST * shades.skin:
        return points, None, None

    points = points.copy()
    if iris and not pupil:
        points[_PUPIL] += (iris.centre[0] - rough.centre[0], iris.centre[1] - rough.centre[1])
    if iris:
        points[schema.IRIS_RIM] = rim_landmarks(iris, roll)
    if pupil:
        points[schema.PUPIL_CENTRE], points[schema.PUPIL_RIM] = pupil.centre, rim_landmarks(pupil, roll)
    iris = iris or rough
    if not pupil and not shades.grey and shades.iris - shades.pupil < _FAINTEST_PUPIL * shades.sclera:
        # In a dark iris the network has little to go on, so its points meet the usual pupil halfway.
        usual = points[schema.PUPIL_CENTRE] + USUAL_PUPIL * (points[schema.IRIS_RIM] - iris.centre)
        points[schema.PUPIL_RIM] = (points[schema.PUPIL_RIM] + usual) / 2
    return points, None if pupil and pupil.diameter > _WIDEST_PUPIL * iris.diameter else iris, pupil


def _smallest_for_full_snap(shades: Shades) -> float:
    """The iris diameter from which fitting ellipses is worth its millisecond. Infrared shows a pupil sooner."""
    if not shades.grey:
        return 56
    return _SMALLEST_SNAPPED if shades.iris - shades.pupil > 0.2 * shades.sclera else 30
