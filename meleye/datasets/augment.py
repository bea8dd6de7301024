"""Making one tile look as if another camera took it."""

from functools import cache

import cv2
import numpy as np

from meleye.core import boxes, landmarks
from meleye.core.view import blank_outside, standardise
from meleye.datasets.glasses import paint_frames, paint_glare
from meleye.datasets.hair import paint_hair
from meleye.datasets.lids import move_upper_lid
from meleye.datasets.repaint import repaint_eyeball
from meleye.datasets.tile import Tile, has_lids

INFRARED_SHARE, GREY_SHARE = 0.33, 0.27
BLINK_SHARE, FRAMES_SHARE, GLARE_SHARE, HAIR_SHARE = 0.09, 0.06, 0.3, 0.05
_NOISE_SIDE = 768


def augment(tile: Tile, box_width: float, rng: np.random.Generator) -> None:
    """Change `tile` in place and standardise it. `box_width` is how large an eye would be in it."""
    draw = rng.random()
    infrared = draw < INFRARED_SHARE
    power = np.exp(rng.normal(0, 0.25))
    if infrared:
        # Skin is brighter and flatter in infrared than in red.
        tile.pixels = _gamma(cv2.extractChannel(tile.pixels, 0), power * rng.uniform(0.5, 1))
    elif draw < INFRARED_SHARE + GREY_SHARE:
        tile.pixels = _gamma(cv2.cvtColor(tile.pixels, cv2.COLOR_RGB2GRAY), power)
    else:
        tile.pixels = cv2.transform(_gamma(tile.pixels, power), _colour_mix(rng))
    _change_eyes(tile, infrared, rng)
    if box_width > 50 and rng.random() < 0.3:
        _crop_tightly(tile, box_width, rng)
    _cover_eyes(tile, rng)

    pixels = tile.pixels
    if rng.random() < 0.4:
        pixels = _light_unevenly(pixels, rng)
    if rng.random() < 0.15:
        pixels = np.minimum(pixels, np.float32(pixels.mean() * rng.uniform(1.1, 1.8)))  # overexposure
    pixels = _degrade(standardise(pixels, tile.inside), box_width, rng)
    # In a real frame, the rest of the scene sets the mean and deviation.
    gain, shift = np.exp(rng.normal(-0.05, 0.2)), rng.normal(0, 0.25 if box_width > 50 else 0.45)
    tile.pixels = blank_outside(pixels * np.float32(gain) + np.float32(shift), tile.inside)


def _gamma(pixels: np.ndarray, power: float) -> np.ndarray:
    """uint8 to float32, both from 0 to 255."""
    return cv2.LUT(pixels, (255 * (np.arange(256) / 255) ** power).astype(np.float32))


def _colour_mix(rng: np.random.Generator) -> np.ndarray:
    """(3, 3): a change of saturation and of white balance."""
    saturation = np.eye(3) + (1 / 3 - np.eye(3)) * rng.uniform(-0.3, 0.5)
    return saturation * np.exp(rng.normal(0, 0.1, (3, 1)))


def _change_eyes(tile: Tile, infrared: bool, rng: np.random.Generator) -> None:
    blink = rng.random() < BLINK_SHARE
    closure, skin = min(1.0, rng.uniform(0.3, 1.5)), rng.uniform(0.15, 0.3)
    for eye in tile.eyes:
        if not has_lids(eye) or landmarks.eye_width(eye.landmarks) < 24 or landmarks.openness(eye.landmarks) < 0.19:
            continue
        if infrared and rng.random() < 0.85:
            if not blink and rng.random() < 0.3:  # people open wide for an iris camera
                move_upper_lid(tile.pixels, eye, -rng.uniform(0.1, 0.45), 0.35)
            repaint_eyeball(tile.pixels, eye, rng)
        if blink:
            move_upper_lid(tile.pixels, eye, closure, skin)


def _cover_eyes(tile: Tile, rng: np.random.Generator) -> None:
    if tile.eyes and all(eye.glasses is False for eye in tile.eyes) and rng.random() < FRAMES_SHARE:
        paint_frames(tile, rng)
    for eye in tile.eyes:
        if eye.glasses and rng.random() < GLARE_SHARE:
            paint_glare(tile.pixels, eye, rng)
        if has_lids(eye) and rng.random() < HAIR_SHARE:
            paint_hair(tile.pixels, eye, rng)


def _crop_tightly(tile: Tile, box_width: float, rng: np.random.Generator) -> None:
    """Hide the surroundings, as a close-up does. Tiles with no eye get it too, or the frame would give eyes away."""
    middle = np.divide(tile.inside.shape[::-1], 2)
    centre = min((boxes.centres(eye.box) for eye in tile.eyes), key=lambda c: np.abs(c - middle).sum(), default=middle)
    reach = box_width * rng.uniform([0.38, 0.28], [0.9, 0.7], (2, 2))
    left, top, right, bottom = np.maximum(np.concatenate([centre - reach[0], centre + reach[1]]), 0).astype(int)
    window = np.zeros_like(tile.inside)
    window[top:bottom, left:right] = 1
    tile.inside &= window


def _light_unevenly(pixels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shadows and vignetting."""
    coarse = rng.normal(0, rng.uniform(0.05, 0.35), (3, 4))
    coarse[1, 1:3] += rng.uniform(0, 0.5)
    if rng.random() < 0.2:  # a lamp close to the face lights one side of the eye
        coarse += np.linspace(-1, 1, 3)[:, None] * rng.normal(0, 0.35) + np.linspace(-1, 1, 4) * rng.normal(0, 0.35)
    field = cv2.resize(np.exp(coarse).astype(np.float32), pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    return pixels * (field if pixels.ndim == 2 else cv2.cvtColor(field, cv2.COLOR_GRAY2RGB))


def _degrade(pixels: np.ndarray, box_width: float, rng: np.random.Generator) -> np.ndarray:
    """Blur, sensor noise, and the softness of a small eye that the zoomed pass enlarges."""
    size = pixels.shape[1::-1]
    shrink = rng.uniform(14, 50) / box_width if rng.random() < 0.35 else 1.0
    if shrink < 1:
        small = [max(4, round(side * shrink)) for side in size]
        pixels = cv2.resize(pixels, small, interpolation=cv2.INTER_AREA)
    if rng.random() < 0.15:
        across, down = rng.uniform(0.2, 0.3 + 0.025 * box_width * min(shrink, 1), 2)
        pixels = cv2.GaussianBlur(pixels, (0, 0), across, sigmaY=down)
    top, left = rng.integers(_NOISE_SIDE - np.array(pixels.shape[:2]))
    noise = _noise()[top : top + pixels.shape[0], left : left + pixels.shape[1]]
    strength = abs(rng.normal(0, 0.2 if rng.random() < 0.1 else 0.05))
    pixels = cv2.scaleAdd(noise if pixels.ndim == 2 else cv2.cvtColor(noise, cv2.COLOR_GRAY2RGB), strength, pixels)
    return cv2.resize(pixels, size) if shrink < 1 else pixels


@cache
def _noise() -> np.ndarray:
    """Drawing fresh noise would take longer than the rest of a tile."""
    return np.random.default_rng(0).standard_normal((_NOISE_SIDE, _NOISE_SIDE), np.float32)
