"""Everything that is measured on one eye."""

import math

import numpy as np

from meleye.core import landmarks as schema
from meleye.core.measurements import Measurements
from meleye.geometry.ellipses import through_rim
from meleye.geometry.gaze import gaze_angles
from meleye.geometry.lids import lid_curves


def measure(picture: np.ndarray, points: np.ndarray, side: str, is_open: bool) -> tuple[np.ndarray, Measurements]:
    """Measure the eye whose (29, 2) `points` lie in image order on (height, width, 3) uint8 RGB `picture`."""
    rows = points.tolist()
    first, last = rows[schema.INNER_CORNER], rows[schema.OUTER_CORNER]
    upper, lower = lid_curves(points, side)
    iris = pupil = gaze = None
    if is_open and first != last:
        iris = through_rim([rows[n] for n in schema.IRIS_RIM])
        pupil = through_rim([rows[n] for n in schema.PUPIL_RIM])
        gaze = gaze_angles(first, last, rows[schema.PUPIL_CENTRE], side)
    roll = math.degrees(math.atan2(last[1] - first[1], last[0] - first[0]))
    return points, Measurements(
        iris=iris, pupil=pupil, openness=schema.openness(points), roll=roll, gaze=gaze, upper_lid=upper, lower_lid=lower
    )
