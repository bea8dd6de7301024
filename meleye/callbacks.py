"""Keras callbacks for training a detector: its scores in `logs`, pictures of its predictions, and its last epochs."""

import os
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import keras
import numpy as np

from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.evaluation.plots import plot_sheet, save_figure
from meleye.io.labelled import pixels_of
from meleye.layers.conv import FreezeStatistics
from meleye.runtime.live import LiveNetwork
from meleye.tasks import task_for

__all__ = ["DetectionMetrics", "FreezeStatistics", "Previews"]


class DetectionMetrics(keras.callbacks.Callback):
    """After each epoch, adds the scores of `meleye evaluate` to the logs: `val_quality`, `val_found`, `val_error` …

    Put it before the callbacks that read them, and give those `mode="max"` or `"min"`. For eyes and for faces,
    `val_quality` is the one figure to choose a model by; higher is better. A finder is scored together with the
    shipped MEL-YOLO.

    Args:
        validation: labelled pictures that the model does not train on.
        refine: for eyes, `False` scores the paper's single pass.
    """

    def __init__(self, validation: Sequence[LabelledImage], refine: bool = True) -> None:
        super().__init__()
        self.validation = _checked(validation, "DetectionMetrics")
        self.refine = refine

    def on_train_begin(self, logs: Any = None) -> None:
        task = task_for(self.model)
        if not task.is_labelled_in(self.validation):
            raise InputError(f"The model finds {task.finds}, and DetectionMetrics has none labelled. Give it some.")

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        logs.update(self.measure(self.model))

    def measure(self, model: keras.Model) -> dict[str, float]:
        """The entries that an epoch adds to the logs, for `model` as it is now."""
        scores = task_for(model).scores(self.validation, _detect(model, self.validation, self.refine))
        return {f"val_{name}": score for name, score in scores.items()}


class Previews(keras.callbacks.Callback):
    """After each epoch, writes `folder/epoch_001.png` and so on: predictions and labels on a few pictures.

    Args:
        count: how many of the pictures to show, evenly spread over them.
        refine: for eyes, `False` shows the paper's single pass.
    """

    def __init__(
        self, images: Sequence[LabelledImage], folder: str | os.PathLike, count: int = 8, refine: bool = True
    ) -> None:
        super().__init__()
        images = _checked(images, "Previews")
        self.images = [images[n] for n in np.linspace(0, len(images) - 1, min(count, len(images)), dtype=int)]
        self.folder = Path(folder)
        self.refine = refine

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        panels = list(map(task_for(self.model).panel, self.images, _detect(self.model, self.images, self.refine)))
        save_figure(plot_sheet(panels), self.folder / f"epoch_{epoch + 1:03}.png")


_live = lru_cache(maxsize=1)(LiveNetwork)  # tracing takes seconds, so the callbacks of one `fit` share it


def _checked(images: Sequence[LabelledImage], callback: str) -> Sequence[LabelledImage]:
    if not (isinstance(images, Sequence) and len(images) and isinstance(images[0], LabelledImage)):
        given = "no pictures" if isinstance(images, list) and not images else f"a {type(images).__name__}"
        raise InputError(f"{callback} was given {given}. Give labelled pictures, as meleye.datasets.load returns them.")
    return images


def _detect(model: keras.Model, images: Sequence[LabelledImage], refine: bool) -> list:
    detector = task_for(model).detector(_live(model), refine)
    return [detector(pixels_of(image)) for image in images]
