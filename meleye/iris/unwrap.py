"""Daugman's rubber sheet: the ring between pupil and sclera, pulled out into a strip of a fixed size."""

import math

import cv2
import numpy as np

from meleye.core.measurements import Ellipse
from meleye.geometry.ellipses import Ring
from meleye.iris.mask import BARE, Segmentation
from meleye.iris.settings import StripLayout


def unwrap_iris(
    segmentation: Segmentation, iris: Ellipse, pupil: Ellipse, roll: float, layout: StripLayout
) -> tuple[np.ndarray, np.ndarray]:
    """The (rows, columns) uint8 strip, and a bool mask of that shape which is true on bare iris.

    Rows run from the pupil's rim out to the iris's. Columns go once around from the eye's axis, which lies at `roll`
    radians, so a tilted head gives the same strip.
    """
    (columns, rows), (grey, labels, left, top) = layout.size, segmentation
    turns = (np.arange(columns) + 0.5) / columns * (1 if layout.clockwise else -1)
    rays = np.exp(1j * (roll + 2 * np.pi * turns))
    inner, outer = (ring.centre + ring.spokes(rays) for ring in (Ring.of(pupil), Ring.of(iris)))
    places = inner + (np.arange(rows)[:, None] + 0.5) / rows * (outer - inner) - complex(left, top) - (0.5 + 0.5j)
    x, y = places.real.astype(np.float32), places.imag.astype(np.float32)
    # An iris with more pixels than the strip is smoothed first, or its finest fibres would alias.
    if (spacing := iris.diameter * math.pi / columns) >= 2:
        grey = cv2.GaussianBlur(grey, (0, 0), 0.3 * spacing)
    strip = cv2.remap(grey, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    return strip, cv2.remap(labels, x, y, cv2.INTER_NEAREST) == BARE
