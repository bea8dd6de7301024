"""Eye batches as a `tf.data.Dataset`, for `model.fit`."""

import math
from collections.abc import Sequence
from functools import partial

import tensorflow as tf

from meleye.core import finder
from meleye.core.grid import FRAME_SIZE, Target
from meleye.core.labels import LabelledImage
from meleye.datasets.seeded import seeded_batches
from meleye.pipelines.augment import Augmentation
from meleye.pipelines.eyes import finder_batch, mel_yolo_batch
from meleye.pipelines.sampler import EyeSampler, HardNegative

SIGNATURE = (tf.TensorSpec((None, None, None, 3)), tf.TensorSpec((None, None, Target.COLUMNS)))
_FINDER_SIGNATURE = (SIGNATURE[0], tf.TensorSpec((None, None, len(finder.KINDS) * finder.Target.COLUMNS)))
_FEWEST_STEPS = 20


def eye_pipeline(
    images: Sequence[LabelledImage],
    batch_size: int = 32,
    steps: int | None = None,
    seed: int = 0,
    first_step: int = 0,
    zoomed: bool = True,
    weights: Sequence[float] | None = None,
    decoys: Sequence[HardNegative] = (),
    frame_size: tuple[int, int] = FRAME_SIZE,
    augmentation: Augmentation | None = None,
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
        augmentation: how often each change is made, such as `Augmentation(hair=0, frames=0)`.
    """
    sampler = EyeSampler(images, weights, decoys, augmentation)
    batch = partial(mel_yolo_batch, sampler, batch_size, crops=zoomed, frame_size=frame_size)
    return seeded_batches(batch, SIGNATURE, steps or _epoch(images, batch_size), seed, first_step)


def finder_pipeline(
    images: Sequence[LabelledImage],
    batch_size: int = 32,
    steps: int | None = None,
    seed: int = 0,
    first_step: int = 0,
    weights: Sequence[float] | None = None,
    augmentation: Augmentation | None = None,
) -> tf.data.Dataset:
    """As `eye_pipeline`, for `eye_finder`: frames and small whole pictures, half of them at any roll."""
    batch = partial(finder_batch, EyeSampler(images, weights, (), augmentation), batch_size)
    return seeded_batches(batch, _FINDER_SIGNATURE, steps or _epoch(images, batch_size), seed, first_step)


def _epoch(images: Sequence[LabelledImage], batch_size: int) -> int:
    return max(_FEWEST_STEPS, math.ceil(len(images) / batch_size))
