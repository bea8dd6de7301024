"""Daugman's rubber sheet: the ring between pupil and sclera, pulled out into a strip of a fixed size."""

import math

import cv2
import numpy as np

from meleye.core import landmarks as schema
from meleye.core.measurements import Ellipse
from meleye.geometry.edges import Ring

STRIP_SIZE = (512, 64)  # width and height
_LID_MARGIN = 0.04  # in iris radii: the lid's wet edge, and the doubt about where it is
_OUTLIER = 3.5  # deviations from the iris's shade at which a pixel is a glint or a lash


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

    opening, outline = np.zeros_like(part), (points[schema.OUTLINE] - (left, top)) / shrink - 0.5
    cv2.fillPoly(opening, [np.rint(outline).astype(np.int32)], 1)
    opening = cv2.erode(opening, np.ones((round(_LID_MARGIN * iris.diameter / shrink) | 1,) * 2, np.uint8))
    between_lids = cv2.remap(opening, x, y, cv2.INTER_NEAREST).astype(bool)
    return strip, between_lids & ~_glints_and_lashes(strip, between_lids)


def _glints_and_lashes(strip: np.ndarray, between_lids: np.ndarray) -> np.ndarray:
    """True where the strip is far brighter or darker than the iris at that distance from the pupil."""
    if not between_lids.any():
        return between_lids
    shades = np.ma.median(np.ma.masked_array(strip, ~between_lids), axis=1).filled(0)
    departure = np.abs(strip - shades[:, None])
    # The floor spares the crypts of an iris that is smooth elsewhere.
    deviation = max(1.48 * np.median(departure[between_lids]), 0.08 * np.median(strip[between_lids]), 1)
    outliers = (departure > _OUTLIER * deviation) & between_lids
    return cv2.dilate(outliers.astype(np.uint8), np.ones((3, 5), np.uint8)).astype(bool)
