"""Snapping the pupil's and the iris's rims to the picture's own edges."""

import cv2
import numpy as np

from meleye.core import landmarks as schema
from meleye.core.measurements import Ellipse
from meleye.geometry.edges import BARE, Edge, Patch, Ring, fit_ring, search_ring

_PATCH_RADIUS = 40  # an iris is thinned to between this radius and twice that, so the cost has a ceiling
_PATCH_REACH = 1.8  # in iris radii
_FINEST_STEP = 0.3  # pixels between the samples across an edge
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))
_DARK, _BRIGHT = 1, -1  # a pupil is bright when the lamp stands beside the lens
# A pupil's radius over its iris's: the usual, and that beyond which a dark disc may be the iris itself.
USUAL_PUPIL, _LARGE = 0.42, 0.72


def snap_rims(
    picture: np.ndarray, points: np.ndarray, iris: Ellipse, pupil: Ellipse
) -> tuple[Ellipse | None, Ellipse | None]:
    """The iris and the pupil that the picture shows near the given ones; `None` for a rim without a clear edge.

    `points` are the eye's (29, 2) landmarks, whose lids say which parts of the rims to believe.
    """
    outer, inner = _find_rims(picture, points[schema.OUTLINE], Ring.of(iris), Ring.of(pupil))
    return outer.ring.ellipse() if outer else None, inner.ring.ellipse() if inner else None


def _find_rims(picture: np.ndarray, outline: np.ndarray, iris: Ring, pupil: Ring) -> tuple[Edge | None, Edge | None]:
    """Finds the clearest dark disc first, and then whether it is the pupil or the iris."""
    patch = _cut_patch(picture, outline, iris)
    if patch is None:
        return None, None
    disc = _find_pupil(patch, pupil, iris.radius, _DARK)
    if disc:
        outer = _iris_around(disc, picture, outline, patch, iris)
        if outer or disc.ring.radius < _LARGE * iris.radius:
            return outer, disc
    disc = _find_iris(patch, iris, 0.75 * iris.radius)
    if not disc:
        return None, None
    if disc.whole and (outer := _iris_around(disc, picture, outline, patch, iris)):
        return outer, disc  # the network took the pupil for the iris
    return disc, _pupil_within(disc.ring, patch, iris)


def _iris_around(disc: Edge, picture: np.ndarray, outline: np.ndarray, patch: Patch, rough: Ring) -> Edge | None:
    """The rim around a dark disc. If the disc is a large one, only a rim that proves it to be a pupil counts."""
    centre, radius = (rough.centre + disc.ring.centre) / 2, disc.ring.radius
    stretch = 0.8 * disc.agreement**4 * disc.ring.stretch  # a clear pupil shows how the iris is foreshortened
    blind = disc.ring._replace(radius=radius + 0.12 * max(rough.radius, radius))
    share = radius / rough.radius
    near = None
    if share < 1:
        least = max(1.2 * radius, 0.75 * rough.radius)
        near = _find_iris(patch.without(blind), Ring(centre, rough.radius, stretch), least)
    if near and (share < 0.45 or (near.outside > 1.15 * near.inside and near.support > 0.2)):
        return near

    # On an unfamiliar camera the network may draw the whole eye too small around the pupil.
    growth = share / USUAL_PUPIL
    if growth > 1 and (share < _LARGE or disc.whole):
        grown, middle = Ring(centre, growth * rough.radius, stretch), (centre.real, centre.imag)
        patch = _cut_patch(picture, middle + growth * (outline - middle), grown) or patch
        far = _find_iris(patch.without(blind), grown, 1.3 * radius)
        if far and far.outside > 1.1 * disc.outside and not (near and near.support >= far.support):
            return far
    return near if share < _LARGE else None


def _pupil_within(iris: Ring, patch: Patch, rough: Ring) -> Edge | None:
    """A second look: for a bright pupil, or a dark one that was missed because the `rough` iris was off."""
    expected = iris._replace(radius=USUAL_PUPIL * iris.radius)
    was_off = abs(iris.centre - rough.centre) + abs(iris.radius - rough.radius) > 0.1 * iris.radius
    for sign in (_DARK, _BRIGHT) if was_off else (_BRIGHT,):
        edge = _find_pupil(patch, expected, iris.radius, sign)
        if edge and edge.ring.radius < 0.78 * iris.radius:
            return edge
    return None


