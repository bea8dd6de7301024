"""What a user's run does: the recipes, and how options and labels settle everything else."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage


class Recipe(NamedTuple):
    epochs: int
    fewest_steps: int  # in an epoch, which otherwise shows each picture about once
    learning_rate: float
    eye_batch: int


RECIPES = {
    "fine-tune": Recipe(20, 100, 5e-4, 32),
    "scratch": Recipe(50, 200, 5e-3, 32),
    "paper": Recipe(50, 1, 1e-4, 8),
}
_FACE_BATCH = 6
_SMALLEST_EYE_BATCH = 8  # crops for each whole frame, of which every device needs one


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

    def __post_init__(self) -> None:
        if self.recipe is not None and self.recipe not in RECIPES:
            raise InputError(f"There is no recipe called {self.recipe!r}. Give one of: {', '.join(RECIPES)}.")
        for name in ("epochs", "steps_per_epoch", "batch_size", "learning_rate"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{name} is {value}. Give a number above 0.")
        if not 0 <= self.seed < 2**32:
            raise InputError(f"seed is {self.seed}. Give a whole number from 0 to {2**32 - 1}.")


@dataclass(frozen=True)
class Plan:
    """`Settings` with nothing left open."""

    task: str  # "eyes" or "faces"
    model: str
    recipe: str
    epochs: int
    steps_per_epoch: int
    batch_size: int
    learning_rate: float
    kmeans_anchors: bool
    seed: int


def labelled_task(images: Sequence[LabelledImage]) -> str:
    """What the labels are for: "eyes" if any are labelled, else "faces"."""
    if any(image.eyes for image in images):
        return "eyes"
    if any(len(image.faces) for image in images):
        return "faces"
    raise InputError(
        f"None of the {len(images)} pictures has an eye or a face labelled. `meleye label` can pre-label them."
    )


def make_plan(settings: Settings, task: str, model: str, has_weights: bool, pictures_per_device: float) -> Plan:
    """Fill what `settings` leave open, and refuse what does not go together."""
    name = settings.recipe or ("fine-tune" if has_weights else "scratch")
    if name == "fine-tune" and not has_weights:
        raise InputError(f"{model} has no shipped weights to fine-tune. Leave the recipe out to train it from scratch.")
    if settings.kmeans_anchors and (name == "fine-tune" or task != "eyes"):
        raise InputError(
            "K-means anchors are for an eye model with no weights yet. Give eye labels and recipe scratch."
        )
    recipe = RECIPES[name]
    batch_size = settings.batch_size or (recipe.eye_batch if task == "eyes" else _FACE_BATCH)
    if task == "eyes" and name != "paper" and batch_size < _SMALLEST_EYE_BATCH:
        raise InputError(f"batch_size is {batch_size}. Give at least {_SMALLEST_EYE_BATCH}.")
    steps = max(recipe.fewest_steps, math.ceil(pictures_per_device / batch_size))
    return Plan(
        task=task,
        model=model,
        recipe=name,
        epochs=settings.epochs or recipe.epochs,
        steps_per_epoch=settings.steps_per_epoch or steps,
        batch_size=batch_size,
        learning_rate=settings.learning_rate or recipe.learning_rate,
        kmeans_anchors=settings.kmeans_anchors or (name == "paper" and task == "eyes"),
        seed=settings.seed,
    )
