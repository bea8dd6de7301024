"""Fitting circles to the rims of an eye in an ordinary photograph, at a tenth of the cost of `rims`.

An iris of a few dozen pixels cannot tell its own shape, and the network places it well. So the edges along seven
directions are enough to correct its place and size. They avoid the top, which lids, lashes and glints spoil.
"""

import cv2
import numpy as np

from meleye.geometry.ellipses import Ring
from meleye.geometry.rims import Rings
from meleye.geometry.settings import RimSettings

_DIRECTIONS = np.radians([210, 172, 135, 90, 45, 8, -30])  # from the eye's axis, with y down
_RADII = np.linspace(0, 1.48, 38)  # in iris radii
_CORE = 12  # the radii that a pupil's glints reach
_STEPS = np.arange(_CORE)
# Three rays for each direction, of which the median counts.
_FAN = (np.exp(1j * (_DIRECTIONS + np.radians([[-12], [0], [12]])))[..., None] * _RADII).astype(np.complex64)


def _slope_filter() -> np.ndarray:
    """(radii, radii) weights that smooth and differentiate a profile. A sharp step gives about its height."""
    gaps = (_RADII[:, None] - _RADII) / 0.06
    weights = gaps * np.exp(-0.5 * gaps**2) / 1.5
    return (weights - np.diag(weights.sum(0))).astype(np.float32)


def _circle_fit(weights: np.ndarray) -> np.ndarray:
    """(3 + n, 7) weights that turn the edges' distances into x, y, radius and the residuals of the n edges in use."""
    basis = np.column_stack([np.cos(_DIRECTIONS), np.sin(_DIRECTIONS), np.ones(7)])
    weighted = basis.T * weights
    fit = np.linalg.solve(weighted @ basis + np.diag([0, 0.15, 0]), weighted)  # a weak prior holds y
    return np.vstack([fit, (basis @ fit - np.eye(7))[np.flatnonzero(weights)]])


_SLOPE = _slope_filter()
_NEAR_PUPIL = (_RADII > 0.13) & (_RADII < 0.71)
_NEAR_IRIS = np.exp(-0.5 * ((_RADII - 1) / 0.13) ** 2) * (_RADII > 0.74)
_MOMENTS = np.column_stack([_NEAR_PUPIL, _NEAR_IRIS, _NEAR_PUPIL * _RADII, _NEAR_IRIS * _RADII]).astype(np.float32)
_IRIS_FITS = _circle_fit(np.array([0, 1, 0.5, 0, 0.5, 1, 0]))[None]
# Each leaves out one direction, in which a glint may lie on the rim.
_PUPIL_FITS = np.array([_circle_fit(kept * [0.5, 1, 1, 1, 1, 1, 0.5]) for kept in 1 - np.eye(7)])


def fit_circles(picture: np.ndarray, iris: Ring, axis: complex, white: float, settings: RimSettings) -> Rings:
    """The circles near `iris` in (height, width, 3) uint8 RGB `picture`.

    `axis` is the eye's, as a unit vector, and `white` the intensity of its sclera.
    """
    centre, spoke, reach = iris.centre, iris.radius * axis, int(1.5 * iris.radius) + 2
    left, top = max(0, int(centre.real) - reach), max(0, int(centre.imag) - reach)
    red = picture[top : top + 2 * reach, left : left + 2 * reach, 0]
    if not red.size:
        return Rings(None, None)
    # One row, or OpenCV would share the rows out among its threads.
    grid = (_FAN * spoke + (centre - complex(left + 0.5, top + 0.5))).view(np.float32).reshape(1, -1, 2)
    fan = cv2.remap(red, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).reshape(_FAN.shape)
    a, b, c = fan[0], fan[1], fan[2]
    profiles = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    # Whatever lies inside a ray's darkest place is pupil too, or a glint on it.
    core = profiles[:, :_CORE]
    np.copyto(core, core.min(1, keepdims=True), where=core.argmin(1, keepdims=True) > _STEPS)
    # High powers of the slope pick out each ray's steepest place, to a fraction of a step.
    moments = np.square(np.square(np.maximum(profiles.dot(_SLOPE), 1e-3))).dot(_MOMENTS).T
    pupil_edges, iris_edges = moments[2:] / moments[:2]
    pupil_steps, iris_steps = moments[:2].tolist()
    # The iris must show on both flanks, and the pupil in all but two directions.
    iris_shows = min(iris_steps[1], iris_steps[5]) ** 0.25 > settings.min_iris_step * white
    pupil_shows = sorted(pupil_steps)[2] ** 0.25 > settings.min_pupil_step * white
    limbus = _best_circle(_IRIS_FITS, iris_edges, centre, spoke, settings)[0] if iris_shows else None
    if not pupil_shows:
        return Rings(limbus, None)
    pupil, residual = _best_circle(_PUPIL_FITS, pupil_edges, centre, spoke, settings)
    return Rings(limbus, pupil, 1 - 0.5 * residual / settings.max_circle_residual if pupil else 0.0)


def _best_circle(
    fits: np.ndarray, edges: np.ndarray, centre: complex, spoke: complex, settings: RimSettings
) -> tuple[Ring | None, float]:
    """The best of `fits` to (7,) `edges`, in lengths of `spoke`, if they lie on a circle; and its worst residual."""
    solutions = fits.dot(edges)
    residuals = np.abs(solutions[:, 3:]).max(1).tolist()
    residual = min(residuals)
    x, y, radius = solutions[residuals.index(residual), :3].tolist()
    circle = Ring(centre + spoke * complex(x, y), radius * abs(spoke), 0j)
    return circle if residual < settings.max_circle_residual else None, residual