def _find_pupil(patch: Patch, expected: Ring, iris_radius: float, sign: int) -> Edge | None:
    # A bright pupil has a softer edge, and a small one would be a glint.
    least, step = (0.14, 1 / 70) if sign == _DARK else (0.24, 1 / 50)
    least, step = max(least * iris_radius, 2), max(step * iris_radius, _FINEST_STEP)
    expected = expected._replace(radius=max(expected.radius, 0.2 * iris_radius))
    ring = search_ring(patch, expected, (least, 0.85 * iris_radius), iris_radius / 40, doubt=1.0, sign=sign)
    edge = fit_ring(patch, ring, expected, trust=(0.1, 0.3), step=step, sign=sign)
    if edge is None or edge.ring.radius < least or edge.support < 0.55:
        return None
    # Behind lashes or a moving lid, the part that shows would pass for a smaller and flatter pupil.
    if edge.veil + 1.5 * abs(edge.ring.stretch) > 0.45:
        return None
    # The shading of a dark iris can pass for a faint pupil, but not for one that is round all the way.
    contrast = sign * (edge.outside - edge.inside) / (patch.levels.max() + 1)
    return edge if edge.agreement > 0.65 and contrast > (0.04 if edge.agreement > 0.85 else 0.08) else None


def _find_iris(patch: Patch, expected: Ring, least: float) -> Edge | None:
    step = expected.radius / 40
    ring = search_ring(patch, expected, (least, 1.55 * expected.radius), step, doubt=0.3)
    edge = fit_ring(patch, ring, expected, trust=(0.25, 4), step=max(step, _FINEST_STEP))
    return edge if edge and edge.support > 0.12 and edge.outside > 1.04 * edge.inside else None


def _cut_patch(picture: np.ndarray, outline: np.ndarray, iris: Ring) -> Patch | None:
    """The iris's surroundings without their glints. Red shows a pupil best, as it is nearest to infrared."""
    step, reach = max(1, int(iris.radius / _PATCH_RADIUS)), _PATCH_REACH * iris.radius
    left, top = max(0, int(iris.centre.real - reach)), max(0, int(iris.centre.imag - reach))
    right, bottom = max(0, int(iris.centre.real + reach) + 1), max(0, int(iris.centre.imag + reach) + 1)
    red = np.ascontiguousarray(picture[top:bottom:step, left:right:step, 0])
    if min(red.shape) < 8:
        return None
    levels = cv2.GaussianBlur(_without_glints(red, iris.radius / step).astype(np.float32), (3, 3), 0.6)
    opening = np.zeros(red.shape, np.uint8)
    cv2.fillPoly(opening, [np.rint((outline - (left + 0.5, top + 0.5)) / step).astype(np.int32)], BARE)
    return Patch(levels, opening, complex(left + 0.5, top + 0.5), step)


def _without_glints(grey: np.ndarray, iris_radius: float) -> np.ndarray:
    """(h, w) uint8 `grey` with small bright spots painted over in the shade around them."""
    # An opening by an octagon. A square's corners would eat into a pale iris, and a disc is slow.
    reach = int(0.15 * iris_radius + 1.5)
    slant = round(0.55 * reach)
    square = np.ones((2 * (reach - slant) + 1,) * 2, np.uint8)
    eroded = cv2.erode(cv2.erode(grey, square), _CROSS, iterations=slant)
    behind = cv2.dilate(cv2.dilate(eroded, _CROSS, iterations=slant), square)
    darkest, brightest = cv2.minMaxLoc(behind)[:2]
    spots = cv2.compare(grey - behind, max(0.3 * (brightest - darkest), 4), cv2.CMP_GT)
    return cv2.copyTo(behind, cv2.dilate(spots, np.ones((int(0.07 * iris_radius) | 3,) * 2, np.uint8)), grey.copy())
