"""Fitting circles to the rims of an eye in an ordinary photograph, at a tenth of the cost of `rims`.

An iris of a few dozen pixels cannot tell its own shape, and the network places it well. So the edges along seven
directions are enough to correct its place and size. They avoid the top, which lids, lashes and glints spoil.
"""

import cv2
import numpy as np

from meleye.geometry.blur import is_blurred
from meleye.geometry.ellipses import Ring
from meleye.geometry.intensity import Intensities, surroundings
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
    """(3 + 7, 7) weights that turn the edges' distances into x, y, radius and the residuals of the edges in use."""
    basis = np.column_stack([np.cos(_DIRECTIONS), np.sin(_DIRECTIONS), np.ones(7)])
    weighted = basis.T * weights
    fit = np.linalg.solve(weighted @ basis + np.diag([0, 0.15, 0]), weighted)  # a weak prior holds y
    return np.vstack([fit, (basis @ fit - np.eye(7)) * (weights[:, None] > 0)])


_SLOPE = _slope_filter()
_NEAR_PUPIL = (_RADII > 0.13) & (_RADII < 0.71)
_NEAR_IRIS = np.exp(-0.5 * ((_RADII - 1) / 0.13) ** 2) * (_RADII > 0.74)
_MOMENTS = np.column_stack([_NEAR_PUPIL, _NEAR_IRIS, _NEAR_PUPIL * _RADII, _NEAR_IRIS * _RADII]).astype(np.float32)
# (circles, 3 + 7, 14) weights on the pupil's edges and the iris's, so that one product fits every circle. The last is
# the iris. Each of the others is the pupil without one direction, in which a glint may lie on the rim.
_FITS = np.zeros((8, 10, 14), np.float32)
_FITS[:7, :, :7] = [_circle_fit(kept * [0.5, 1, 1, 1, 1, 1, 0.5]) for kept in 1 - np.eye(7)]
_FITS[7, :, 7:] = _circle_fit(np.array([0, 1, 0.5, 0, 0.5, 1, 0]))
_FLAT_FITS = _FITS.reshape(-1, 14)


def fit_circles(picture: np.ndarray, iris: Ring, axis: complex, seen: Intensities, settings: RimSettings) -> Rings:
    """The circles near `iris` in (height, width, 3) uint8 RGB `picture`.

    `axis` is the eye's, as a unit vector.
    """
    centre, spoke = iris.centre, iris.radius * axis
    red, origin = surroundings(picture, centre, iris.radius)
    if not red.size:
        return Rings(None, None)
    # One row, or OpenCV would share the rows out among its threads.
    grid = (_FAN * spoke + (centre - origin)).view(np.float32).reshape(1, -1, 2)
    fan = cv2.remap(red, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).reshape(_FAN.shape)
    a, b, c = fan[0], fan[1], fan[2]
    profiles = np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))
    # Whatever lies inside a ray's darkest place is pupil too, or a glint on it.
    core = profiles[:, :_CORE]
    np.copyto(core, np.minimum.reduce(core, 1, keepdims=True), where=core.argmin(1, keepdims=True) > _STEPS)
    # High powers of the slope pick out each ray's steepest place, to a fraction of a step.
    moments = np.square(np.square(np.maximum(profiles.dot(_SLOPE), 1e-3))).dot(_MOMENTS).T
    pupil_steps, iris_steps = moments[:2].tolist()
    # The iris must show on both flanks, and the pupil in all but two directions.
    iris_shows = min(iris_steps[1], iris_steps[5]) ** 0.25 > settings.min_iris_step * seen.sclera
    least = settings.min_pupil_step * seen.sclera
    # No step in a brown iris can be as high as one in a blue iris.
    pupil_shows = sorted(pupil_steps)[2] ** 0.25 > min(least, max(settings.min_dark_iris_step * seen.iris, least / 1.5))
    if not (iris_shows or pupil_shows):
        return Rings(None, None)
    fits = _FLAT_FITS.dot((moments[2:] / moments[:2]).ravel()).reshape(8, -1)
    *residuals, iris_residual = np.maximum.reduce(np.abs(fits[:, 3:]), 1).tolist()
    limbus = _circle(fits[7], centre, spoke) if iris_shows and iris_residual < settings.max_circle_residual else None
    residual = min(residuals)
    if not (pupil_shows and residual < settings.max_circle_residual):
        return Rings(limbus, None)
    pupil = _circle(fits[residuals.index(residual)], centre, spoke)
    confidence = 1 - (1 - settings.min_pupil_confidence) * residual / settings.max_circle_residual
    # A limbus that is sharp at a side and below spares the test for blur.
    sharpest = min(max(iris_steps[1], iris_steps[5]), iris_steps[3]) ** 0.25
    is_soft = sharpest < settings.sharp_limbus_step * (seen.sclera - seen.iris)
    return Rings(limbus, pupil, confidence, is_soft and is_blurred(red, iris.radius, settings))


def _circle(fit: np.ndarray, centre: complex, spoke: complex) -> Ring:
    """From a `fit` that starts with x, y and radius, in lengths of `spoke`."""
    x, y, radius, *_ = fit.tolist()
    return Ring(centre + spoke * complex(x, y), radius * abs(spoke), 0j)
