"""Masks whose values are 0 background, 1 sclera, 2 iris and 3 pupil, as in OpenEDS, RITnet and UnityEyes."""

import numpy as np

from meleye.datasets.formats import regions
from meleye.datasets.formats.parts import EyeParts
from meleye.geometry import fitting

SCLERA, IRIS, PUPIL = 1, 2, 3


def eyes(mask: np.ndarray, place: regions.Placing) -> list[EyeParts]:
    """The eyes in a (height, width) mask."""
    return [_eye(mask, region, place) for region in regions.eyes_in((mask >= SCLERA) & (mask <= PUPIL))]


def _eye(mask: np.ndarray, region: np.ndarray, place: regions.Placing) -> EyeParts:
    # Only what is visible is marked, so a rim's edge next to the background is really a lid's.
    clear = regions.core(region)
    pupil = regions.largest(region & (mask == PUPIL))
    iris = regions.largest(region & (mask >= IRIS))
    eye = EyeParts(pupil=fitting.fit_rim(place(regions.edge(pupil, clear & ~pupil))))
    eye.iris = fitting.fit_rim(place(regions.edge(iris & clear, clear & ~iris)), eye.pupil)
    is_cut = region[[0, -1]].any() or region[:, [0, -1]].any()
    if not is_cut and (region & (mask == SCLERA)).sum() > 0.1 * region.sum():
        eye.outline = fitting.outline_from_ring(place(_ring(region)))
    return eye


def _ring(region: np.ndarray) -> np.ndarray:
    """(n, 2) points in order around the opening. Lashes may split it, so the order is by bearing from its middle."""
    opening = regions.largest(region)
    if opening.sum() < 0.95 * region.sum():
        opening = regions.hull(region)
    points = regions.edge(opening, ~opening)
    x, y = (points - points.mean(0)).T
    return points[np.argsort(np.arctan2(y, x))]
