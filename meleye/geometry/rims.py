"""Snapping the pupil's and the iris's rims to the picture's own edges."""

import cv2
import numpy as np

from meleye.core import landmarks as schema
from meleye.core.measurements import Ellipse
from meleye.geometry.edges import Edge, Patch, Ring, fit_ring, search_ring

_PATCH_RADIUS = 40  # an iris is thinned to between this radius and twice that, so the cost has a ceiling
_PATCH_REACH = 1.8  # in iris radii
DEBUG = {}
P = dict(pt=(0.1,1.0), it=(1.0,6.0), pdoubt=0.7, idoubt=0.3, pstep=60, istep=40, share=0.7)


def snap_rims(picture: np.ndarray, points: np.ndarray, iris: Ellipse, pupil: Ellipse) -> tuple[Ellipse | None, Ellipse | None]:
    """The iris and the pupil that the picture shows near the given ones; `None` for a rim without a clear edge.

    `points` are the eye's (29, 2) landmarks, whose lids say which parts of the rims to believe.
    """
    DEBUG.clear()
    rough_iris, rough_pupil = Ring.of(iris), Ring.of(pupil)
    # On an unfamiliar camera the network misjudges the rims' sizes sooner than the eye's.
    least = 0.19 * schema.eye_width(points)
    rough_iris = rough_iris._replace(radius=max(rough_iris.radius, least))
    patch = _cut_patch(picture, points, rough_iris)
    if patch is None:
        return None, None
    pupil_edge = _find_pupil(patch, rough_pupil, rough_iris)
    if pupil_edge:
        found = pupil_edge.ring
        rough_iris = Ring(rough_iris.centre + P['share']*(found.centre - rough_pupil.centre), rough_iris.radius, rough_iris.stretch + P['share']*(found.stretch-rough_iris.stretch))
    iris_edge = _find_iris(patch, rough_iris)
    if pupil_edge and pupil_edge.ring.radius > 0.85 * (iris_edge.ring if iris_edge else rough_iris).radius:
        pupil_edge = None  # a dark iris's own rim
    return iris_edge and iris_edge.ring.ellipse(), pupil_edge and pupil_edge.ring.ellipse()


def _cut_patch(picture: np.ndarray, points: np.ndarray, iris: Ring) -> Patch | None:
    """The iris's surroundings without their glints. Red shows a pupil best, as it is nearest to infrared."""
    step, reach = max(1, int(iris.radius / _PATCH_RADIUS)), _PATCH_REACH * iris.radius
    left, top = max(0, int(iris.centre.real - reach)), max(0, int(iris.centre.imag - reach))
    right, bottom = max(0, int(iris.centre.real + reach) + 1), max(0, int(iris.centre.imag + reach) + 1)
    red = np.ascontiguousarray(picture[top:bottom:step, left:right:step, 0])
    if min(red.shape) < 8:
        return None
    levels = cv2.GaussianBlur(_without_glints(red, iris.radius / step).astype(np.float32), (3, 3), 0.6)
    opening = np.zeros(red.shape, np.uint8)
    cv2.fillPoly(opening, [np.rint((points[schema.OUTLINE] - (left + 0.5, top + 0.5)) / step).astype(np.int32)], 1)
    return Patch(levels, opening, complex(left + 0.5, top + 0.5), step)


def _without_glints(grey: np.ndarray, iris_radius: float) -> np.ndarray:
    """(h, w) uint8 `grey` with small bright spots painted over in the shade around them."""
    behind = cv2.morphologyEx(grey, cv2.MORPH_OPEN, np.ones((int(0.3 * iris_radius) | 1,) * 2, np.uint8))
    darkest, brightest = cv2.minMaxLoc(behind)[:2]
    spots = cv2.compare(grey - behind, max(0.3 * (brightest - darkest), 4), cv2.CMP_GT)
    return cv2.copyTo(behind, cv2.dilate(spots, np.ones((int(0.07 * iris_radius) | 3,) * 2, np.uint8)), grey.copy())


def _find_pupil(patch: Patch, pupil: Ring, iris: Ring) -> Edge | None:
    """A dark pupil, or else the bright one that a lamp beside the lens gives."""
    start = Ring(pupil.centre, max(pupil.radius, 0.15 * iris.radius), pupil.stretch)
    for sign in (1, -1):
        ring = search_ring(patch, start, (0.14 * iris.radius, 0.8 * iris.radius), iris.radius / 40, P['pdoubt'], sign)
        edge = fit_ring(patch, ring, start, P['pt'], max(iris.radius / P['pstep'], 0.4), sign)
        DEBUG[sign]=edge; DEBUG['range']=cv2.minMaxLoc(patch.levels)[:2]
        if edge and sign * (edge.outside - edge.inside) > 0.05 * DEBUG['range'][1] and edge.support>0.4 and edge.support>0.7*edge.visible:
            return edge
    return None


def _find_iris(patch: Patch, iris: Ring) -> Edge | None:
    ring = search_ring(patch, iris, (0.75 * iris.radius, 1.55 * iris.radius), iris.radius / 40, P['idoubt'], 1)
    edge = fit_ring(patch, ring, iris, P['it'], max(iris.radius / P['istep'], 0.4), 1)
    DEBUG['iris']=edge
    return edge if edge and edge.support > 0.15 else None
