"""The 29 landmarks: names, groups and mirror order, in the paper's numbering counted from 0.

Numbering follows the side, since point 0 is the inner corner. *Image order* numbers every eye as a left eye, whose
inner corner is on the picture's left. The network works in image order, so an uncertain side cannot mix the two.
"""

import math

import numpy as np

COUNT = 29
INNER_CORNER, OUTER_CORNER, PUPIL_CENTRE = 0, 12, 6
UPPER_LID = [13, 1, 3, 5, 8, 10, 27]  # inner to outer
LOWER_LID = [14, 2, 4, 7, 9, 11, 28]
PUPIL_RIM = [15, 16, 17, 24, 25, 26]  # inner top, middle, bottom; outer top, middle, bottom
IRIS_RIM = [18, 19, 20, 21, 22, 23]
OUTLINE = [INNER_CORNER, *UPPER_LID, OUTER_CORNER, *LOWER_LID[::-1]]  # once around the opening
EYEBALL = [PUPIL_CENTRE, *PUPIL_RIM, *IRIS_RIM]

# Rays to a rim's six points in image order, from the eye's axis, with y down.
RIM_ANGLES = np.radians([240, 180, 120, 300, 0, 60])
HALF_OPEN = 0.16  # the `openness` at which the lid covers half of a usual pupil
BOX_MARGIN = 0.08  # of the eye's width, on every side of the outline

# These run several times for each eye of each frame, where an index array is quicker than a list.
_OUTLINE, _UPPER_MIDDLE, _LOWER_MIDDLE = np.array(OUTLINE), np.array(UPPER_LID[2:5]), np.array(LOWER_LID[2:5])

_RIM_PLACES = [f"{side}_{height}" for side in ("inner", "outer") for height in ("top", "mid", "bottom")]
_NAME_OF = {
    INNER_CORNER: "inner_corner",
    OUTER_CORNER: "outer_corner",
    PUPIL_CENTRE: "pupil_centre",
    **{point: f"upper_lid_{n}" for n, point in enumerate(UPPER_LID, 1)},
    **{point: f"lower_lid_{n}" for n, point in enumerate(LOWER_LID, 1)},
    **{point: f"pupil_{place}" for point, place in zip(PUPIL_RIM, _RIM_PLACES, strict=True)},
    **{point: f"iris_{place}" for point, place in zip(IRIS_RIM, _RIM_PLACES, strict=True)},
}
NAMES = [_NAME_OF[point] for point in range(COUNT)]

MIRROR = np.arange(COUNT)
for _row in ([INNER_CORNER, OUTER_CORNER], UPPER_LID, LOWER_LID):
    MIRROR[_row] = _row[::-1]
for _row in (PUPIL_RIM, IRIS_RIM):
    MIRROR[_row] = _row[3:] + _row[:3]


def renumber(points: np.ndarray, side: str | None) -> np.ndarray:
    """Turn (29, ...) rows in the side's numbering into image order, or back: the step is its own inverse."""
    return points[MIRROR] if side == "right" else points


def are_known(points: np.ndarray) -> bool:
    """Whether a network's (29, 2) points are there. A model without landmarks leaves all of them NaN."""
    return not math.isnan(points.item(0))


def eye_width(points: np.ndarray) -> float:
    """Corner to corner, for (29, 2) points."""
    return math.dist(points[OUTER_CORNER].tolist(), points[INNER_CORNER].tolist())


def eye_axes(points: np.ndarray) -> np.ndarray:
    """(2, 2) unit rows, along the eye and down across it, for (29, 2) points in image order.

    Without corners they are the picture's axes.
    """
    width = eye_width(points)
    x, y = (points[OUTER_CORNER] - points[INNER_CORNER]) / width if width > 0 else (1.0, 0.0)
    return np.array([[x, y], [-y, x]])


def openness(points: np.ndarray) -> float:
    """The gap between the middles of the lids over the eye's width, for (29, 2) points in either numbering."""
    x1, y1, x2, y2, x3, y3 = (points.take(_LOWER_MIDDLE, 0) - points.take(_UPPER_MIDDLE, 0)).ravel().tolist()
    return math.hypot(x1 + x2 + x3, y1 + y2 + y3) / 3 / max(eye_width(points), 1e-6)


def open_probability(points: np.ndarray) -> float:
    """That the eye of (29, 2) points is open, by the gap between its lids alone."""
    return 0.5 + 0.5 * math.tanh((openness(points) - HALF_OPEN) / 0.04)


def eye_roll(points: np.ndarray) -> float:
    """Of the line through the corners of (29, 2) points in image order, in radians from +x with y down."""
    x, y = (points[OUTER_CORNER] - points[INNER_CORNER]).tolist()
    return math.atan2(y, x)


def eye_box(points: np.ndarray) -> np.ndarray:
    """(4,) x1 y1 x2 y2 around the corners and lids of (29, 2) points; NaN unless all of those are known."""
    x, y = points.take(_OUTLINE, 0).T.tolist()
    margin = math.nan if math.isnan(sum(x)) else BOX_MARGIN * eye_width(points)
    return np.array([min(x) - margin, min(y) - margin, max(x) + margin, max(y) + margin])


def rim_points(centre: np.ndarray, radii: tuple[float, float], angle: float, roll: float) -> np.ndarray:
    """(6, 2) rim landmarks in image order, on an ellipse whose first radius lies at `angle`.

    `roll` is the direction of the eye's axis. Both are radians from +x with y down.
    """
    rays = RIM_ANGLES + roll
    reach = 1 / np.hypot(np.cos(rays - angle) / radii[0], np.sin(rays - angle) / radii[1])
    return centre + reach[:, None] * np.stack([np.cos(rays), np.sin(rays)], axis=1)
