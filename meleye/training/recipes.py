"""From a `Plan` to its model, optimiser and batches."""

import math
import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import keras
import tensorflow as tf

from meleye import models, weights
from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.datasets.batches import eye_pipeline, face_pipeline, paper_pipeline
from meleye.layers import freeze_normalisation
from meleye.losses import MelYoloLoss
from meleye.training import distribution
from meleye.training.anchors import eye_anchors
from meleye.training.retention import keep_unlabelled, with_rehearsal
from meleye.training.schedule import cosine_adam
from meleye.training.settings import Plan, Settings, labelled_task, make_plan

_LIVE_SHARE = 0.7
_PAPERS_MODELS = {"eyes": "mel_yolo", "faces": "face_yolo"}


def plan_run(settings: Settings, images: Sequence[LabelledImage], devices: int) -> Plan:
    """Choose the model and the recipe for training on `images`."""
    if settings.model is None:
        task = labelled_task(images)
        model = _PAPERS_MODELS[task] if settings.recipe == "paper" else _shipped_model(task)
    else:
        model = os.fspath(settings.model)
    if _is_file(model):
        if settings.recipe not in (None, "fine-tune"):
            raise InputError(f"The recipe {settings.recipe} would discard the weights in {model}. Give a model's name.")
        task, has_weights = models.task_of(models.load_model(model)), True
    else:
        task, has_weights = models.entry(model).task, models.entry(model).pretrained
    if not any(len(getattr(image, task)) for image in images):
        raise InputError(f"{model} finds {task}, and the labels have none. Leave the model out to let them choose.")
    return make_plan(settings, task, model, has_weights, len(images) / devices)


def compiled_model(plan: Plan, images: Sequence[LabelledImage]) -> keras.Model:
    """The model as it stands before the first step. Call it in the strategy's scope."""
    keras.utils.set_random_seed(plan.seed)
    if _is_file(plan.model):
        model = models.load_model(plan.model)
    elif plan.recipe == "fine-tune":
        model = models.build(plan.model, weights="pretrained")
    else:
        model = models.build(plan.model, **({"anchors": eye_anchors(images)} if plan.kmeans_anchors else {}))
    if plan.recipe == "fine-tune":
        freeze_normalisation(model)

    steps = plan.epochs * plan.steps_per_epoch
    loss = models.entry(model.name if model.name in models.list_models() else _shipped_model(plan.task)).loss()
    if plan.recipe == "paper":
        optimizer = cosine_adam(steps, plan.learning_rate, warmup_steps=0, weight_decay=0)
        loss = MelYoloLoss.paper() if plan.task == "eyes" else loss
    else:
        optimizer = cosine_adam(steps, plan.learning_rate)
    model.compile(optimizer, loss, metrics=loss.metrics(), jit_compile=False)
    return model


def live_epochs(plan: Plan) -> int | None:
    """How many epochs gather the normalisation's statistics, where the rest are to train with them frozen."""
    return math.ceil(_LIVE_SHARE * plan.epochs) if (plan.task, plan.recipe) == ("eyes", "scratch") else None


def batch_source(plan: Plan, images: Sequence[LabelledImage], model: keras.Model) -> Callable[[int], tf.data.Dataset]:
    """From a step's number to this machine's batches, made of its own share of `images`."""
    place, workers = distribution.own_share(model.distribute_strategy)
    batch_size = plan.batch_size * distribution.count_devices(model.distribute_strategy)
    if len(images) < workers:
        raise InputError(f"There are {workers} workers and {len(images)} pictures to train on. Give each one at least.")
    own = images[place::workers]
    changes: list[Callable] = [_to_grey] if model.input_shape[-1] == 1 else []
    pipeline: Callable[..., tf.data.Dataset] = face_pipeline
    if plan.task == "eyes" and plan.recipe == "fine-tune":
        own, odds = with_rehearsal(own)
        pipeline = partial(eye_pipeline, weights=odds)
        changes.append(keep_unlabelled(model, images))  # now, before a checkpoint replaces the starting weights
    elif plan.task == "eyes":
        pipeline = paper_pipeline if plan.recipe == "paper" else eye_pipeline

    def batches_from(step: int) -> tf.data.Dataset:
        batches = pipeline(own, batch_size, plan.steps_per_epoch, plan.seed * workers + place, step)
        for change in changes:
            batches = change(batches)
        return batches

    return batches_from


def _to_grey(batches: tf.data.Dataset) -> tf.data.Dataset:
    """The mean of the colours, as the detectors give it to a one-channel model."""
    return batches.map(lambda inputs, targets: (tf.reduce_mean(inputs, -1, keepdims=True), targets))


def _shipped_model(task: str) -> str:
    return (weights.EYES if task == "eyes" else weights.FACES).stem


def _is_file(model: str) -> bool:
    """No name in the zoo has a suffix."""
    return bool(Path(model).suffix)
