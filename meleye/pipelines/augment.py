"""Making one tile look as if another camera took it."""

import math
from dataclasses import dataclass, fields, replace
from functools import cache

import cv2
import numpy as np

from meleye.core import boxes, landmarks
from meleye.core.errors import InputError
from meleye.core.view import blank_outside, standardise
from meleye.pipelines.painting.covers import paint_cover, paint_hair
from meleye.pipelines.painting.glasses import paint_frames, paint_glare
from meleye.pipelines.painting.lids import move_upper_lid
from meleye.pipelines.painting.repaint import repaint_eyeball
from meleye.pipelines.tile import Tile, has_lids

_NOISE_SIDE = 768
_SMALLEST_PAINTED = 20  # pixels across an eye


@dataclass(frozen=True, kw_only=True)
class Augmentation:
    """The share of the tiles that gets each change. 0 turns one off.

    Whatever the shares, an eye is shown at varied sizes, places and rolls, and slightly sheared.

    Examples:
        >>> own_camera = meleye.datasets.Augmentation(grey=0, jpeg=0).without_painting()
    """

    mirror: float = 0.5
    exposure: bool = True  # whether gamma, white balance, gain and offset vary, which they do in every tile
    infrared: float = 0.3  # the red channel alone
    grey: float = 0.25
    eyeball: float = 0.85  # of the infrared tiles: a painted eyeball, where no pupil is labelled
    pink_cast: float = 0.1  # of the infrared tiles: the colours of a camera that has no infrared filter
    blink: float = 0.12
    frames: float = 0.05  # clear spectacles
    dark_glasses: float = 0.025
    glare: float = 0.3  # of the eyes behind glasses
    stray_glare: float = 0.1  # of the eyes without lid labels, which are mostly infrared
    hair: float = 0.05
    cover: float = 0.08  # a patch, a hand or thick hair
    tight_crop: float = 0.22
    uneven_light: float = 0.4
    overexposure: float = 0.15
    low_resolution: float = 0.35
    defocus: float = 0.15
    motion_blur: float = 0.06
    jpeg: float = 0.2
    noise: float = 1.0

    def __post_init__(self) -> None:
        for name, share in vars(self).items():
            if not 0 <= share <= 1:
                raise InputError(f"{name} is {share}. Give a share of the tiles, from 0 to 1.")

    @classmethod
    def none(cls) -> "Augmentation":
        """No change to the pixels, and no mirroring."""
        return replace(cls(), **{field.name: False for field in fields(cls)})

    def without_painting(self) -> "Augmentation":
        """The same, with no painted eyeballs, lids, glasses, glare, hair or covers."""
        return replace(self, eyeball=0, blink=0, frames=0, dark_glasses=0, glare=0, stray_glare=0, hair=0, cover=0)


def augment(tile: Tile, box_width: float, shares: Augmentation, rng: np.random.Generator) -> None:
    """Change `tile` in place and standardise it. `box_width` is how large an eye would be in it."""
    draw = rng.random()
    infrared = draw < shares.infrared
    power = np.exp(rng.normal(0, 0.25)) if shares.exposure else 1.0
    if infrared:
        # Skin is brighter and flatter in infrared than in red.
        tile.pixels = _gamma(cv2.extractChannel(tile.pixels, 0), power * rng.uniform(0.5, 1))
    elif draw < shares.infrared + shares.grey:
        tile.pixels = _gamma(cv2.cvtColor(tile.pixels, cv2.COLOR_RGB2GRAY), power)
    else:
        tile.pixels = cv2.transform(_gamma(tile.pixels, power), _colour_mix(rng) if shares.exposure else np.eye(3))
    _change_eyes(tile, infrared, shares, rng)
    if box_width > _SMALLEST_PAINTED and rng.random() < shares.tight_crop:
        _crop_tightly(tile, box_width, rng)
    _cover_eyes(tile, shares, rng)
    if infrared and rng.random() < shares.pink_cast:
        tile.pixels = tile.pixels[..., None] * np.float32(rng.uniform([0.85, 0.5, 0.7], [1, 0.85, 1]))

    if rng.random() < shares.uneven_light:
        tile.pixels = _light_unevenly(tile.pixels, rng)
    if rng.random() < shares.overexposure:
        tile.pixels = np.minimum(tile.pixels, np.float32(tile.pixels.mean() * rng.uniform(1.1, 1.8)))
    _degrade(tile, box_width, shares, rng)
    pixels = standardise(tile.pixels, tile.inside)
    if shares.exposure:  # in a real frame, the rest of the scene sets the mean and deviation
        spread = 0.12 if box_width > 0.3 * tile.inside.shape[1] else 0.35
        gain, shift = np.exp(rng.normal(-spread / 3, spread)), rng.normal(0, 1.3 * spread)
        pixels = pixels * np.float32(gain) + np.float32(shift)
    tile.pixels = blank_outside(pixels, tile.inside)


def _gamma(pixels: np.ndarray, power: float) -> np.ndarray:
    """uint8 to float32, both from 0 to 255."""
    return cv2.LUT(pixels, (255 * (np.arange(256) / 255) ** power).astype(np.float32))


def _colour_mix(rng: np.random.Generator) -> np.ndarray:
    """(3, 3): a change of saturation and of white balance, which is strong under coloured light."""
    saturation = np.eye(3) + (1 / 3 - np.eye(3)) * rng.uniform(-0.3, 0.6)
    return saturation * np.exp(rng.normal(0, 0.3 if rng.random() < 0.15 else 0.09, (3, 1)))


