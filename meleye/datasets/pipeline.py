"""Eye batches as a `tf.data.Dataset`, for `model.fit`."""

import math
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from meleye.core.grid import FRAME_SIZE, SMALL_ZOOM_SIZE, ZOOM_SIZE, Target
from meleye.core.labels import LabelledImage
from meleye.datasets.sampler import Decoy, EyeSampler
from meleye.datasets.seeded import Batch, seeded_batches

SIGNATURE = (tf.TensorSpec((None, None, None, 3)), tf.TensorSpec((None, None, Target.COLUMNS)))
# The size of each batch's crops in turn, or None for whole frames. A crop teaches landmarks for a ninth of the work.
_TURNS = (ZOOM_SIZE, None, ZOOM_SIZE, None, ZOOM_SIZE, SMALL_ZOOM_SIZE)
_CROPS_PER_FRAME = 8
_FEWEST_STEPS = 20


def eye_pipeline(
    images: Sequence[LabelledImage],
    batch_size: int = 32,
    steps: int | None = None,
    seed: int = 0,
    first_step: int = 0,
    zoomed: bool = True,
    weights: Sequence[float] | None = None,
    decoys: Sequence[Decoy] = (),
    frame_size: tuple[int, int] = FRAME_SIZE,
) -> tf.data.Dataset:
    """Augmented (inputs, targets) batches for MEL-YOLO. Pictures are read as they are needed.

    Args:
        batch_size: zoomed crops in a batch. A batch of 384×288 frames holds an eighth as many.
        steps: batches in an epoch; by default enough to show each picture about once, and at least 20.
        seed, first_step: a batch depends only on the seed and its number, so a run can resume. Each epoch goes on
            from the last.
        zoomed: mix zoomed crops with frames. `False` gives frames only.
        weights: how often to draw each picture.
        decoys: pictures with the box of a false alarm, to train against.
        frame_size: width and height of the frames, as multiples of 32.
    """
    sampler = EyeSampler(images, weights, decoys)
    length = steps or max(_FEWEST_STEPS, math.ceil(len(images) / batch_size))

    def batch(step: int, rng: np.random.Generator) -> Batch:
        if zoomed and (size := _TURNS[step % len(_TURNS)]):
            samples = [sampler.zoomed(rng, size) for _ in range(batch_size)]
        else:
            samples = [sampler.frame(rng, frame_size) for _ in range(math.ceil(batch_size / _CROPS_PER_FRAME))]
        inputs, targets = zip(*samples, strict=True)
        return np.stack(inputs), np.stack(targets)

    return seeded_batches(batch, SIGNATURE, length, seed, first_step)
