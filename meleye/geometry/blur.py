"""Whether the detail around an iris is smeared, by motion or defocus.

A smeared pupil's edge is a ramp, any place on which may pass for its rim.
"""

import math

import cv2
import numpy as np

from meleye.geometry.settings import RimSettings

_SAMPLES = 16  # in an iris radius. A large eye is thinned to about this, so that noise does not pass for detail.


def is_blurred(red: np.ndarray, radius: float, settings: RimSettings) -> bool:
    """Whether the contrast over the gradient, which is a length, is too great along any of four directions.

    Args:
        red: (h, w) uint8, as `intensity.surroundings` gives it. Lids and lashes have fine detail in every direction.
        radius: the iris's.
    """
    stride = max(1, round(radius / _SAMPLES))
    if stride > 1:
        red = red[::stride, ::stride].copy()
    if min(red.shape) < 2:
        return False
    corner, right, below = red[:-1, :-1], red[:-1, 1:], red[1:, :-1]
    straight = min(cv2.norm(corner, right), cv2.norm(corner, below))
    diagonal = min(cv2.norm(corner, red[1:, 1:]), cv2.norm(right, below)) / math.sqrt(2)
    contrast = cv2.meanStdDev(red)[1].item() * math.sqrt(corner.size)
    return stride * contrast > min(straight, diagonal) * max(settings.max_blur * radius, settings.usual_blur)
