"""Every network by name, with the task that it serves and the loss that trains it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import keras

from meleye import weights as shipped
from meleye.core.errors import InputError
from meleye.losses import MelYoloLoss
from meleye.losses.terms import SumOfTerms
from meleye.models.mel_yolo import build_mel_yolo


@dataclass(frozen=True)
class Entry:
    """One network of the zoo."""

    name: str  # also the built model's `name`
    task: str  # "eyes" or "faces"
    about: str
    build: Callable[..., keras.Model]  # takes at least `input_shape` and `weights`
    loss: Callable[[], SumOfTerms]

    @property
    def pretrained(self) -> bool:
        """Whether `weights="pretrained"` has a file to load."""
        return (shipped.FOLDER / f"{self.name}.weights.h5").exists()


_ENTRIES = (
    Entry("mel_yolo", "eyes", "the paper's network", build_mel_yolo, MelYoloLoss),
    Entry(
        "mel_yolo_fast", "eyes", "hard-swish for Mish", partial(build_mel_yolo, activation="hard_swish"), MelYoloLoss
    ),
)
_ZOO = {found.name: found for found in _ENTRIES}


def list_models(task: str | None = None) -> list[str]:
    """The names that `build` knows: all of them, or those for `"eyes"` or `"faces"`."""
    if task not in (None, "eyes", "faces"):
        raise InputError(f"task is {task!r}. Give 'eyes' or 'faces'.")
    return [name for name, found in _ZOO.items() if task in (None, found.task)]


def entry(name: str) -> Entry:
    """The task, builder and loss that go with `name`."""
    if name not in _ZOO:
        raise InputError(f"There is no model called {name!r}. Give one of: {', '.join(_ZOO)}.")
    return _ZOO[name]


def build(name: str, **options: Any) -> keras.Model:
    """The network called `name`. `options` go to its builder, such as `input_shape` and `weights`."""
    return entry(name).build(**options)
