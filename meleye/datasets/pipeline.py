"""Eye batches as a `tf.data.Dataset`, for `model.fit`."""

import math
from collections.abc import Sequence

import numpy as np
import tensorflow as tf

from meleye.core.grid import FRAME_SIZE, Target
from meleye.core.labels import LabelledImage
from meleye.datasets.sampler import Decoy, EyeSampler
from meleye.datasets.seeded import Batch, seeded_batches

# Of every five batches, these hold whole frames. Small crops teach landmarks for a ninth of the arithmetic.
_FRAME_STEPS = (1, 3)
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
        batch_size: zoomed 128×96 crops in a batch. A batch of 384×288 frames holds an eighth as many.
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
        if zoomed and step % 5 not in _FRAME_STEPS:
            samples = [sampler.zoomed(rng) for _ in range(batch_size)]
        else:
            samples = [sampler.frame(rng, frame_size) for _ in range(math.ceil(batch_size / _CROPS_PER_FRAME))]
        inputs, targets = zip(*samples, strict=True)
        return np.stack(inputs), np.stack(targets)

    signature = (tf.TensorSpec((None, None, None, 3)), tf.TensorSpec((None, None, Target.COLUMNS)))
    return seeded_batches(batch, signature, length, seed, first_step)
