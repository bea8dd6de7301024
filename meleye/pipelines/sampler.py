"""Choosing what the eye networks train on: which picture, which spot, how large, and which way up."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from meleye.core import boxes
from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.core.view import View
from meleye.io.labelled import pixels_of
from meleye.pipelines.augment import Augmentation, augment
from meleye.pipelines.tile import Tile, TrainingEye, box_width, cut_tile, for_training

# A picture, and the box of something in it that passes for an eye: x1 y1 x2 y2, and perhaps a roll in radians.
HardNegative = tuple[LabelledImage, np.ndarray]

_LOOK_AWAY_SHARE, _HARD_NEGATIVE_SHARE = 0.07, 0.13
_BACKGROUND_SHARE = 0.85  # of mosaics: portraits are tight, and real frames have a room around the face
_SMALLEST_EYE_ALONE = 16  # pixels; smaller eyes only ever come with a whole face
_SMALLEST_CLOSE_UP = 0.3  # of a frame's side. In a scene, a small blurred eye with no face would be any smudge.
_LARGEST_ENLARGEMENT = 2.0  # of a face in a frame


class Framing(NamedTuple):
    """How a tile is cut around an eye."""

    widths: tuple[float, float]  # the least and the greatest of the eye's box, in pixels
    jitter: float  # how far off centre it may lie, as a share of the tile's sides
    tilt: float  # the standard deviation of its roll, in radians
    turned_share: float  # of tiles in which it has any roll at all
    is_crop: bool = False  # a crop enlarges an eye however small it is


class EyeSampler:
    """Cuts augmented tiles from labelled pictures.

    Args:
        weights: how often to draw each picture, in any unit; equally by default.
        hard_negatives: false detections to train against.
    """

    def __init__(
        self,
        images: Sequence[LabelledImage],
        weights: Sequence[float] | None = None,
        hard_negatives: Sequence[HardNegative] = (),
        augmentation: Augmentation | None = None,
    ) -> None:
        if not len(images):
            raise InputError("There are no pictures to train on. Load some with meleye.datasets.load(path).")
        self.images = [for_training(image) for image in images]
        self.hard_negatives = [(for_training(image), box) for image, box in hard_negatives]
        self.augmentation = augmentation or Augmentation()
        self.scenes = [image for image in self.images if not image.eyes]
        odds = np.ones(len(images)) if weights is None else np.asarray(weights, float)
        shows_a_face = np.array([len(image.eyes) != 1 and image.framing != "strip" for image in images])
        is_strip = np.array([image.framing == "strip" for image in images])
        is_scene = np.array([image.framing == "scene" for image in images])
        # The smaller an eye is to be, the more of its surroundings the picture must have.
        self._any = np.cumsum(odds)
        self._faces = np.cumsum(odds * np.where(shows_a_face, 1, np.where(is_strip, 0.2, 0.003)))
        self._crowds = np.cumsum(odds * np.where(is_scene, 1, 0.002))

    def mosaic(self, size: tuple[int, int], count: int, framing: Framing, rng: np.random.Generator) -> Tile:
        """`count` × `count` tiles, often on a scene."""
        width, height = size[0] // count, size[1] // count
        tiles = [self.tile((width, height), framing, rng, count) for _ in range(count**2)]
        covered = sum(np.count_nonzero(tile.inside) for tile in tiles) / (size[0] * size[1])
        if self.scenes and covered < 0.9 and rng.random() < _BACKGROUND_SHARE:
            frame = self._cut(self.scenes[rng.integers(len(self.scenes))], None, 10, size, framing, rng)
            frame.pixels = np.ascontiguousarray(frame.pixels)
        else:
            frame = Tile(np.zeros((*size[::-1], 3), np.float32), np.ones(size[::-1], np.uint8), [], np.zeros((0, 4)))
        for (row, column), tile in zip(np.ndindex(count, count), tiles, strict=True):
            frame.paste(tile, column * width, row * height)
        return frame

    def tile(self, size: tuple[int, int], framing: Framing, rng: np.random.Generator, count: int = 1) -> Tile:
        """An augmented tile around an eye or something that looks like one, for a frame of `count` tiles across."""
        width = float(np.exp(rng.uniform(*np.log(framing.widths))))
        if self.hard_negatives and rng.random() < _HARD_NEGATIVE_SHARE:
            image, box = self.hard_negatives[int(rng.integers(len(self.hard_negatives)))]
            return self._cut(image, TrainingEye(box[:4], roll=float(box[4:].sum())), width, size, framing, rng)
        look_away, least = rng.random() < _LOOK_AWAY_SHARE, _SMALLEST_CLOSE_UP * count * min(size)
        odds = self._faces if look_away or width < least else self._any
        if width < _SMALLEST_EYE_ALONE and (count == 1 or rng.random() < 0.4) and min(size) * count > 100:
            odds = self._crowds
        image = self.images[int(np.searchsorted(odds, rng.random() * odds[-1]))]
        eyes = [eye for eye in image.eyes if isinstance(eye, TrainingEye) and eye.visible is not None]
        eye = eyes[rng.integers(len(eyes))] if eyes else None
        if look_away:
            eye = _beside_the_eyes(image, rng) if len(image.eyes) == 2 else None
        elif len(image.eyes) == 1:
            width = max(width, least)
        elif eye and image.framing == "scene" and not framing.is_crop:
            width = min(width, _LARGEST_ENLARGEMENT * box_width(eye))
        return self._cut(image, eye, width, size, framing, rng)

    def _cut(
        self,
        image: LabelledImage,
        eye: TrainingEye | None,
        width: float,
        size: tuple[int, int],
        framing: Framing,
        rng: np.random.Generator,
    ) -> Tile:
        """The tile in which `eye` is `width` wide; without an eye, anywhere in the picture."""
        picture = pixels_of(image)
        turned = rng.random() < framing.turned_share
        quarters = int(rng.integers(4)) if turned else 0
        size = size[::-1] if quarters % 2 else size
        roll = rng.uniform(-math.pi / 4, math.pi / 4) if turned else rng.normal(0, framing.tilt)
        if eye is None:
            centre = rng.uniform(0.3, 0.7, 2) * picture.shape[1::-1]
            least = 0.3 if framing.is_crop else max(size) / min(picture.shape[:2])
            scale = least * float(np.exp(rng.uniform(-0.25, 2.8 if framing.is_crop else 0.9)))
        else:
            centre, scale = np.clip(boxes.centres(eye.box), 0, picture.shape[1::-1]), width / box_width(eye)
            roll += eye.roll
        flip = 1 if rng.random() < 1 - self.augmentation.mirror else -1
        distortion = np.array([[flip, rng.normal(0, 0.04)], [0, np.exp(rng.normal(0, 0.07))]])
        linear = distortion @ View.centred(centre, scale, size, roll).linear
        place = size * (0.5 + rng.uniform(-framing.jitter, framing.jitter, 2) * (eye is not None))
        tile = cut_tile(image, picture, View(linear, place - linear @ centre, size))
        augment(tile, width, self.augmentation, rng)
        tile.drop_eyes_outside()
        if tile.pixels.ndim == 2:
            tile.pixels = cv2.cvtColor(tile.pixels, cv2.COLOR_GRAY2RGB)
        for _ in range(quarters):
            tile.turn()
        return tile


def _beside_the_eyes(image: LabelledImage, rng: np.random.Generator) -> TrainingEye:
    """A place on the brows, nose, mouth or chin, which pass for shut eyes unless they are trained against."""
    first, second = sorted((boxes.centres(eye.box) for eye in image.eyes), key=lambda centre: centre[0])
    x, y = second - first
    brow = [rng.choice([-0.55, 0.55]), rng.uniform(-0.5, -0.3)]
    place = brow if rng.random() < 0.2 else [rng.normal(0, 0.2), rng.uniform(0.5, 1.6)]
    centre = (first + second) / 2 + np.array(place) @ [[x, y], [-y, x]]
    return TrainingEye(boxes.around(centre, boxes.sizes(image.eyes[0].box) * rng.uniform(0.8, 2.2)))
