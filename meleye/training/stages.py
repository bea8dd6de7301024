"""The one trainer: it takes a model through stages, can be killed at any moment, and runs on any Keras backend."""

import csv
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import keras

from meleye import models
from meleye.io.files import writing
from meleye.layers.conv import FreezeStatistics, freeze_normalisation
from meleye.losses.optimiser import ScheduledAdam
from meleye.losses.terms import SumOfTerms
from meleye.training.settings import Stage

LOG = "log.csv"
CHECKPOINT = "checkpoint.weights.h5"
RESULT = "result.weights.h5"

Row = dict[str, float]
# From a step's number to the batches from there on: an endless iterator, or a dataset that is an epoch long.
BatchSource = Callable[[int], Any]


def train_stages(
    name: str,
    stages: Sequence[Stage],
    batches: Callable[[Stage, int], BatchSource],
    out: Path,
    seed: int = 0,
    start: tuple[str, str | Path] | None = None,
) -> Path:
    """Train the zoo's model `name`, and give the path of the finished weights.

    It starts from random ones, but for the layers that it shares with `start`: a model's name, and its weights.

    Each stage has a folder in `out` and the next seed, and learns from `batches(stage, seed)`. One whose result is
    there already is passed over.
    """
    weights = None
    for stage_seed, stage in enumerate(stages, seed):
        folder = out / stage.name
        if not (folder / RESULT).exists():
            keras.utils.set_random_seed(stage_seed)
            model = models.build(name, weights=weights)
            if start and not weights:
                known = {layer.name: layer for layer in models.build(start[0], weights=start[1]).layers}
                for layer in model.layers:
                    if layer.name in known:
                        layer.set_weights(known[layer.name].get_weights())
            train_stage(model, stage, models.entry(name).loss(), batches(stage, stage_seed), folder)
            save_without_optimiser(model, folder / RESULT)
            (folder / CHECKPOINT).unlink()
        weights = folder / RESULT
    return out / stages[-1].name / RESULT


def fit_remaining(
    model: keras.Model,
    stage: Stage,
    batches_from: BatchSource,
    callbacks: list[keras.callbacks.Callback],
    verbose: int = 2,
) -> None:
    """The epochs of `stage` that the model's optimiser has not yet taken."""
    done = int(model.optimizer.iterations.numpy())
    if done < stage.steps:
        batches = batches_from(done)
        model.fit(
            batches,
            initial_epoch=done // stage.steps_per_epoch,
            epochs=stage.epochs,
            steps_per_epoch=stage.steps_per_epoch if isinstance(batches, Iterator) else None,
            callbacks=callbacks,
            shuffle=False,
            verbose=verbose,
        )


def train_stage(
    model: keras.Model,
    stage: Stage,
    loss: SumOfTerms,
    batches_from: BatchSource,
    folder: Path | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    fit: Callable[..., None] = fit_remaining,
) -> None:
    """Compile `model` and train it through `stage`.

    Args:
        folder: gets a checkpoint and a row of `log.csv` after each epoch. A stopped stage goes on from there.
        fit: in place of `fit_remaining`, such as for several machines.
    """
    callbacks = list(callbacks)
    if stage.frozen_statistics == 1:
        freeze_normalisation(model)
    elif stage.frozen_statistics:
        callbacks.insert(0, FreezeStatistics(math.ceil((1 - stage.frozen_statistics) * stage.epochs)))

    backend = keras.backend.backend()
    with model.distribute_strategy.scope() if backend == "tensorflow" else nullcontext():
        optimizer = cosine_adam(
            stage.steps, *stage.learning_rates, stage.warmup_steps, stage.weight_decay, stage.plain_adam
        )
        model.compile(optimizer, loss, metrics=loss.metrics(), jit_compile=backend == "jax")
        optimizer.build(model.trainable_variables)

    if folder is not None:
        checkpoint = folder / CHECKPOINT
        if checkpoint.exists():
            model.load_weights(checkpoint)
        # The checkpoint comes last: an epoch counts as done only once all that it writes is written.
        save = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: _save_weights(model, checkpoint))
        callbacks += [EpochLog(folder / LOG), save]
    fit(model, stage, batches_from, callbacks)


class EpochLog(keras.callbacks.Callback):
    """A CSV row for each epoch, counted from 1. An epoch that is run again after a kill replaces its row."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        rows = [*(row for row in read_log(self.path) if row["epoch"] <= epoch), {"epoch": epoch + 1, **logs}]
        with writing(self.path) as partial, partial.open("w", newline="") as file:
            table = csv.DictWriter(file, list(dict.fromkeys(name for row in rows for name in row)))
            table.writeheader()
            table.writerows({name: f"{value:.6g}" for name, value in row.items()} for row in rows)


def read_log(path: Path) -> list[Row]:
    """The rows so far, without their empty cells."""
    lines = path.read_text().splitlines() if path.exists() else []
    return [{name: float(cell) for name, cell in row.items() if cell} for row in csv.DictReader(lines)]


def save_without_optimiser(model: keras.Model, path: Path) -> None:
    """A weights file to ship. The optimiser's state would triple its size."""
    _save_weights(keras.Model(model.input, model.output), path)  # `clone_model` would compile its copy too


def _save_weights(model: keras.Model, path: Path) -> None:
    with writing(path) as partial:
        model.save_weights(partial)


def cosine_adam(
    steps: int,
    learning_rate: float = 1e-3,
    final_learning_rate: float = 1e-6,
    warmup_steps: int | None = None,
    weight_decay: float = 0.02,
    plain: bool = False,
) -> keras.optimizers.Optimizer:
    """Adam whose rate climbs to `learning_rate`, then falls along a cosine to `final_learning_rate` at `steps`.

    The warm-up is a tenth of the steps, and at most 200, unless given. Weight decay is decoupled and touches kernels
    only. Unless it is `plain`, `beta_2` is 0.99 and gradients are clipped to a norm of 10, which high rates need. The
    MEL-YOLO paper's optimiser is `cosine_adam(steps, 1e-4, warmup_steps=0, weight_decay=0, plain=True)`.
    """
    warmup = min(200, steps // 10) if warmup_steps is None else warmup_steps
    schedule = keras.optimizers.schedules.CosineDecay(
        initial_learning_rate=learning_rate / (warmup + 1),
        decay_steps=max(1, steps - warmup),
        alpha=final_learning_rate / learning_rate,
        warmup_target=learning_rate if warmup else None,
        warmup_steps=warmup,
    )
    guards = {} if plain else {"beta_2": 0.99, "global_clipnorm": 10.0}
    return ScheduledAdam(schedule, weight_decay=weight_decay or None, **guards)
