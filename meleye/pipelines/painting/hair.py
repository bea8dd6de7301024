"""Painted hair across an eye. The labels stay, so the network learns to place a corner that it cannot see."""

import cv2
import numpy as np

from meleye.core import boxes
from meleye.core.labels import EyeLabel
from meleye.core.subpixel import SHIFT, fixed
from meleye.pipelines.tile import blend

_ALONG = np.linspace(-1.6, 1.6, 7)[:, None]  # box widths from a lock's middle


def paint_hair(pixels: np.ndarray, eye: EyeLabel, rng: np.random.Generator) -> None:
    """A lock that hangs over one end of `eye`, or a fringe above it, in float32 `pixels`, in place."""
    width, count = float(boxes.sizes(eye.box)[0]), int(rng.integers(4, 50))
    fringe = rng.random() < 0.3
    middle = np.array([0, -rng.uniform(1.6, 2)] if fringe else [rng.choice([-1, 1]) * rng.uniform(0.35, 0.75), 0])
    spread = rng.normal(0, [0.4 if fringe else rng.uniform(0.05, 0.16), 0.08], (count, 1, 2))
    slant = rng.normal(0, 0.1 if fringe else 0.3) + rng.normal(0, 0.06, (count, 1, 1))
    strands = np.concatenate([slant * _ALONG + rng.normal(0, 0.06) * _ALONG**2, 0 * slant + _ALONG], axis=-1)
    lines = fixed(boxes.centres(eye.box) + width * (middle + spread + strands))
    strokes = np.zeros(pixels.shape[:2], np.uint8)
    for group in np.array_split(lines, 3):
        thickness = max(1, round(width * rng.uniform(0.005, 0.035)))
        cv2.polylines(strokes, list(group), False, rng.uniform(130, 255), thickness, cv2.LINE_AA, SHIFT)
    blend(pixels, hair_colour(pixels, rng), strokes / np.float32(255))


def hair_colour(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """From black to blond: (3,) for colour `pixels`, and one level for grey."""
    shade = min(255, float(pixels.mean()) * rng.uniform(0.05, 1.2) ** 2)
    return np.float32(shade) * np.array([1, 0.85, 0.65] if pixels.ndim == 3 else 1, np.float32)
