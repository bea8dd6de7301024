"""Snapping the rims of an eye in an ordinary photograph, at a tenth of the cost of `rims`.

An iris of a few dozen pixels cannot tell its own shape, and the network places it well. So one look along seven
directions is enough to correct its place and size. They avoid the top, which lids, lashes and glints spoil.
"""

import cmath

import cv2
import numpy as np

from meleye.core.measurements import Ellipse
from meleye.geometry.rims import USUAL_PUPIL

_DIRECTIONS = np.radians([210, 172, 135, 90, 45, 8, -30])  # from the eye's axis, with y down
_RADII = np.linspace(0, 1.48, 38)  # in iris radii
_CORE = 12  # the radii that a pupil's glints reach
_STEPS = np.arange(_CORE)
# Three rays for each direction, of which the middle level counts.
_FAN = (np.exp(1j * (_DIRECTIONS + np.radians([[-12], [0], [12]])))[..., None] * _RADII).reshape(3, -1)
_FAN = _FAN.astype(np.complex64)


def _slope_filter() -> np.ndarray:
    """(radii, radii) weights that smooth and differentiate a profile. A sharp step gives about its height."""
    gaps = (_RADII[:, None] - _RADII) / 0.06
    weights = gaps * np.exp(-0.5 * gaps**2) / 1.5
    return (weights - np.diag(weights.sum(0))).astype(np.float32)


def _circle_fit(belief: np.ndarray) -> np.ndarray:
    """(3 + n, 7) weights that turn the edges' distances into x, y and radius, and the n believed edges' misses."""
    basis = np.column_stack([np.cos(_DIRECTIONS), np.sin(_DIRECTIONS), np.ones(7)])
    weighted = basis.T * belief
    fit = np.linalg.solve(weighted @ basis + np.diag([0, 0.15, 0]), weighted)  # in doubt, y stays
    return np.vstack([fit, (basis @ fit - np.eye(7))[np.flatnonzero(belief)]])


_SLOPE = _slope_filter()
_NEAR_PUPIL = np.abs(_RADII - USUAL_PUPIL) < 0.29
_NEAR_IRIS = np.exp(-0.5 * ((_RADII - 1) / 0.13) ** 2) * (_RADII > 0.74)
_MOMENTS = np.column_stack([_NEAR_PUPIL, _NEAR_IRIS, _NEAR_PUPIL * _RADII, _NEAR_IRIS * _RADII])
_IRIS_FITS = _circle_fit(np.array([0, 1, 0.5, 0, 0.5, 1, 0]))[None]
# Each leaves out one direction, in which a glint may lie on the rim.
_PUPIL_FITS = np.array([_circle_fit(kept * [0.5, 1, 1, 1, 1, 1, 0.5]) for kept in 1 - np.eye(7)])


def snap_small_rims(
    picture: np.ndarray, iris: Ellipse, roll: float, white: float
) -> tuple[Ellipse | None, Ellipse | None]:
    """Circles for the iris and the pupil near `iris`; `None` for a rim without a clear edge.

    `roll` is the eye's, in radians, and `white` the level of its sclera.
    """
    centre, radius = complex(*iris.centre), (iris.diameter + iris.minor_diameter) / 4
    axis, reach = cmath.rect(radius, roll), int(1.5 * radius) + 2
    left, top = max(0, int(centre.real) - reach), max(0, int(centre.imag) - reach)
    red = picture[top : top + 2 * reach, left : left + 2 * reach, 0]
    if not red.size:
        return None, None
    grid = (_FAN * axis + (centre - complex(left + 0.5, top + 0.5))).view(np.float32).reshape(3, -1, 2)
    a, b, c = cv2.remap(red, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    levels = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c)).reshape(len(_DIRECTIONS), -1)
    # Whatever lies inside a ray's darkest place is pupil too, or a glint on it.
    core = levels[:, :_CORE]
    np.copyto(core, core.min(1, keepdims=True), where=core.argmin(1, keepdims=True) > _STEPS)
    # High powers of the slope pick out each ray's steepest place, to a fraction of a step.
    moments = (np.square(np.square(np.maximum(levels @ _SLOPE, 1e-3))) @ _MOMENTS).T
    pupil_edges, iris_edges = moments[2:] / moments[:2]
    pupil_steps, iris_steps = moments[:2].tolist()
    # The iris must show on both flanks, and the pupil in all but two directions.
    iris_step, pupil_step = min(iris_steps[1], iris_steps[5]) ** 0.25, sorted(pupil_steps)[2] ** 0.25
    return (
        _circle(_IRIS_FITS @ iris_edges, centre, axis) if iris_step > 0.1 * white else None,
        _circle(_PUPIL_FITS @ pupil_edges, centre, axis) if pupil_step > 0.125 * white else None,
    )


def _circle(fits: np.ndarray, centre: complex, axis: complex) -> Ellipse | None:
    """The best of `fits`, which are in iris radii along `axis`, unless its edges lie on no circle."""
    miss, x, y, radius = min((max(map(abs, fit[3:])), *fit[:3]) for fit in fits.tolist())
    middle, diameter = centre + axis * complex(x, y), 2 * radius * abs(axis)
    return Ellipse((middle.real, middle.imag), diameter, diameter, 0.0) if miss < 0.06 else None
