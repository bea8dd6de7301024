"""Daugman's rubber sheet: the ring between pupil and sclera, pulled out into a strip of a fixed size."""

import math

import cv2
import numpy as np

from meleye.core import landmarks as schema
from meleye.core.measurements import Ellipse
from meleye.geometry.ellipses import Ring

STRIP_SIZE = (512, 64)  # width and height
_LID_STEP, _LID_REACH = 0.04, 0.3  # in iris radii: how finely and how far a lid is sought beyond its landmarks
_OUTLIER = 4  # deviations from the iris's shade at which a pixel is a glint or a lash


def unwrap_iris(grey: np.ndarray, iris: Ellipse, pupil: Ellipse, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (64, 512) uint8 strip, and a bool mask of that shape which is true on bare iris.

    Rows run from the pupil's rim out to the iris's. Columns go once around, clockwise in the picture, from the
    direction of the eye's axis, so a tilted head gives the same strip.

    Args:
        grey: (height, width) uint8.
        points: the eye's (29, 2) landmarks in image order, for the axis and the lids.
    """
    columns, rows = STRIP_SIZE
    rays = complex(*schema.eye_axes(points)[0]) * np.exp(2j * np.pi * (np.arange(columns) + 0.5) / columns)
    inner, outer = (ring.centre + ring.spokes(rays) for ring in (Ring.of(pupil), Ring.of(iris)))
    places = inner + (np.arange(rows)[:, None] + 0.5) / rows * (outer - inner)

    # An iris with more pixels than the strip is averaged down first, or its finest fibres would alias.
    shrink = max(1, math.floor(iris.diameter * math.pi / columns))
    left, top = (max(0, math.floor(axis.min()) - 2 * shrink) for axis in (outer.real, outer.imag))
    right, bottom = (max(0, math.ceil(axis.max()) + 2 * shrink) for axis in (outer.real, outer.imag))
    part = grey[top:bottom, left:right]
    height, width = part.shape[0] // shrink, part.shape[1] // shrink
    part = cv2.resize(part[: height * shrink, : width * shrink], (width, height), interpolation=cv2.INTER_AREA)
    places = (places - complex(left, top)) / shrink - (0.5 + 0.5j)
    x, y = places.real.astype(np.float32), places.imag.astype(np.float32)
    strip = cv2.remap(part, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)

    lids, outline = np.ones_like(part), (points[schema.OUTLINE] - (left, top)) / shrink - 0.5
    cv2.fillPoly(lids, [np.rint(outline).astype(np.int32)], 0)
    depth = cv2.distanceTransform(lids, cv2.DIST_L2, 3) - cv2.distanceTransform(1 - lids, cv2.DIST_L2, 3)
    depth = cv2.remap(depth, x, y, cv2.INTER_NEAREST, borderValue=1e9) * (2 * shrink / iris.diameter)
    return strip, _bare_iris(strip, depth)


def _bare_iris(strip: np.ndarray, depth: np.ndarray) -> np.ndarray:
    """The mask, given how deep under the lids' landmarks each place lies, in iris radii; negative between them."""
    certain = depth < -_LID_STEP
    if not certain.any():
        return certain
    shades = np.ma.median(np.ma.masked_array(strip, ~certain), axis=1).filled(0)
    departure = np.abs(strip - shades[:, None])
    # The floor spares the crypts of an iris that is smooth elsewhere.
    deviation = max(1.48 * np.median(departure[certain]), 0.06 * np.median(strip[certain]), 1)
    bare = np.zeros_like(certain)
    for half in (np.s_[:, : STRIP_SIZE[0] // 2], np.s_[:, STRIP_SIZE[0] // 2 :]):  # the lower lid's, the upper lid's
        bare[half] = depth[half] < _lid_depth(depth[half], departure[half] / deviation)
    glints_and_lashes = (bare & (departure > _OUTLIER * deviation)).astype(np.uint8)
    return bare & (cv2.dilate(glints_and_lashes, np.ones((3, 5), np.uint8)) == 0)


def _lid_depth(depth: np.ndarray, departure: np.ndarray) -> float:
    """Where the iris's shade ends. The landmarks often close in too far, which would waste good iris."""
    reach = 0.0
    while reach < _LID_REACH:
        band = (depth >= reach) & (depth < reach + _LID_STEP)
        if band.any() and np.percentile(departure[band], 70) > 2:
            break
        reach += _LID_STEP
    return reach - _LID_STEP  # a step short, for the lid's wet edge
