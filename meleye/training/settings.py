"""What a training does: its stages, the recipes of `meleye train`, and the options that change them."""

import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from meleye.core.errors import InputError
from meleye.pipelines.augment import Augmentation


@dataclass(frozen=True)
class Stage:
    """One stretch of training, with a cosine of its own. A recipe is a table of these."""

    name: str
    steps: int
    learning_rates: tuple[float, float]  # at the peak, and at the end
    shares: Mapping[str, float] = field(default_factory=dict)  # how often each set of pictures is drawn
    frozen_statistics: float = 0  # the share of the epochs, at the end, that keep the normalisation's statistics
    hard_negatives: bool = False  # whether a recipe adds the false proposals of an earlier finder
    augmentation: Augmentation = field(default_factory=Augmentation)
    batch_size: int = 128
    repeats: int = 4  # how often a recipe may show each batch: on a GPU, making one takes far longer than a step
    weight_decay: float = 0.04
    warmup_steps: int | None = None  # by default as in `cosine_adam`
    plain_adam: bool = False  # with Adam's usual `beta_2`, and no clipping
    longest_epoch: int = 3000  # steps between checkpoints

    @property
    def steps_per_epoch(self) -> int:
        """Shorter than `longest_epoch` where that does not divide the steps."""
        return math.gcd(self.steps, self.longest_epoch)

    @property
    def epochs(self) -> int:
        return self.steps // self.steps_per_epoch


def _recipe(name: str, epochs: int, steps: int, learning_rate: float, **options: Any) -> Stage:
    options = {"batch_size": 32, "weight_decay": 0.02} | options
    return Stage(name, epochs * steps, (learning_rate, 1e-6), longest_epoch=steps, **options)


# A run lengthens the epochs until each shows every picture about once.
RECIPES = {
    "fine-tune": _recipe("fine-tune", 20, 100, 5e-4, frozen_statistics=1),
    "scratch": _recipe("scratch", 50, 200, 5e-3, frozen_statistics=0.3),
    "paper": _recipe("paper", 50, 1, 1e-4, batch_size=8, weight_decay=0, warmup_steps=0, plain_adam=True),
}


@dataclass(frozen=True)
class Settings:
    """Options of a run. Whatever is `None` follows from the labels and the recipe."""

    model: str | os.PathLike | None = None  # a name in the zoo or a .keras file; by default the shipped model
    recipe: str | None = None  # "fine-tune" if the model has weights, else "scratch"; or "paper"
    epochs: int | None = None
    steps_per_epoch: int | None = None
    batch_size: int | None = None  # on each device
    learning_rate: float | None = None  # at its peak
    kmeans_anchors: bool = False  # for eyes, from scratch; the paper's recipe always has them
    seed: int = 0
    augmentation: Augmentation | None = None  # for eyes, in any recipe but the paper's
    workers: int | None = None  # that make the batches; by default the spare cores beside a GPU, and otherwise one

    def __post_init__(self) -> None:
        if self.recipe is not None and self.recipe not in RECIPES:
            raise InputError(f"There is no recipe called {self.recipe!r}. Give one of: {', '.join(RECIPES)}.")
        for name in ("epochs", "steps_per_epoch", "batch_size", "learning_rate", "workers"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{name} is {value}. Give a number above 0.")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"seed is {self.seed}. Give a whole number from 0 to {2**32 - 1}.")
