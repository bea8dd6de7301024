"""Batches of eyes and of faces as a `tf.data.Dataset`, for `model.fit`."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import keras
import tensorflow as tf

from meleye.core import finder
from meleye.core.anchors import Target as FaceTarget
from meleye.core.attributes import Attributes, checked, column_count
from meleye.core.errors import InputError
from meleye.core.grid import FRAME_SIZE, Target
from meleye.core.labels import LabelledImage
from meleye.datasets.records import from_records
from meleye.pipelines.augment import Augmentation
from meleye.pipelines.checks import check_labels
from meleye.pipelines.eyes import Batch, finder_batch, mel_yolo_batch, paper_batch, plain_batch, seeded_batch
from meleye.pipelines.face_mosaic import FaceMosaics
from meleye.pipelines.sampler import EyeSampler, HardNegative
from meleye.pipelines.targets import eye_targets, finder_targets
from meleye.pipelines.workers import check_workers, in_order, spare_cores

Pictures = Iterable[LabelledImage] | Iterable[Mapping[str, Any]]  # the second as `from_records` takes them

_FINDER_COLUMNS = len(finder.KINDS) * finder.Target.COLUMNS
_MOST_WORKERS = 16  # by default
_FEWEST_STEPS = 20
_PICTURES_PER_MOSAIC = 6


def eye_pipeline(
    images: Pictures,
    batch_size: int = 32,
    steps: int | None = None,
    seed: int = 0,
    first_step: int = 0,
    zoomed: bool = True,
    weights: Sequence[float] | None = None,
    decoys: Sequence[HardNegative] = (),
    frame_size: tuple[int, int] = FRAME_SIZE,
    augmentation: Augmentation | None = None,
    training: bool = True,
    attributes: Attributes | None = None,
    workers: int | None = None,
) -> tf.data.Dataset:
    """Augmented (inputs, targets) batches for MEL-YOLO. Pictures are read as they are needed.

    Args:
        images: labelled pictures, or records as `from_records` takes them, such as a `tf.data.Dataset`.
        batch_size: zoomed crops in a batch. A batch of 384×288 frames holds an eighth as many.
        steps: batches in an epoch; by default enough to show each picture about once, and at least 20.
        seed, first_step: a batch depends only on the seed and its number, so a run can resume. Each epoch goes on
            from the last.
        zoomed: mix zoomed crops with frames. `False` gives frames only.
        weights: how often to draw each picture.
        decoys: hard negatives, as pictures with the box of a false detection.
        frame_size: width and height of the frames, as multiples of 32.
        augmentation: how often each change is made, such as `Augmentation(hair=0, frames=0)`.
        training: `False` is for validation: every picture once, whole and unaugmented, `batch_size` frames a batch.
        attributes: as given to `build_mel_yolo`.
        workers: how many make the batches, which are the same for any number. By default the spare cores beside a
            GPU, and otherwise one.
    """
    attributes = checked(attributes)
    images, columns = _labelled(images, batch_size, attributes), Target.COLUMNS + column_count(attributes)
    if not training:
        targets = partial(eye_targets, attributes=attributes)
        return _once(partial(plain_batch, size=frame_size, targets=targets), images, batch_size, columns)
    sampler = EyeSampler(images, weights, decoys, augmentation)
    batch = partial(mel_yolo_batch, sampler, batch_size, crops=zoomed, frame_size=frame_size, attributes=attributes)
    return _seeded(batch, columns, steps or _epoch(images, batch_size), seed, first_step, workers)


def finder_pipeline(
    images: Pictures,
    batch_size: int = 32,
    steps: int | None = None,
    seed: int = 0,
    first_step: int = 0,
    weights: Sequence[float] | None = None,
    augmentation: Augmentation | None = None,
    training: bool = True,
    workers: int | None = None,
) -> tf.data.Dataset:
    """As `eye_pipeline`, for `eye_finder`: frames and small whole pictures, half of them at any roll."""
    images = _labelled(images, batch_size)
    if not training:
        return _once(partial(plain_batch, size=FRAME_SIZE, targets=finder_targets), images, batch_size, _FINDER_COLUMNS)
    batch = partial(finder_batch, EyeSampler(images, weights, (), augmentation), batch_size)
    return _seeded(batch, _FINDER_COLUMNS, steps or _epoch(images, batch_size), seed, first_step, workers)


def paper_pipeline(
    images: Sequence[LabelledImage],
    batch_size: int,
    steps: int,
    seed: int = 0,
    first_step: int = 0,
    workers: int | None = None,
) -> tf.data.Dataset:
    """As `eye_pipeline`, but each input is one picture in 384×288, with no zoomed crops, mosaics or repainting."""
    return _seeded(partial(paper_batch, images, batch_size), Target.COLUMNS, steps, seed, first_step, workers)


def face_pipeline(
    images: Pictures,
    batch_size: int = 6,
    steps: int | None = None,
    seed: int = 0,
    first_step: int = 0,
    size: int = 384,
    smallest_face: float = 20,
    weights: Sequence[float] | None = None,
    training: bool = True,
    workers: int | None = None,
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
        training: `False` is for validation: every picture once, whole and unaugmented, in place of a mosaic.
        workers: as in `eye_pipeline`.
    """
    images = _labelled(images, batch_size)
    mosaics = FaceMosaics(images, size, smallest_face, weights)
    if not training:
        return _once(mosaics.plain_batch, images, batch_size, FaceTarget.COLUMNS)
    length = steps or _epoch(images, batch_size * _PICTURES_PER_MOSAIC)
    return _seeded(partial(mosaics.batch, batch_size), FaceTarget.COLUMNS, length, seed, first_step, workers, size)


