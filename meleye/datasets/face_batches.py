"""Face batches as a `tf.data.Dataset`, for `model.fit`."""

import math
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from meleye.core.anchors import Target
from meleye.core.labels import LabelledImage
from meleye.datasets.seeded import Batch, seeded_batches
from meleye.pipelines.face_mosaic import FaceMosaics

_PICTURES_PER_MOSAIC = 6
_FEWEST_STEPS = 20


def face_pipeline(
    images: Sequence[LabelledImage],
    batch_size: int = 6,
    steps: int | None = None,
    seed: int = 0,
    first_step: int = 0,
    size: int = 384,
    smallest_face: float = 20,
    weights: Sequence[float] | None = None,
) -> tf.data.Dataset:
    """Augmented (inputs, boxes) batches for any face model. Pictures are read as they are needed.

    Args:
        batch_size: mosaics in a batch. A mosaic holds crops of one, four or nine pictures.
        steps: batches in an epoch; by default enough to show each picture about once, and at least 20.
        seed, first_step: a batch depends only on the seed and its number, so a run can resume. Each epoch goes on
            from the last.
        size: a mosaic's side, a multiple of the model's coarsest stride.
        smallest_face: in the mosaic's pixels. Smaller faces are ignored.
        weights: how often to draw each picture.
    """
    mosaics = FaceMosaics(images, size, smallest_face, weights)
    length = steps or max(_FEWEST_STEPS, math.ceil(len(images) / batch_size / _PICTURES_PER_MOSAIC))

    def batch(step: int, rng: np.random.Generator) -> Batch:
        inputs, labels = zip(*(mosaics.draw(rng) for _ in range(batch_size)), strict=True)
        longest = max(1, *map(len, labels))
        return np.stack(inputs), np.stack([np.pad(rows, ((0, longest - len(rows)), (0, 0))) for rows in labels])

    signature = (tf.TensorSpec((batch_size, size, size, 3)), tf.TensorSpec((batch_size, None, Target.COLUMNS)))
    return seeded_batches(batch, signature, length, seed, first_step)
