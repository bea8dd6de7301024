"""Arrays of any depth and any number of channels as (height, width, 3) uint8 RGB."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from meleye.core.errors import InputError

# A value counts towards the range if it fills a patch or this share of the picture. Hot pixels and lines do neither.
_PATCH, _SHARE = np.ones((5, 5), np.uint8), 0.01
_SAMPLED_PIXELS = 500_000
# Sharpening and resampling overshoot. Floats whose bright parts are within these are meant to end at 1, or at 255.
_UNIT_FLOATS_UP_TO, _BYTE_FLOATS_FROM, _BYTE_FLOATS_UP_TO = 1.5, 16, 300
_UNDERSHOOT = 0.25  # of the bright parts; values further below 0 are meant
_OPENCV_TYPES = tuple(map(np.dtype, (np.uint8, np.uint16, np.int16, np.int32, np.float32, np.float64)))


class Levels(NamedTuple):
    """The stored values that become 0 and 255."""

    black: float
    white: float


def to_rgb(pixels: np.ndarray, levels: Levels | None = None, bgr: bool = False) -> np.ndarray:
    """From (height, width, 1 to 4). A second or fourth channel is alpha, and what is transparent becomes black."""
    picture = np.ascontiguousarray(to_bytes(colours(pixels), levels))
    if pixels.shape[2] < 3:
        picture = cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)
    elif bgr:
        picture = cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)
    if pixels.shape[2] in (1, 3):
        return picture
    alpha = np.ascontiguousarray(pixels[..., -1:])
    alpha = _scaled(alpha, Levels(0, max(1, _white_above(float(alpha.max()), alpha.dtype))))
    return cv2.multiply(picture, cv2.cvtColor(alpha, cv2.COLOR_GRAY2RGB), scale=1 / 255)


def colours(pixels: np.ndarray) -> np.ndarray:
    """The channels other than alpha."""
    return pixels[..., : 1 if pixels.shape[2] < 3 else 3]


def to_bytes(pixels: np.ndarray, levels: Levels | None = None) -> np.ndarray:
    return pixels if pixels.dtype == np.uint8 else _scaled(pixels, levels or levels_of(pixels))


def levels_of(pixels: np.ndarray) -> Levels:
    """White is the power of two above the bright parts, since a 16-bit file may use only 10 or 12 bits."""
    if pixels.dtype.kind == "f" and not math.isfinite(float(pixels.min()) + float(pixels.max())):
        raise InputError("The picture holds NaN or infinity. Replace those values, such as with numpy.nan_to_num.")
    step = math.ceil(math.sqrt(pixels.shape[0] * pixels.shape[1] / _SAMPLED_PIXELS))
    sample = colours(pixels)[::step, ::step].astype(np.float32, order="C")
    brightest = _highest(sample)
    if sample.min() < 0 and (darkest := -_highest(-sample)) < -_UNDERSHOOT * brightest:  # centred on zero
        return Levels(darkest, brightest)
    return Levels(0, _white_above(brightest or float(sample.max()), pixels.dtype))


def common_levels(frames: Iterable[np.ndarray]) -> Levels:
    """One scale for a whole clip. A single frame that is brighter than all others is taken for a glitch."""
    levels = sorted(map(levels_of, frames), key=lambda one: one.white) or [Levels(0, 255)]
    return Levels(min(one.black for one in levels), levels[-2 if len(levels) > 2 else -1].white)


def _highest(sample: np.ndarray) -> float:
    """The highest value that is no defect of the sensor, or 0."""
    patches = cv2.erode(sample, _PATCH, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    return max(0, float(patches.max()), float(np.quantile(sample, 1 - _SHARE, method="higher")))


def _white_above(brightest: float, dtype: np.dtype) -> float:
    if brightest <= _UNIT_FLOATS_UP_TO:
        brightest = min(brightest, 1)
    elif dtype.kind != "f" or brightest >= _BYTE_FLOATS_FROM:
        in_bytes = brightest <= (_BYTE_FLOATS_UP_TO if dtype.kind == "f" else 255)
        return 255 if in_bytes else 2 ** int(brightest).bit_length() - 1
    return 2.0 ** math.ceil(math.log2(max(brightest, 1e-9)))


def _scaled(pixels: np.ndarray, levels: Levels) -> np.ndarray:
    dtype = pixels.dtype if pixels.dtype in _OPENCV_TYPES else np.float32
    rows = np.ascontiguousarray(pixels, dtype).reshape(len(pixels), -1)
    gain = 255 / (levels.white - levels.black)
    # It scales, rounds and clips in one pass, with no copy in floats.
    return cv2.addWeighted(rows, gain, rows, 0, -levels.black * gain, dtype=cv2.CV_8U).reshape(pixels.shape)