def _change_eyes(tile: Tile, infrared: bool, shares: Augmentation, rng: np.random.Generator) -> None:
    blink = rng.random() < shares.blink
    closure, skin = min(1.0, rng.uniform(0.3, 1.5)), rng.uniform(0.15, 0.3)
    for eye in tile.eyes:
        if not has_lids(eye) or landmarks.eye_width(eye.landmarks) < _SMALLEST_PAINTED:
            continue
        if landmarks.open_probability(eye.landmarks) < 0.8:
            continue
        if infrared and np.isnan(eye.landmarks[landmarks.PUPIL_RIM[0], 0]) and rng.random() < shares.eyeball:
            if not blink and rng.random() < 0.3:  # people open wide for an iris camera
                move_upper_lid(tile.pixels, eye, -rng.uniform(0.1, 0.45), 0.35)
            repaint_eyeball(tile.pixels, eye, rng)
        if blink:
            move_upper_lid(tile.pixels, eye, closure, skin)


def _cover_eyes(tile: Tile, shares: Augmentation, rng: np.random.Generator) -> None:
    if tile.eyes and all(eye.glasses is False for eye in tile.eyes):
        if rng.random() < shares.frames:
            paint_frames(tile, rng)
        elif all(map(has_lids, tile.eyes)) and rng.random() < shares.dark_glasses:
            paint_frames(tile, rng, rng.uniform(0.2, 0.6) if rng.random() < 0.25 else rng.uniform(0.96, 1))
    for eye in tile.eyes:
        if eye.glasses and rng.random() < shares.glare:
            paint_glare(tile.pixels, eye, rng)
        elif eye.open is not None and not has_lids(eye) and rng.random() < shares.stray_glare:
            paint_glare(tile.pixels, eye, rng)
            eye.glasses = eye.glasses or None
        if has_lids(eye) and rng.random() < shares.hair:
            paint_hair(tile.pixels, eye, rng)
        if has_lids(eye) and rng.random() < shares.cover:
            paint_cover(tile, eye, rng)


def _crop_tightly(tile: Tile, box_width: float, rng: np.random.Generator) -> None:
    """Hide the surroundings, as a close-up does. Tiles with no eye get it too, or the frame would give eyes away."""
    middle = np.divide(tile.inside.shape[::-1], 2)
    centre = min((boxes.centres(eye.box) for eye in tile.eyes), key=lambda c: np.abs(c - middle).sum(), default=middle)
    reach = box_width * rng.uniform([0.33, 0.25], [0.9, 0.7], (2, 2))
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


def _degrade(tile: Tile, box_width: float, shares: Augmentation, rng: np.random.Generator) -> None:
    """Blur, sensor noise, JPEG, and the softness of a small eye whose crop is enlarged."""
    pixels, size = tile.pixels, tile.pixels.shape[1::-1]
    least = 9 if all(map(has_lids, tile.eyes)) else 20  # pictures without lid labels tend to be blurred already
    shrink = min(1, rng.uniform(least, 50) / box_width) if rng.random() < shares.low_resolution else 1.0
    resolution = box_width * shrink
    if shrink < 1:
        pixels = cv2.resize(pixels, [max(4, round(side * shrink)) for side in size], interpolation=cv2.INTER_AREA)
    if rng.random() < shares.defocus:
        across, down = rng.uniform(0.2, 0.3 + 0.025 * resolution, 2)
        pixels = cv2.GaussianBlur(pixels, (0, 0), across, sigmaY=down)
    if rng.random() < shares.motion_blur:
        smear = math.exp(rng.uniform(math.log(0.06), math.log(0.7)))  # of the eye's width
        sideways = rng.random() < 0.7
        steps = min(smear * resolution * (1 if sideways else 0.5), 0.7 * min(size))
        pixels = cv2.blur(pixels, (int(steps) | 1, 1) if sideways else (1, int(steps) | 1))
        resolution = min(resolution, 3.5 / smear)
    if rng.random() < shares.noise:
        top, left = rng.integers(_NOISE_SIDE - np.array(pixels.shape[:2]))
        noise = _noise()[top : top + pixels.shape[0], left : left + pixels.shape[1]]
        strength = abs(rng.normal(0, 0.2 if rng.random() < 0.1 else 0.04)) * float(pixels[::4, ::4].std())
        pixels = cv2.scaleAdd(noise if pixels.ndim == 2 else cv2.cvtColor(noise, cv2.COLOR_GRAY2RGB), strength, pixels)
    if rng.random() < shares.jpeg:
        levels = cv2.convertScaleAbs(pixels, alpha=255 / max(255, float(pixels.max())))
        encoded = cv2.imencode(".jpg", levels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(35, 95))])[1]
        pixels = cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED).astype(np.float32)
    tile.pixels = cv2.resize(pixels, size) if shrink < 1 else pixels
    for eye in tile.eyes:
        eye.resolution = min(eye.resolution, resolution * boxes.sizes(eye.box)[0] / box_width)


@cache
def _noise() -> np.ndarray:
    """Drawing fresh noise would take longer than the rest of a tile."""
    return np.random.default_rng(0).standard_normal((_NOISE_SIDE, _NOISE_SIDE), np.float32)
