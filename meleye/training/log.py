"""A run's `log.csv`, and its curves."""

import csv
import math
from pathlib import Path
from typing import Any

import keras
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from meleye.io.files import writing

Row = dict[str, float]
_COLUMNS = 4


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
