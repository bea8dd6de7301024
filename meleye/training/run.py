"""`meleye train`: from labelled pictures to a folder with the best model."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import keras
import tensorflow as tf

from meleye import models
from meleye.callbacks import DetectionMetrics, Previews
from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.datasets.batches import default_workers
from meleye.evaluation.eye_scores import format_table
from meleye.evaluation.plots import save_figure
from meleye.export import to_litert
from meleye.io.files import writing
from meleye.runtime.conversion import require_tensorflow_backend
from meleye.tasks import EYES
from meleye.training import distribution, run_folder, split, survey
from meleye.training.calibration import calibrate
from meleye.training.plan import Plan, plan_run
from meleye.training.progress import Progress, StopIfDiverged, plot_log, tell
from meleye.training.settings import Settings
from meleye.training.stages import LOG, EpochLog, Row, read_log, train_stage

_CALIBRATION_CROPS = 256


@dataclass(frozen=True)
class Run:
    """A finished run. It prints as the validation scores before training and at the best epoch."""

    model: Path  # the best epoch's .keras file
    litert: Path  # the same model for the detectors
    best_epoch: int  # 0 if none did better than the starting weights
    log: list[Row]  # a row for each epoch, from 0

    def __repr__(self) -> str:
        table = {
            f"epoch {row['epoch']:.0f}": {key[4:]: value for key, value in row.items() if key.startswith("val_")}
            for row in self.log
            if row["epoch"] in (0, self.best_epoch)
        }
        verdict = "" if self.best_epoch else "No epoch did better than the starting weights, so those were kept.\n"
        return f"{format_table('validation, %', table)}\n{verdict}{self.model}\n{self.litert}"


def train(
    images: Sequence[LabelledImage],
    out: str | os.PathLike,
    validation: Sequence[LabelledImage] | None = None,
    settings: Settings | None = None,
    strategy: tf.distribute.Strategy | None = None,
) -> Run | None:
    """Train for eyes or faces, as the labels show. The same call resumes a run that was stopped.

    Args:
        out: the run's folder: new, empty, or this same run's.
        validation: pictures to choose the best epoch on; by default as `split_by_person` chooses them.
        strategy: by default all of this machine's GPUs, or the machines in `TF_CONFIG`.

    Returns:
        The finished run; `None` on a worker that is not the chief.
    """
    require_tensorflow_backend("meleye.training.train")
    folder, settings = Path(out), settings or Settings()
    settings = replace(settings, model=settings.model or run_folder.model_begun_with(folder))
    strategy = strategy or distribution.choose_strategy()
    keeps_parts = run_folder.keeps_parts(folder)
    given = _divide(images, validation, settings.seed, keeps_parts)
    images, validation = _check(*given)
    plan = plan_run(settings, images, strategy.num_replicas_in_sync)
    if not plan.task.is_labelled_in(validation):
        raise InputError(
            f"The validation labels have no {plan.task.finds}. Give some that do, or none to split the rest."
        )
    if not distribution.is_chief(strategy):
        _fit(plan, images, validation, folder, strategy)
        return None

    labels = {
        "labels": survey.fingerprint(images, plan.attributes),
        "validation_labels": survey.fingerprint(validation),
    }
    contents = {
        "pictures": survey.content_fingerprint([*given[0], *given[1]]),
        "model_file": survey.file_fingerprint(Path(plan.model)) if os.path.isfile(plan.model) else None,
        "keeps_parts": keeps_parts,
    }
    with run_folder.claim(folder, plan.to_dict() | labels | contents):
        tell(
            "model: {model}, recipe: {recipe}, epochs: {epochs}, steps each: {steps_per_epoch}".format(**plan.to_dict())
        )
        tell(f"device: {distribution.name_devices(strategy)}, batch workers: {plan.workers or default_workers()}")
        _fit(plan, images, validation, folder, strategy)
        kept, litert = run_folder.KeepBest(folder / run_folder.MODEL), folder / run_folder.LITERT
        if not litert.exists():
            model = models.load_model(kept.path)
            if plan.task is EYES and kept.best[0]:  # the starting weights keep their own calibration
                calibrate(model, validation, crops=_CALIBRATION_CROPS)
                kept.save(model, *kept.best)
            with writing(litert) as partial:
                partial.write_bytes(to_litert(model))
        return Run(kept.path, litert, kept.best[0], read_log(folder / LOG))


def _divide(
    images: Sequence[LabelledImage], validation: Sequence[LabelledImage] | None, seed: int, keeps_parts: bool
) -> tuple[list[LabelledImage], list[LabelledImage]]:
    """Pictures to train on and to validate on."""
    if not keeps_parts:
        return (list(images), list(validation)) if validation else split.split_at_random(images, 0.2, seed, _file)
    if validation is None:
        training, validation = split.split_by_person(images, seed=seed)
    else:
        training, validation = split.training_part(images), split.validation_part(validation)
    if unused := len({*map(id, images)} - {*map(id, training), *map(id, validation)}):
        tell(f"The set has parts of its own: {unused} val or test pictures, or copies of them, are not trained on.")
    return training, validation


def _file(image: LabelledImage) -> Path:
    return image.path


def _check(
    images: list[LabelledImage], validation: list[LabelledImage]
) -> tuple[list[LabelledImage], list[LabelledImage]]:
    trained, validated = ({(split.original_of(one), one.frame) for one in part} for part in (images, validation))
    if twice := trained & validated:
        tell(f"Warning: {len(twice)} validation pictures are trained on too, so the scores will flatter the model.")
    # Validation comes first, for the room in memory: it is read in every epoch.
    checked = survey.check_pictures([*validation, *images])
    validation, images = checked[: len(validation)], checked[len(validation) :]
    tell(f"training\n  {survey.sum_up(images)}\nvalidation\n  {survey.sum_up(validation)}")
    return images, validation


def _fit(
    plan: Plan,
    images: list[LabelledImage],
    validation: list[LabelledImage],
    folder: Path,
    strategy: tf.distribute.Strategy,
) -> None:
    with strategy.scope():
        model = plan.starting_model(images)
    stage, loss, batches = plan.stage, plan.loss(model), plan.batches(images, model)
    if not distribution.is_chief(strategy):
        train_stage(model, stage, loss, batches, fit=distribution.fit)
        return

    refine = stage.name != "paper"  # the paper's batches teach no pass over a crop
    judges = [
        DetectionMetrics(validation, refine),
        run_folder.KeepBest(folder / run_folder.MODEL),
        Previews(validation, folder / run_folder.PREVIEWS, refine=refine),
        Progress(stage.epochs, stage.steps_per_epoch),
    ]

    def judge_start(logs: dict) -> None:
        """The starting weights count as epoch 0, so a run cannot end worse than it began."""
        if not (folder / LOG).exists():
            keras.callbacks.CallbackList([*judges, EpochLog(folder / LOG)], model=model).on_epoch_end(-1, {})

    callbacks = [keras.callbacks.LambdaCallback(on_train_begin=judge_start), StopIfDiverged(), *judges]
    try:
        train_stage(model, stage, loss, batches, folder, callbacks, distribution.fit)
    finally:
        if rows := read_log(folder / LOG):
            save_figure(plot_log(rows), folder / run_folder.CURVES)
