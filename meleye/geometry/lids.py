"""The lids as curves."""

import numpy as np

from meleye.core import landmarks as schema
from meleye.core.measurements import Lid, bezier_weights


def _curve_fit(lid: list[int]) -> np.ndarray:
    """(4, 29) weights that give the control points of the least-squares curve from corner to corner."""
    pick, weights = np.eye(schema.COUNT), bezier_weights(np.arange(1, 8) / 8)
    corners = pick[[schema.INNER_CORNER, schema.OUTER_CORNER]]
    handles = np.linalg.pinv(weights[:, 1:3]) @ (pick[lid] - weights[:, ::3] @ corners)
    return np.vstack([corners[0], handles, corners[1]])


_CURVE_FITS = np.vstack([_curve_fit(schema.UPPER_LID), _curve_fit(schema.LOWER_LID)])


def lid_curves(points: np.ndarray, side: str) -> tuple[Lid, Lid]:
    """The upper and the lower lid, for (29, 2) points in image order."""
    a, b, c, d, e, f, g, h = map(tuple, _CURVE_FITS.dot(points).tolist())
    return (Lid(d, c, b, a), Lid(h, g, f, e)) if side == "right" else (Lid(a, b, c, d), Lid(e, f, g, h))
