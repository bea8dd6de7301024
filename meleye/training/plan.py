"""From a user's `Settings` and labels to the run's stage, model, loss and batches."""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from meleye import models, tasks, weights
from meleye.core.attributes import Attributes
from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.losses.terms import SumOfTerms
from meleye.models.graph import describe
from meleye.models.zoo import build_shipped
from meleye.pipelines.augment import Augmentation
from meleye.training import distribution
from meleye.training.anchors import eye_anchors
from meleye.training.retention import keep_unlabelled, with_rehearsal
from meleye.training.settings import RECIPES, Settings, Stage


@dataclass(frozen=True)
class Plan:
    """`Settings` with nothing left open."""

    task: tasks.Task
    model: str
    stage: Stage  # named after its recipe
    kmeans_anchors: bool
    seed: int
    workers: int | None = None  # they change no batch, so a run may resume with another number
    attributes: Attributes = field(default_factory=dict)  # those of the starting model

    def to_dict(self) -> dict[str, Any]:
        """As it stands in a run's settings.json."""
        return {
            "task": self.task.name,
            "model": self.model,
            "recipe": self.stage.name,
            "epochs": self.stage.epochs,
            "steps_per_epoch": self.stage.steps_per_epoch,
            "batch_size": self.stage.batch_size,
            "learning_rate": self.stage.learning_rates[0],
            "kmeans_anchors": self.kmeans_anchors,
            "seed": self.seed,
            # Only what was changed, so that a run outlives new defaults.
            "augmentation": dict(sorted(vars(self.stage.augmentation).items() - vars(Augmentation()).items())),
        }

    def starting_model(self, images: Sequence[LabelledImage]) -> keras.Model:
        """The model as it stands before the first step. Call it in the strategy's scope."""
        keras.utils.set_random_seed(self.seed)
        if _is_file(self.model):
            return models.load_model(self.model)
        if self.stage.name == "fine-tune":
            return build_shipped(self.model)
        return models.build(self.model, **({"anchors": eye_anchors(images)} if self.kmeans_anchors else {}))

    def loss(self, model: keras.Model) -> SumOfTerms:
        """The zoo's for the model. The paper's recipe has its own for eyes."""
        if model.name in models.list_models() and self.task is not tasks.PAPERS_TASKS["eyes"]:
            return models.entry(model.name).loss()
        return self.task.loss()

    def batches(self, images: Sequence[LabelledImage], model: keras.Model) -> Callable[[int], tf.data.Dataset]:
        """From a step's number to this machine's batches, made of its own share of `images`."""
        place, workers = distribution.own_share(model.distribute_strategy)
        batch_size = self.stage.batch_size * distribution.count_devices(model.distribute_strategy)
        if len(images) < workers:
            raise InputError(
                f"There are {workers} workers and {len(images)} pictures to train on. Give each one at least."
            )
        own, pipeline = images[place::workers], partial(self.task.pipeline, workers=self.workers)
        if self.attributes:
            pipeline = partial(pipeline, attributes=self.attributes)
        changes: list[Callable] = [to_grey] if model.inputs[0].shape[-1] == 1 else []
        if self.task.uses_sampler:
            own, odds = with_rehearsal(own) if self.stage.name == "fine-tune" else (own, None)
            pipeline = partial(pipeline, weights=odds, augmentation=self.stage.augmentation)
        if self.task is tasks.EYES and self.stage.name == "fine-tune":
            changes.append(keep_unlabelled(model, images))  # now, before a checkpoint replaces the starting weights

        def batches_from(step: int) -> tf.data.Dataset:
            batches = pipeline(own, batch_size, self.stage.steps_per_epoch, self.seed * workers + place, step)
            for change in changes:
                batches = change(batches)
            return batches

        return batches_from


