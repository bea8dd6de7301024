"""Batches of eyes and of faces as a `tf.data.Dataset`, for `model.fit`."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
import tensorflow as tf

from meleye.core import finder
from meleye.core.anchors import Target as FaceTarget
from meleye.core.grid import FRAME_SIZE, Target
from meleye.core.labels import LabelledImage
from meleye.pipelines.augment import Augmentation
from meleye.pipelines.eyes import Batch, finder_batch, mel_yolo_batch, paper_batch
from meleye.pipelines.face_mosaic import FaceMosaics
from meleye.pipelines.sampler import EyeSampler, HardNegative

_SIGNATURE = (tf.TensorSpec((None, None, None, 3)), tf.TensorSpec((None, None, Target.COLUMNS)))
_FINDER_SIGNATURE = (_SIGNATURE[0], tf.TensorSpec((None, None, len(finder.KINDS) * finder.Target.COLUMNS)))
_FEWEST_STEPS = 20
_PICTURES_PER_MOSAIC = 6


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
        decoys: hard negatives, as pictures with the box of a false detection.
        frame_size: width and height of the frames, as multiples of 32.
        augmentation: how often each change is made, such as `Augmentation(hair=0, frames=0)`.
    """
    sampler = EyeSampler(images, weights, decoys, augmentation)
    batch = partial(mel_yolo_batch, sampler, batch_size, crops=zoomed, frame_size=frame_size)
    return _seeded_batches(batch, _SIGNATURE, steps or _epoch(images, batch_size), seed, first_step)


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
    return _seeded_batches(batch, _FINDER_SIGNATURE, steps or _epoch(images, batch_size), seed, first_step)


def paper_pipeline(
    images: Sequence[LabelledImage], batch_size: int, steps: int, seed: int = 0, first_step: int = 0
) -> tf.data.Dataset:
    """As `eye_pipeline`, but each input is one picture in 384×288, with no zoomed crops, mosaics or repainting."""
    return _seeded_batches(partial(paper_batch, images, batch_size), _SIGNATURE, steps, seed, first_step)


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
    length = steps or _epoch(images, batch_size * _PICTURES_PER_MOSAIC)

    def batch(step: int, rng: np.random.Generator) -> Batch:
        inputs, labels = zip(*(mosaics.draw(rng) for _ in range(batch_size)), strict=True)
        longest = max(1, *map(len, labels))
        return np.stack(inputs), np.stack([np.pad(rows, ((0, longest - len(rows)), (0, 0))) for rows in labels])

    signature = (tf.TensorSpec((batch_size, size, size, 3)), tf.TensorSpec((batch_size, None, FaceTarget.COLUMNS)))
    return _seeded_batches(batch, signature, length, seed, first_step)


def _epoch(images: Sequence[LabelledImage], batch_size: int) -> int:
    return max(_FEWEST_STEPS, math.ceil(len(images) / batch_size))


def _seeded_batches(
    make: Callable[[int, np.random.Generator], Batch], signature: tuple, length: int, seed: int, first_step: int
) -> tf.data.Dataset:
    """`length` batches an epoch, each `make(step, rng)`. The generator depends only on the seed and the step."""
    numbers = itertools.count(first_step)

    def epoch() -> Iterator[Batch]:
        for step in itertools.islice(numbers, length):
            yield make(step, np.random.default_rng([seed, step]))

    dataset = tf.data.Dataset.from_generator(epoch, output_signature=signature)
    return dataset.apply(tf.data.experimental.assert_cardinality(length)).prefetch(4)
