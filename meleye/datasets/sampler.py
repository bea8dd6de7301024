"""Choosing what the eye network trains on: which picture, which spot, how large."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from meleye.core import boxes, grid
from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.core.view import View, blank_outside
from meleye.datasets.augment import augment
from meleye.datasets.targets import eye_targets
from meleye.datasets.tile import Tile, cut_tile
from meleye.io.labelled import pixels_of

Decoy = tuple[LabelledImage, np.ndarray]  # a picture, and the (4,) box of something in it that passes for an eye

ZOOM_WIDTHS = (0.47, 0.8)  # box widths, as shares of a zoomed crop's
# The first pass sometimes has the size quite wrong, and the zoomed pass has to notice.
STRAY_ZOOM_WIDTHS, STRAY_ZOOM_SHARE = (0.3, 1.55), 0.12
# Tiles along each side of a frame, the box widths in them, and how often.
MOSAICS = ((1, (120, 400), 0.18), (1, (16, 120), 0.08), (2, (15, 190), 0.36), (3, (12, 60), 0.38))
LOOK_AWAY_SHARE, DECOY_SHARE, TURNED_SHARE = 0.05, 0.08, 0.08
_SMALLEST_LONE_EYE = 40  # pixels; smaller eyes only ever come with a face around them


class EyeSampler:
    """Makes augmented inputs and their targets from labelled pictures.

    Args:
        weights: how often to draw each picture, in any unit; equally by default.
        decoys: false alarms to train against.
    """

    def __init__(
        self, images: Sequence[LabelledImage], weights: Sequence[float] | None = None, decoys: Sequence[Decoy] = ()
    ) -> None:
        if not len(images):
            raise InputError("There are no pictures to train on. Load some with meleye.datasets.load(path).")
        self.images = images
        self.decoys = decoys
        self.scenes = [image for image in images if not image.eyes]
        odds = np.ones(len(images)) if weights is None else np.asarray(weights, float)
        self._cumulative = np.cumsum(odds)
        suits_small = [len(image.eyes) != 1 and image.framing != "strip" for image in images]
        self._cumulative_small = np.cumsum(odds * np.where(suits_small, 1, 0.1))

    def zoomed(self, rng: np.random.Generator, size: tuple[int, int] = grid.ZOOM_SIZE) -> tuple[np.ndarray, np.ndarray]:
        """A crop like the zoomed pass's, by default (96, 128, 3), and its (cells, 100) targets."""
        least, most = STRAY_ZOOM_WIDTHS if rng.random() < STRAY_ZOOM_SHARE else ZOOM_WIDTHS
        tile = self.tile(size, (least * size[0], most * size[0]), 0.11, rng)
        return tile.pixels, eye_targets(tile.eyes, tile.ignore, size)

    def frame(self, rng: np.random.Generator, size: tuple[int, int] = grid.FRAME_SIZE) -> tuple[np.ndarray, np.ndarray]:
        """A mosaic of 1, 4 or 9 tiles, by default (288, 384, 3), and its (cells, 100) targets."""
        count, widths, _ = MOSAICS[rng.choice(len(MOSAICS), p=[share for *_, share in MOSAICS])]
        width, height = size[0] // count, size[1] // count
        if self.scenes and rng.random() < 0.6:  # portraits are tight, and real frames have a room around the face
            scene = self._cut(self.scenes[rng.integers(len(self.scenes))], None, 30, size, 0.0, rng)
            pixels, ignore = scene.pixels, [scene.ignore]
        else:
            pixels, ignore = np.zeros((*size[::-1], 3), np.float32), []
        eyes = []
        for row, column in np.ndindex(count, count):
            tile = self.tile((width, height), widths, 0.25, rng)
            x, y = column * width, row * height
            place = pixels[y : y + height, x : x + width]
            place[:] = tile.pixels + blank_outside(place, 1 - tile.inside)
            shift = np.array([x, y, x, y])
            eyes += [replace(eye, box=eye.box + shift, landmarks=eye.landmarks + shift[:2]) for eye in tile.eyes]
            clipped = np.clip(tile.ignore, 0, [width, height, width, height])
            ignore.append(clipped[(boxes.sizes(clipped) > 0).all(1)] + shift)
        return pixels, eye_targets(eyes, np.vstack(ignore), size)

    def tile(self, size: tuple[int, int], widths: tuple[float, float], jitter: float, rng: np.random.Generator) -> Tile:
        """An augmented tile around an eye or a look-alike, at most `jitter` of its size off centre."""
        box_width = float(np.exp(rng.uniform(*np.log(widths))))
        if self.decoys and rng.random() < DECOY_SHARE:
            decoy, place = self.decoys[int(rng.integers(len(self.decoys)))]
            return self._cut(decoy, place, box_width, size, jitter, rng)
        look_away = rng.random() < LOOK_AWAY_SHARE
        cumulative = self._cumulative_small if look_away or box_width < 45 else self._cumulative
        image = self.images[int(np.searchsorted(cumulative, rng.random() * cumulative[-1]))]
        box = image.eyes[rng.integers(len(image.eyes))].box if image.eyes else None
        if look_away:
            box = _lower_face(image, rng) if len(image.eyes) == 2 else None
        elif len(image.eyes) == 1:
            box_width = max(box_width, _SMALLEST_LONE_EYE)
        elif rng.random() < TURNED_SHARE:
            # Sides and lids would come out wrong on a face that is not upright, so its eyes count as background.
            return self._cut(replace(image, eyes=[]), box, box_width, size, jitter, rng, rng.choice([1, 2, 2, 2, 3]))
        return self._cut(image, box, box_width, size, jitter, rng)

    def _cut(
        self,
        image: LabelledImage,
        box: np.ndarray | None,
        box_width: float,
        size: tuple[int, int],
        jitter: float,
        rng: np.random.Generator,
        quarter_turns: int | np.integer = 0,
    ) -> Tile:
        """The tile in which `box` is `box_width` wide; without a box, anywhere in the picture."""
        picture = pixels_of(image)
        if box is None or boxes.sizes(box)[0] <= 0:
            centre, scale = rng.uniform(0.25, 0.75, 2) * picture.shape[1::-1], float(np.exp(rng.uniform(-0.5, 1.1)))
        else:
            centre, scale = np.clip(boxes.centres(box), 0, picture.shape[1::-1]), box_width / boxes.sizes(box)[0]
        roll = rng.uniform(-0.6, 0.6) if rng.random() < 0.1 else rng.normal(0, 0.13)
        stretch = np.array([1 if rng.random() < 0.5 else -1, np.exp(rng.normal(0, 0.04))])
        linear = View.centred(centre, scale, size, roll + float(quarter_turns) * np.pi / 2).linear * stretch
        view = View(linear, size * (0.5 + rng.uniform(-jitter, jitter, 2)) - linear @ centre, size)
        tile = cut_tile(image, picture, view)
        augment(tile, box_width, rng)
        tile.drop_eyes_outside()
        if tile.pixels.ndim == 2:
            tile.pixels = cv2.cvtColor(tile.pixels, cv2.COLOR_GRAY2RGB)
        return tile


def _lower_face(image: LabelledImage, rng: np.random.Generator) -> np.ndarray:
    """A box on the nose, mouth or chin, which pass for shut eyes unless they are trained against."""
    first, second = sorted((boxes.centres(eye.box) for eye in image.eyes), key=lambda centre: centre[0])
    x, y = second - first
    centre = (first + second) / 2 + np.array([rng.normal(0, 0.15), rng.uniform(0.5, 1.6)]) @ [[x, y], [-y, x]]
    return boxes.around(centre, boxes.sizes(image.eyes[0].box) * rng.uniform(0.8, 2.2))
