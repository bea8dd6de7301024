"""From a mask's regions to an eye's rims and lids. Regions are (height, width) arrays of bool."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from meleye.datasets.formats.common import fitting
from meleye.datasets.formats.common.parts import EyeParts

SCLERA, IRIS, PUPIL = 1, 2, 3
_Placing = Callable[[np.ndarray], np.ndarray]  # takes (n, 2) points from a mask to its picture
_SPECK = 0.05  # of the largest piece's area
_SMALLEST_PUPIL = 0.025  # of the visible iris's area; a glint is smaller
_MOST_PIECES = 50


def eyes(mask: np.ndarray, picture_size: tuple[int, int]) -> list[tuple[EyeParts, np.ndarray]]:
    """Each eye that a uint8 mask of `SCLERA`, `IRIS` and `PUPIL` shows enough of, and a (row, column) in it."""
    x, y, width, height = cv2.boundingRect(mask)
    left, top, scale = max(x - 2, 0), max(y - 2, 0), np.divide(picture_size, mask.shape[::-1])
    mask = mask[top : y + height + 2, left : x + width + 2]

    def place(points: np.ndarray) -> np.ndarray:
        return np.add(points, (left, top)) * scale  # some masks were resized apart from their picture

    found = []
    for region in _eye_regions(mask > 0):
        classes = mask * region
        eye = _within_lids(classes, place) if (classes == SCLERA).any() else _rims_alone(classes, place)
        if eye.pupil or eye.iris or eye.outline is not None:
            outermost = np.argwhere(classes == classes[region].min())
            found.append((eye, np.add(outermost[len(outermost) // 2], (top, left))))
    return found


def is_sclera_iris_pupil(mask: np.ndarray) -> bool | None:
    """Whether 1, 2 and 3 lie as those parts do: not in another order, nor as iris, pupil and glint, or skin and eye.

    `None` if the mask shows too little to tell.
    """
    classes = mask * next(iter(_eye_regions(mask > 0)), False)
    sclera, iris, pupil = (np.argwhere(classes == part) for part in (SCLERA, IRIS, PUPIL))
    if not (len(sclera) and len(iris) and len(pupil)):
        return None
    spreads = [np.square(points - pupil.mean(0)).sum(1).mean() for points in (sclera, iris, pupil)]
    if not spreads[0] > spreads[1] > spreads[2]:
        return False
    eye = _within_lids(classes, lambda points: points)
    if not (eye.iris and eye.pupil):
        return None
    if eye.iris.minor_diameter < 0.55 * eye.iris.diameter:
        return False
    offset = math.dist(eye.iris.centre, eye.pupil.centre) / eye.iris.diameter
    if len(_edge(classes == IRIS, classes == 0)) > 0.1 * math.sqrt(len(iris)):  # a lid cuts the iris
        return offset < 0.15
    sides = cv2.minAreaRect(sclera.astype(np.float32))[1]
    return offset < 0.05 and max(sides) > 1.4 * min(sides)


def _within_lids(classes: np.ndarray, place: _Placing) -> EyeParts:
    """Only what is visible is marked, so a rim's edge next to the background is really a lid's."""
    region = classes > 0
    clear, pupil = _eroded(region), _largest(classes == PUPIL)
    eye = EyeParts(pupil=fitting.fit_rim(place(_edge(pupil, clear & ~pupil))))
    if (classes == IRIS).any():
        iris = _largest(classes >= IRIS)
        eye.iris = fitting.fit_rim(place(_edge(iris & clear, clear & ~iris)), eye.pupil)
    is_cut = region[[0, -1]].any() or region[:, [0, -1]].any()
    if not is_cut and (classes == SCLERA).sum() > 0.1 * region.sum():
        eye.outline = fitting.outline_from_ring(place(_ring(region)))
    return eye


def _rims_alone(classes: np.ndarray, place: _Placing) -> EyeParts:
    """A pupil, or an iris whose pupil is marked or is a hole in it."""
    region, iris = classes > 0, classes == IRIS
    whole = _hull(region)
    # Lashes and glints bite into the outline: only the hull's edge can be the rim, and only where it is marked.
    outline = place(_edge(region, ~region & ~_eroded(whole)))
    if not len(outline):  # the frame cuts it on every side
        return EyeParts()
    is_marked = (classes == PUPIL).any()
    gap = _largest(classes == PUPIL if is_marked else whole & ~region)  # a hole opens where a lid covers the pupil
    pupil = None
    if iris.any() and (is_marked or gap.sum() > _SMALLEST_PUPIL * whole.sum()):
        pupil = fitting.fit_rim(place(_edge(gap, iris & ~gap if is_marked else iris)))
    if pupil and not is_marked and (np.abs(pupil.centre - outline.mean(0)) > 0.3 * np.ptp(outline, axis=0).max()).any():
        pupil = None
    rim = fitting.fit_cut_rim(outline, pupil)
    return EyeParts(iris=rim, pupil=pupil) if iris.any() else EyeParts(pupil=rim)


def _ring(region: np.ndarray) -> np.ndarray:
    """(n, 2) points in order around the opening. Lashes may split it, so the order is by bearing from its middle."""
    opening = _largest(region)
    if opening.sum() < 0.95 * region.sum():
        opening = _hull(region)
    return fitting.by_bearing(_edge(opening, ~opening))


def _eye_regions(mask: np.ndarray) -> list[np.ndarray]:
    """A mask for each eye, largest first. Specks are dropped, and pieces that lie close together are one eye."""
    _, numbers, stats, centres = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    pieces = 1 + np.argsort(-areas)[: np.sum(areas >= max(8, _SPECK * areas.max(initial=0)))]
    if len(pieces) > _MOST_PIECES:
        raise ValueError(f"it has {len(pieces)} separate regions, so it is no mask of an eye. Give the mask.")
    eyes: dict[int, list[int]] = {}
    for piece in pieces:
        near = (first for first in eyes if np.hypot(*(centres[piece] - centres[first])) < 1.7 * stats[first, 2:4].max())
        eyes.setdefault(next(near, piece), []).append(piece)
    return [np.logical_or.reduce([numbers == piece for piece in group]) for group in eyes.values()]


def _largest(mask: np.ndarray) -> np.ndarray:
    """The largest piece, with its holes filled."""
    filled = np.zeros(mask.shape, np.uint8)
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if contours:
        cv2.drawContours(filled, [max(contours, key=cv2.contourArea)], 0, 1, cv2.FILLED)
    return filled.view(bool)


def _hull(mask: np.ndarray) -> np.ndarray:
    """The smallest convex region that holds the mask."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), cv2.convexHull(np.vstack(contours)), 1).view(bool)


def _eroded(mask: np.ndarray) -> np.ndarray:
    """The mask without its outermost pixels."""
    return cv2.erode(mask.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)


def _edge(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """(n, 2) points halfway between the centres of neighbouring pixels, one of each mask."""
    across = (inside[:, :-1] & outside[:, 1:]) | (outside[:, :-1] & inside[:, 1:])
    down = (inside[:-1] & outside[1:]) | (outside[:-1] & inside[1:])
    return np.vstack([np.argwhere(across)[:, ::-1] + (1, 0.5), np.argwhere(down)[:, ::-1] + (0.5, 1)])
