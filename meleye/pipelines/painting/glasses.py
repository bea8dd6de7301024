"""Painted spectacles and glare. Real sets have few thin frames, and few reflections that hide the eye."""

import cv2
import numpy as np

from meleye.core import boxes
from meleye.core.labels import EyeLabel
from meleye.core.subpixel import SHIFT, fixed
from meleye.pipelines.tile import Tile, blend

_LEAST_IN_SIGHT = 0.2  # of a frame; to call less than this glasses teaches that wrinkles are
_OPAQUE = 0.9
_TURNS = np.linspace(0, 2 * np.pi, 32, endpoint=False)


def paint_frames(tile: Tile, rng: np.random.Generator, tint: float = 0.0) -> None:
    """Put one style of frame around each eye of a float32 `tile`, and label it so where enough of it shows.

    `tint` is the share of the light that the lenses hold back. From 0.9 on, they hide the eyes.
    """
    pixels = tile.pixels
    circle = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])
    lens = np.sign(circle) * np.abs(circle) ** rng.uniform(0.5, 1) * rng.uniform([0.68, 0.42], [0.88, 0.72])
    lens += rng.normal([0, 0.12], [0.04, 0.09])
    thickness = np.exp(rng.uniform(np.log(0.015), np.log(0.11)))
    shade = float(pixels.mean()) * (rng.uniform(0.05, 0.5) if rng.random() < 0.75 else rng.uniform(1.4, 2))
    strokes, lenses = np.zeros((2, *pixels.shape[:2]), np.uint8)
    for eye in tile.eyes:
        width = boxes.sizes(eye.box)[0]
        rim = boxes.centres(eye.box) + width * lens
        arms = [rim[[end, end]] + [[0, 0], [way * 0.35 * width, 0]] for end, way in ((30, 1), (18, -1))]
        lines = [fixed(line) for line in (rim, *arms)]
        ink = 255 * min(1, thickness * width)  # a wire thinner than a pixel is only fainter
        cv2.polylines(strokes, lines, True, ink, max(1, round(thickness * width)), cv2.LINE_AA, SHIFT)
        cv2.fillPoly(lenses, lines[:1], 255, cv2.LINE_AA, SHIFT)
        eye.glasses = True if tile.shows(rim).mean() > _LEAST_IN_SIGHT else None
        if tint >= _OPAQUE:
            eye.visible = False
    if tint:
        blend(pixels, _reflection(pixels, rng), lenses * np.float32(tint / 255))
    sheen = cv2.resize(rng.uniform(0.45, 1, (4, 5)).astype(np.float32), strokes.shape[::-1])
    blend(pixels, shade, cv2.blur(strokes, (3, 1)) * sheen / np.float32(255))


def _reflection(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What a dark or a mirrored lens shows, in the shape of `pixels`."""
    cells = (*rng.integers(2, 12, 2), *[1] * (pixels.ndim - 2))
    level = float(pixels.mean()) * (rng.uniform(0.02, 0.3) if rng.random() < 0.8 else rng.uniform(0.3, 1))
    coarse = level * np.exp(rng.normal(0, rng.uniform(0.05, 0.6), cells) + rng.normal(0, 0.2, pixels.shape[2:]))
    return cv2.resize(np.minimum(coarse, 255).astype(np.float32), pixels.shape[1::-1])


def paint_glare(pixels: np.ndarray, eye: EyeLabel, rng: np.random.Generator) -> None:
    """Reflections in the lens, in place: a lamp's bright spots, or the veil of a window or a screen."""
    width = float(boxes.sizes(eye.box)[0])
    x, y = np.arange(pixels.shape[1], dtype=np.float32), np.arange(pixels.shape[0], dtype=np.float32)
    veil = rng.random() < 0.5
    for _ in range(rng.integers(1, 4)):
        spot = (boxes.centres(eye.box) + width * rng.normal(0, [0.3, 0.18])).tolist()
        across, down = (width * (rng.uniform(0.05, 0.35, 2) if veil else rng.uniform([0.03], 0.14).repeat(2))).tolist()
        glow = np.outer(np.exp(-(((y - spot[1]) / down) ** 2)), np.exp(-(((x - spot[0]) / across) ** 2)))
        cover = np.minimum(glow * rng.uniform(0.5, 5), rng.uniform(0.15, 0.6) if veil else 1)
        blend(pixels, 255, cover)