def plan_run(settings: Settings, images: Sequence[LabelledImage], devices: int) -> Plan:
    """Fill what `settings` leave open, and refuse what does not go together."""
    model = os.fspath(settings.model or _default_model(settings, images))
    network = weights.parse(model)[0] if model in weights.names() else model
    names_weights = _is_file(model) or network != model
    if names_weights and settings.recipe not in (None, "fine-tune"):
        raise InputError(f"The recipe {settings.recipe} would discard the weights in {model}. Give a model's name.")
    saved = _trainable(model) if _is_file(model) else None
    task, attributes = (
        (tasks.task_for(network), {}) if saved is None else (tasks.task_for(saved), describe(saved).attributes)
    )
    if not task.is_labelled_in(images):
        raise InputError(
            f"{model} finds {task.finds}, and the labels have none. Leave the model out to let them choose."
        )

    has_weights = names_weights or models.entry(model).pretrained
    recipe = settings.recipe or ("fine-tune" if has_weights else "scratch")
    if recipe == "fine-tune" and not has_weights:
        raise InputError(f"{model} has no shipped weights to fine-tune. Leave the recipe out to train it from scratch.")
    if settings.kmeans_anchors and (recipe == "fine-tune" or task is not tasks.EYES):
        raise InputError("K-means anchors are for a MEL-YOLO with no weights yet. Give eye labels and recipe scratch.")
    kmeans_anchors = settings.kmeans_anchors or (recipe == "paper" and task is tasks.EYES)
    if recipe == "paper":
        if task.name not in tasks.PAPERS_TASKS:
            raise InputError(f"{model} is in neither paper. Give another model, or leave the recipe out.")
        task = tasks.PAPERS_TASKS[task.name]
    stage = _stage(RECIPES[recipe], settings, task, len(images) / devices)
    return Plan(task, model, stage, kmeans_anchors, settings.seed, settings.workers, attributes)


def to_grey(batches: tf.data.Dataset) -> tf.data.Dataset:
    """The mean of the colours, as the detectors give it to a one-channel model."""
    return batches.map(lambda inputs, targets: (tf.reduce_mean(inputs, -1, keepdims=True), targets))


def _trainable(path: str) -> keras.Model:
    model = models.load_model(path)
    if added := describe(model).outputs:
        raise InputError(
            f"{path} has outputs that meleye has no loss for: {', '.join(added)}. Train it with its `fit`."
        )
    return model


def _default_model(settings: Settings, images: Sequence[LabelledImage]) -> str:
    """For eyes if any are labelled, else for faces."""
    for task in (tasks.PAPERS_TASKS if settings.recipe == "paper" else tasks.TASKS).values():
        if task.is_labelled_in(images):
            return task.model
    raise InputError(
        f"None of the {len(images)} pictures has an eye or a face labelled. `meleye label` can pre-label them."
    )


def _stage(recipe: Stage, settings: Settings, task: tasks.Task, pictures_per_device: float) -> Stage:
    batch_size = settings.batch_size or task.batch_size or recipe.batch_size
    if batch_size < task.smallest_batch:
        raise InputError(f"batch_size is {batch_size}. Give at least {task.smallest_batch}.")
    if settings.augmentation and not task.uses_sampler:
        raise InputError("Faces and the paper's recipe have an augmentation of their own. Leave `augmentation` out.")
    epoch = settings.steps_per_epoch or max(recipe.steps_per_epoch, math.ceil(pictures_per_device / batch_size))
    peak, final = recipe.learning_rates
    # Only batches that mix scales leave statistics that need a last stretch to settle.
    freezes = task.uses_sampler or recipe.name == "fine-tune"
    return replace(
        recipe,
        steps=(settings.epochs or recipe.epochs) * epoch,
        longest_epoch=epoch,
        learning_rates=(settings.learning_rate or peak, final),
        frozen_statistics=recipe.frozen_statistics if freezes else 0,
        augmentation=settings.augmentation or recipe.augmentation,
        batch_size=batch_size,
    )


def _is_file(model: str) -> bool:
    """No name in the zoo has a suffix."""
    return bool(Path(model).suffix)
