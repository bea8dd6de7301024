"""What a run shows the person who waits for it: lines on standard error, and curves."""

import math
import sys
from typing import Any

import keras
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from tqdm import tqdm

from meleye.core.errors import InputError
from meleye.training.stages import Row

_SHOWN = ("loss", "val_quality", "val_found", "val_error", "val_centre", "val_pupil_size", "val_iris_size")
_COLUMNS = 4


def tell(message: str) -> None:
    tqdm.write(message, sys.stderr)


class Progress(keras.callbacks.Callback):
    """One bar over all the steps, where there is a terminal, and a line for each epoch."""

    def __init__(self, epochs: int, steps_per_epoch: int) -> None:
        super().__init__()
        self.epochs, self.steps_per_epoch = epochs, steps_per_epoch
        self.bar: tqdm | None = None

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        if self.bar is None:
            if epoch:
                tell(f"Resuming after epoch {epoch}.")
            total, done = self.epochs * self.steps_per_epoch, epoch * self.steps_per_epoch
            self.bar = tqdm(None, "training", total, False, unit=" steps", initial=done, smoothing=0.02, disable=None)

    def on_train_batch_end(self, batch: int, logs: Any = None) -> None:
        if self.bar is not None:
            self.bar.update()

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        figures = "  ".join(f"{name} {logs[name]:.2f}" for name in _SHOWN if name in logs)
        tell(f"epoch {epoch + 1}/{self.epochs}  {figures}")

    def on_train_end(self, logs: Any = None) -> None:
        if self.bar is not None:
            self.bar.close()


class StopIfDiverged(keras.callbacks.Callback):
    """Ends the run before weights that are not numbers get scored or saved."""

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if not math.isfinite(logs["loss"]):
            raise InputError(f"The loss became {logs['loss']} in epoch {epoch + 1}. Try a lower learning rate.")


def plot_log(rows: list[Row]) -> Figure:
    """A curve over the epochs for each column."""
    names = list(dict.fromkeys(name for row in reversed(rows) for name in row if name != "epoch"))
    height = math.ceil(len(names) / _COLUMNS)
    figure = Figure((2.8 * _COLUMNS, 1.9 * height))
    figure.subplots_adjust(0.05, 0.3 / height, 0.99, 1 - 0.2 / height, wspace=0.3, hspace=0.55)
    figure.supxlabel("epoch", fontsize=9)
    for place, name in enumerate(names, 1):
        axes = figure.add_subplot(height, _COLUMNS, place)
        epochs, values = zip(*((row["epoch"], row[name]) for row in rows if name in row), strict=True)
        axes.plot(epochs, values, ".-", color="C1" if name.startswith("val_") else "C0")
        axes.set_title(name, fontsize=10)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
        axes.tick_params(labelsize=8)
    return figure
