"""Painted hair, patches and hands that cross an eye, hide it, or only come near it."""

import math

import cv2
import numpy as np

from meleye.core import boxes, landmarks
from meleye.core.labels import EyeLabel
from meleye.core.subpixel import SHIFT, fixed
from meleye.pipelines.tile import Tile, TrainingEye, blend, has_lids

_TURNS = np.linspace(0, 2 * np.pi, 24, endpoint=False)
_MISS_SHARE = 0.3  # of covers that lie beside the eye, so that a hand nearby does not lose it
_SEEN_BELOW, _HIDDEN_ABOVE = 0.25, 0.85  # shares of the outline that are covered
_ALONG = np.linspace(-1.6, 1.6, 7)[:, None]  # box widths from a lock's middle


def paint_cover(tile: Tile, eye: TrainingEye, rng: np.random.Generator) -> None:
    """Cover `eye`, or a place beside it, in a float32 `tile`. Each eye is then marked by how much of it shows."""
    pixels, width = tile.pixels, float(boxes.sizes(eye.box)[0])
    centre = boxes.centres(eye.box) + width * rng.normal(0, 0.07, 2)
    radii = width * rng.uniform([0.6, 0.42], [1.0, 0.8]) * (1 if rng.random() < 0.7 else 1.8)
    if rng.random() < _MISS_SHARE:
        direction = rng.uniform(0, 2 * np.pi)
        centre += (radii + width * rng.uniform([0.25, 0.15], [0.6, 0.4])) * [math.cos(direction), math.sin(direction)]
    circle = np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])
    outline = np.sign(circle) * np.abs(circle) ** rng.uniform(0.2, 1.1) * radii
    outline = outline @ cv2.getRotationMatrix2D((0, 0), rng.normal(0, 12), 1)[:, :2]
    mask = cv2.fillPoly(np.zeros(pixels.shape[:2], np.uint8), [fixed(centre + outline)], 255, cv2.LINE_AA, SHIFT)
    soft = 1 + 2 * int(width * rng.choice([0, 0, 0.02, 0.06]))
    paint = (_cloth, _fingers, _hair, _elsewhere)[rng.choice(4, p=[0.35, 0.25, 0.15, 0.25])](pixels, width, rng)
    blend(pixels, paint, cv2.blur(mask, (soft, soft)) / np.float32(255))

    for one in tile.eyes:
        points = one.landmarks[landmarks.OUTLINE] if has_lids(one) else boxes.centres(one.box)[None]
        covered = np.mean([cv2.pointPolygonTest(np.float32(centre + outline), p, False) > 0 for p in points.tolist()])
        if covered > _SEEN_BELOW and one.visible is not False:
            one.visible = False if covered > _HIDDEN_ABOVE else None


def _skin(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.asarray(pixels[::4, ::4].mean((0, 1)) * rng.uniform(0.75, 1.3), np.float32)


def _cloth(pixels: np.ndarray, width: float, rng: np.random.Generator) -> np.ndarray:
    """A patch or a plaster, flat or a little shaded."""
    colours = (rng.uniform(0, 45), rng.uniform(190, 255), _skin(pixels, rng), rng.uniform(0, 255, pixels.shape[2:]))
    folds = np.exp(rng.normal(0, rng.choice([0, 0.05, 0.2]), rng.integers(2, 16, 2))).astype(np.float32)
    return _shaded(pixels, colours[rng.integers(4)], cv2.resize(folds, pixels.shape[1::-1]))


def _fingers(pixels: np.ndarray, width: float, rng: np.random.Generator) -> np.ndarray:
    across = _across(pixels, rng.uniform(0, np.pi), rng) / np.float32(width * rng.uniform(0.4, 0.7))
    roundness, depth = rng.uniform(0.2, 0.6), rng.uniform(0.3, 0.8)
    return _shaded(pixels, _skin(pixels, rng), 1.1 - depth + depth * np.abs(np.sin(np.pi * across)) ** roundness)


def _hair(pixels: np.ndarray, width: float, rng: np.random.Generator) -> np.ndarray:
    across = _across(pixels, rng.normal(0, 0.4), rng) / np.float32(max(1, width * rng.uniform(0.01, 0.06)))
    strands = np.exp(rng.normal(0, rng.uniform(0.1, 0.5), 256)).astype(np.float32)
    return _shaded(pixels, _hair_colour(pixels, rng), strands[across.astype(int) % len(strands)])


def _elsewhere(pixels: np.ndarray, width: float, rng: np.random.Generator) -> np.ndarray:
    """Real texture: the tile's top or bottom edge, which is forehead, cheek or background, spread over all of it."""
    rows = max(2, len(pixels) // 6)
    return cv2.resize(pixels[:rows] if rng.random() < 0.3 else pixels[-rows:], pixels.shape[1::-1])


def _across(pixels: np.ndarray, angle: float, rng: np.random.Generator) -> np.ndarray:
    """(height, width) distances across slightly bent stripes that lean by `angle` from the vertical."""
    y, x = np.arange(pixels.shape[0], dtype=np.float32)[:, None], np.arange(pixels.shape[1], dtype=np.float32)
    return x * math.cos(angle) + y * math.sin(angle) + rng.normal(0, 0.15) / len(y) * y * y + rng.uniform(0, 1000)


def _shaded(pixels: np.ndarray, colour: np.ndarray | float, shade: np.ndarray) -> np.ndarray:
    return np.minimum(np.float32(colour) * (shade if pixels.ndim == 2 else shade[..., None]), 255)


def paint_hair(pixels: np.ndarray, eye: EyeLabel, rng: np.random.Generator) -> None:
    """A lock that hangs over one end of `eye`, or a fringe above it, in float32 `pixels`, in place.

    The labels stay, so the network learns to place a corner that it cannot see.
    """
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
    blend(pixels, _hair_colour(pixels, rng), strokes / np.float32(255))


def _hair_colour(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """From black to blond: (3,) for colour `pixels`, and one level for grey."""
    shade = min(255, float(pixels.mean()) * rng.uniform(0.05, 1.2) ** 2)
    return np.float32(shade) * np.array([1, 0.85, 0.65] if pixels.ndim == 3 else 1, np.float32)
