"""`model.fit` that can be killed at any moment and started again."""

import math
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import keras


def save_weights_whole(model: keras.Model, path: Path) -> None:
    """Save weights and optimiser state so that `path` is never half written."""
    partial = path.with_name(f"partial.{path.name}")
    model.save_weights(partial)
    os.replace(partial, path)


def fit_resumably(
    model: keras.Model,
    batches_from: Callable[[int], Any],
    steps: int,
    steps_per_epoch: int,
    folder: Path,
    callbacks: Sequence[keras.callbacks.Callback] = (),
) -> None:
    """Train a compiled model for `steps`, with a checkpoint and a row of `log.csv` in `folder` after each epoch.

    `batches_from(step)` gives a dataset of `steps_per_epoch` batches an epoch, which starts at that step.
    """
    folder.mkdir(parents=True, exist_ok=True)
    checkpoint = folder / "checkpoint.weights.h5"
    model.optimizer.build(model.trainable_variables)
    if checkpoint.exists():
        model.load_weights(checkpoint)
    done = int(model.optimizer.iterations)
    if done >= steps:
        return
    save = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: save_weights_whole(model, checkpoint))
    model.fit(
        batches_from(done),
        initial_epoch=done // steps_per_epoch,
        epochs=math.ceil(steps / steps_per_epoch),
        callbacks=[*callbacks, keras.callbacks.CSVLogger(folder / "log.csv", append=True), save],
        shuffle=False,
        verbose=2,
    )