def default_workers() -> int:
    """The spare cores beside a GPU. On a CPU, training needs them more."""
    on_gpu = tf.config.list_physical_devices("GPU") or "cpu" not in _device_of_backend()
    return min(_MOST_WORKERS, spare_cores()) if on_gpu else 1


def _device_of_backend() -> str:
    if keras.backend.backend() == "tensorflow":
        return "cpu"
    probe = keras.ops.zeros(())
    return str(getattr(probe.device, "platform", probe.device))


def _labelled(images: Pictures, batch_size: int, attributes: Attributes | None = None) -> list[LabelledImage]:
    if batch_size < 1:
        raise InputError(f"batch_size is {batch_size}. Give a number above 0.")
    given: Any = images if isinstance(images, tf.data.Dataset) else list(images)
    if isinstance(given, tf.data.Dataset) or (given and isinstance(given[0], Mapping)):
        given = from_records(given)
    check_labels(given, attributes or {})
    return given


def _epoch(images: Sequence[LabelledImage], batch_size: int) -> int:
    return max(_FEWEST_STEPS, math.ceil(len(images) / batch_size))


def _once(make: Callable, images: Sequence[LabelledImage], batch_size: int, columns: int) -> tf.data.Dataset:
    parts = [images[start : start + batch_size] for start in range(0, len(images), batch_size)]
    return _dataset(lambda: map(make, parts), columns, len(parts))


def _seeded(
    make: Callable, columns: int, length: int, seed: int, first_step: int, workers: int | None, side: int | None = None
) -> tf.data.Dataset:
    """`length` batches an epoch, each `make(step, rng)`."""
    check_workers(workers)
    return _dataset(_Epochs(partial(seeded_batch, make, seed), length, first_step, workers), columns, length, side)


class _Epochs:
    """Each call gives an epoch's batches, from where the last one stopped. The workers start with the first."""

    def __init__(self, make: Callable[[int], Batch], length: int, step: int, workers: int | None) -> None:
        self._make, self._length, self._step, self._workers = make, length, step, workers or default_workers()
        self._batches: Iterator[Batch] | None = None
        self._lock = threading.Lock()

    def __call__(self) -> Iterator[Batch]:
        return (self._next() for _ in range(self._length))

    def _next(self) -> Batch:
        with self._lock:
            # After an error there are no workers, and the next call starts new ones.
            batches, self._batches = self._batches or in_order(self._make, self._step, self._workers), None
            batch = next(batches)
            self._batches, self._step = batches, self._step + 1
            return batch


def _dataset(
    epoch: Callable[[], Iterator[Batch]], columns: int, length: int, side: int | None = None
) -> tf.data.Dataset:
    signature = tf.TensorSpec((None, side, side, 3)), tf.TensorSpec((None, None, columns))
    dataset = tf.data.Dataset.from_generator(epoch, output_signature=signature)
    # A prefetching thread of tf.data that is inside Python when the program fails can keep it from ever exiting.
    options = tf.data.Options()
    options.experimental_optimization.inject_prefetch = False
    # There is nothing to tune, and the end of an epoch can wait up to a minute for the tuner's thread to wake.
    options.autotune.enabled = False
    return dataset.apply(tf.data.experimental.assert_cardinality(length)).with_options(options)
