"""`model.fit` that can be killed at any moment and started again."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import keras

from meleye.callbacks import FreezeStatistics
from meleye.training import distribution
from meleye.training.log import EpochLog
from meleye.training.stages import save_weights

LOG = "log.csv"
CHECKPOINT = "checkpoint.weights.h5"


def fit_resumably(
    model: keras.Model,
    batches_from: Callable[[int], Any],
    steps: int,
    steps_per_epoch: int,
    folder: Path,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    verbose: int = 2,
    live_epochs: int | None = None,
) -> None:
    """Train a compiled model for `steps`, with a checkpoint and a row of `log.csv` in `folder` after each epoch.

    `batches_from(step)` gives a dataset of `steps_per_epoch` batches an epoch, which starts at that step. Among
    several machines, each gives its own share of the batches, and only the chief calls `callbacks` or uses `folder`.
    After `live_epochs`, the normalisation's statistics are frozen.
    """
    strategy, checkpoint = model.distribute_strategy, folder / CHECKPOINT
    with strategy.scope():
        model.optimizer.build(model.trainable_variables)
    if distribution.is_chief(strategy):
        if checkpoint.exists():
            model.load_weights(checkpoint)
        # The checkpoint comes last: an epoch counts as done only once all that it writes is written.
        save = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: save_weights(model, checkpoint))
        callbacks = [*callbacks, EpochLog(folder / LOG), save]
    else:
        callbacks = []
    if live_epochs is not None:
        callbacks = [FreezeStatistics(live_epochs), *callbacks]
    if distribution.spans_machines(strategy):
        distribution.follow_chief(strategy, [*model.weights, *model.optimizer.variables])

    done = int(model.optimizer.iterations.numpy())
    if done >= steps:
        return
    batches, first, last = batches_from(done), done // steps_per_epoch, math.ceil(steps / steps_per_epoch)
    if distribution.spans_machines(strategy):
        distribution.fit_on_workers(model, batches, range(first, last), callbacks)
    else:
        model.fit(batches, initial_epoch=first, epochs=last, callbacks=callbacks, shuffle=False, verbose=verbose)
