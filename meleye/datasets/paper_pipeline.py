"""The MEL-YOLO paper's batches: whole pictures, with its three augmentations."""

from collections.abc import Sequence

import cv2
import numpy as np
import tensorflow as tf

from meleye.core import grid
from meleye.core.labels import LabelledImage
from meleye.core.view import View, blank_outside, standardise
from meleye.datasets.pipeline import SIGNATURE
from meleye.datasets.seeded import Batch, seeded_batches
from meleye.io.labelled import pixels_of
from meleye.pipelines.targets import eye_targets
from meleye.pipelines.tile import cut_tile

_CHANCE = 0.5  # of each augmentation; the paper gives no ranges


def paper_pipeline(
    images: Sequence[LabelledImage], batch_size: int, steps: int, seed: int = 0, first_step: int = 0
) -> tf.data.Dataset:
    """As `eye_pipeline`, but each input is one picture in 384×288, with no zoomed crops, mosaics or repainting."""

    def batch(_: int, rng: np.random.Generator) -> Batch:
        drawn = rng.integers(len(images), size=batch_size)
        inputs, targets = zip(*(_sample(images[number], rng) for number in drawn), strict=True)
        return np.stack(inputs), np.stack(targets)

    return seeded_batches(batch, SIGNATURE, steps, seed, first_step)


def _sample(image: LabelledImage, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    picture = pixels_of(image)
    size = np.array(picture.shape[1::-1], float)
    centre, scale = size / 2, float((grid.FRAME_SIZE / size).min())
    if rng.random() < _CHANCE:  # crop
        kept = rng.uniform(0.7, 1)
        centre, scale = centre + size * (1 - kept) * rng.uniform(-0.5, 0.5, 2), scale / kept
    if rng.random() < _CHANCE:  # translation
        centre = centre + size * rng.uniform(-0.15, 0.15, 2)
    tile = cut_tile(image, picture, View.centred(centre, scale, grid.FRAME_SIZE))
    tile.drop_eyes_outside()
    if rng.random() < _CHANCE:  # contrast and brightness
        tile.pixels = cv2.addWeighted(tile.pixels, rng.uniform(0.6, 1.4), tile.pixels, 0, rng.uniform(-30, 30))
    pixels = blank_outside(standardise(tile.pixels, tile.inside), tile.inside)
    return pixels, eye_targets(tile.eyes, tile.ignore, grid.FRAME_SIZE)
