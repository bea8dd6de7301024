"""Which pixels between the pupil and the limbus are bare iris, and which are lids, lashes or glints."""

from typing import NamedTuple

import cv2
import numpy as np

from meleye.core import landmarks as schema
from meleye.core.measurements import Ellipse
from meleye.core.subpixel import SHIFT, fixed
from meleye.geometry.ellipses import Ring, as_complex, as_pairs

OUTSIDE, LID, LASH_OR_GLINT, BARE = range(4)  # what a pixel shows. `OUTSIDE` is the pupil, too.
BURNT = 250  # the grey level from which a pixel is taken to be clipped

_RADIUS = 64  # every iris is looked at in this size, so the lengths below are shares of it
_LID_STEP, _LID_INSIDE, _LID_OUTSIDE = 2.5, 15.0, 20.0  # how finely, and how far each way, a lid's edge is sought
_LASH = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7))  # wider than a lash
_HALO = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))  # around a glint
_UNUSUAL, _FOREIGN = 2.5, 4.5  # deviations from the iris's shade: rare in an iris, and not found in one
_GLINT = 0.7  # and the share of the iris's own shade by which no part of it is brighter
_ZONES = 8  # rings, each of which has its own shade


class Segmentation(NamedTuple):
    """The square around an iris, cut to the picture."""

    grey: np.ndarray  # (h, w) uint8
    labels: np.ndarray  # (h, w) uint8: `OUTSIDE`, `LID`, `LASH_OR_GLINT` or `BARE`
    left: int
    top: int

    def in_picture(self, shape: tuple[int, ...]) -> np.ndarray:
        """A bool mask of the picture's (height, width), true on bare iris."""
        mask = np.zeros(shape[:2], bool)
        mask[self.top :, self.left :][: self.labels.shape[0], : self.labels.shape[1]] = self.labels == BARE
        return mask


def segment(grey: np.ndarray, iris: Ellipse, pupil: Ellipse, points: np.ndarray) -> Segmentation | None:
    """Label the iris in (height, width) uint8 `grey`, unless it lies outside. `points` are (29, 2), in image order."""
    reach = 0.55 * iris.diameter + 2
    left, top = (max(0, int(middle - reach)) for middle in iris.centre)
    right, bottom = (max(0, int(middle + reach) + 1) for middle in iris.centre)
    part = grey[top:bottom, left:right]
    if min(part.shape) < 4:
        return None
    scale = 2 * _RADIUS / iris.diameter
    size = [max(1, round(scale * side)) for side in part.shape[::-1]]
    small = cv2.resize(part, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)

    def filled(outline: np.ndarray) -> np.ndarray:
        corners = (outline - (left, top)) * np.divide(size, part.shape[::-1])
        return cv2.fillPoly(np.zeros_like(small), [fixed(corners)], 1, shift=SHIFT)

    rays = np.exp(2j * np.pi * np.arange(64) / 64)
    in_iris, in_pupil = (filled(as_pairs(ring.centre + ring.spokes(rays))) for ring in (Ring.of(iris), Ring.of(pupil)))
    from_pupil, to_limbus = _distance(1 - in_pupil), _distance(in_iris)
    zones = (_ZONES * from_pupil / (from_pupil + to_limbus + 1e-3)).astype(int).clip(0, _ZONES - 1)
    opening = filled(points[schema.OUTLINE])
    depth = _distance(1 - opening) - _distance(opening)  # under the lids' landmarks; negative between them
    down = schema.eye_axes(points)[1]
    x, y = ((np.arange(side) + 0.5) / scale for side in size)
    centre = as_complex(points).item(schema.PUPIL_CENTRE) - complex(left, top)
    is_upper = (x - centre.real) * down[0] + (y[:, None] - centre.imag) * down[1] < 0
    labels = _label(small, in_iris > in_pupil, zones, depth, is_upper)
    return Segmentation(part, cv2.resize(labels, part.shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT), left, top)


def _distance(region: np.ndarray) -> np.ndarray:
    """From each pixel of (h, w) `region` to the nearest one outside it."""
    return np.minimum(cv2.distanceTransform(region, cv2.DIST_L2, 3), 4 * _RADIUS)


def _label(
    grey: np.ndarray, ring: np.ndarray, zones: np.ndarray, depth: np.ndarray, is_upper: np.ndarray
) -> np.ndarray:
    """All are (h, w). The landmarks say about where the lids are, and the iris's own shade where they end."""
    labels = ring * np.uint8(LID)
    certain = ring & (depth < -_LID_STEP) & (~is_upper | (depth < -_LID_INSIDE))
    if not certain.any():
        return labels
    smooth = cv2.GaussianBlur(grey, (0, 0), 0.7)
    level = np.median(smooth[certain])
    shades = np.array(
        [np.median(zone) if (zone := smooth[certain & (zones == n)]).size else level for n in range(_ZONES)]
    )
    departure = smooth - shades[zones]
    # The floor spares the crypts of an iris that is smooth elsewhere.
    deviation = max(1.48 * np.median(np.abs(departure[certain])), 0.06 * level, 1)
    departure /= deviation

    # The blur of both rims is no sign of anything.
    inner = ring & (zones > 0) & (zones < _ZONES - 1)
    lines = cv2.morphologyEx(smooth, cv2.MORPH_BLACKHAT, _LASH)
    is_line = lines > max(2 * np.percentile(lines[certain], 75), 0.05 * level, 2)
    differs, exposed = is_line | (np.abs(departure) > 2), np.zeros_like(ring)
    for half in (is_upper, ~is_upper):
        exposed |= ring & half & (depth < _lid_depth(depth[inner & half], differs[inner & half]))
    lids = ring & ~exposed

    glints = exposed & ((departure > min(_FOREIGN, _GLINT * level / deviation)) | (grey >= BURNT))
    # An iris has dark lines of its own, so only those count that lead to a lid, or are too dark for it.
    dark = (zones > 0) & ((is_line & (departure < -0.5)) | (departure < -_UNUSUAL))
    dark = exposed & (dark | (departure < -_FOREIGN))
    lashes = _connected(dark, (lids & is_upper) | (inner & (departure < -_FOREIGN)) | (lids & is_line))
    bright = _connected(exposed & (departure > _UNUSUAL), lids)
    foreign = cv2.dilate(glints.view(np.uint8), _HALO) | cv2.dilate(lashes.view(np.uint8), None) | bright
    labels[exposed] = np.where(foreign[exposed], LASH_OR_GLINT, BARE)
    return labels


def _lid_depth(depth: np.ndarray, differs: np.ndarray) -> float:
    """Where the iris ends, from the (n,) pixels on one lid's side and whether each differs from it."""
    for reach in np.arange(-_LID_INSIDE, _LID_OUTSIDE, _LID_STEP).tolist():
        band = differs[(depth >= reach) & (depth < reach + _LID_STEP)]
        # Between the landmarks most of a band must differ, and beyond them a quarter is enough.
        if band.size and band.mean() > (0.6 if reach < 0 else 0.25):
            break
    return reach - _LID_STEP / 2  # short of the lid's wet edge


def _connected(candidates: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """Those patches of (h, w) bool `candidates` that touch `seeds`."""
    _, patches = cv2.connectedComponents(candidates.view(np.uint8))
    return candidates & np.isin(patches, patches[cv2.dilate(seeds.view(np.uint8), None) > 0])
