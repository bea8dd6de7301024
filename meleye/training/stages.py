"""Training a model through a table of stages, on any of Keras's backends."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import keras
import numpy as np

from meleye import models
from meleye.io.files import writing
from meleye.layers import freeze_normalisation
from meleye.pipelines.augment import Augmentation
from meleye.pipelines.eyes import Batch
from meleye.pipelines.workers import in_workers
from meleye.training.schedule import cosine_adam

_BLOCK = 60  # batches that are gone through before they are shown again
_STEPS_PER_EPOCH = 3000


@dataclass(frozen=True)
class Stage:
    """One stretch of training, with a cosine of its own."""

    name: str
    steps: int
    learning_rates: tuple[float, float]  # at the peak, and at the end
    shares: Mapping[str, float]  # how often each set of pictures is drawn
    frozen_statistics: bool = False
    hard_negatives: bool = False  # the false proposals of the finder as it stood before this stage
    augmentation: Augmentation = field(default_factory=Augmentation)
    batch_size: int = 128
    repeats: int = 4  # how often each batch is shown: on a GPU, making one takes far longer than a step
    weight_decay: float = 0.04


def train_stage(model: keras.Model, stage: Stage, make: Callable[[int], Batch], folder: Path, workers: int = 1) -> Path:
    """Train a zoo `model` on the batches `make(0)`, `make(1)` and so on, and give the path of the finished weights.

    `folder` gets those and `log.csv`. A stage that was stopped goes on from its last epoch.
    """
    result, checkpoint = folder / "result.weights.h5", folder / "checkpoint.weights.h5"
    if stage.frozen_statistics:
        freeze_normalisation(model)
    optimizer = cosine_adam(stage.steps, *stage.learning_rates, weight_decay=stage.weight_decay)
    model.compile(optimizer, models.entry(model.name).loss(), jit_compile=keras.backend.backend() == "jax")
    optimizer.build(model.trainable_variables)
    if checkpoint.exists():
        model.load_weights(checkpoint)
    folder.mkdir(parents=True, exist_ok=True)
    epoch, done = min(_STEPS_PER_EPOCH, stage.steps), int(optimizer.iterations)
    save = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: save_weights(model, checkpoint))
    model.fit(
        _batches(make, done, stage, workers),
        initial_epoch=done // epoch,
        epochs=stage.steps // epoch,
        steps_per_epoch=epoch,
        callbacks=[keras.callbacks.CSVLogger(folder / "log.csv", append=True), save],
        shuffle=False,
        verbose=2,
    )
    save_without_optimiser(model, result)
    checkpoint.unlink()
    return result


def save_weights(model: keras.Model, path: Path) -> None:
    with writing(path) as partial:
        model.save_weights(partial)


def save_without_optimiser(model: keras.Model, path: Path) -> None:
    """A weights file to ship. The optimiser's state would triple its size."""
    save_weights(keras.Model(model.input, model.output), path)  # `clone_model` would compile its copy too


def _batches(make: Callable[[int], Batch], first_step: int, stage: Stage, workers: int) -> Iterator[tuple[Any, ...]]:
    """The batch of each step from `first_step` on."""
    blocks_done, steps_done = divmod(first_step, _BLOCK * stage.repeats)
    # JAX keeps a block on the device. TensorFlow reads a generator through NumPy in any case.
    place = keras.ops.convert_to_tensor if keras.backend.backend() == "jax" else np.asarray
    fresh = in_workers(make, itertools.count(blocks_done * _BLOCK), workers, _BLOCK, place)
    repeated = (itertools.tee(itertools.islice(fresh, _BLOCK), stage.repeats) for _ in itertools.count())
    yield from itertools.islice(
        itertools.chain.from_iterable(itertools.chain.from_iterable(repeated)), steps_done, None
    )
