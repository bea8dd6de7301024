"""`meleye train`: from labelled pictures to a folder with the best model."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import keras
import tensorflow as tf

from meleye import models
from meleye.callbacks import DetectionMetrics, Previews
from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.evaluation.eye_scores import format_table
from meleye.export import to_litert
from meleye.io.figures import save_figure
from meleye.io.files import writing
from meleye.training import distribution, recipes, run_folder, split, survey
from meleye.training.log import EpochLog, Row, plot_log, read_log
from meleye.training.progress import Progress, StopIfDiverged, tell
from meleye.training.resume import LOG, fit_resumably
from meleye.training.settings import Plan, Settings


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
    folder, settings = Path(out), settings or Settings()
    strategy = strategy or distribution.choose_strategy()
    keeps_parts = run_folder.keeps_parts(folder)
    given = _divide(images, validation, settings.seed, keeps_parts)
    images, validation = _check(*given)
    plan = recipes.plan_run(settings, images, strategy.num_replicas_in_sync)
    if not any(len(getattr(image, plan.task)) for image in validation):
        raise InputError(f"The validation labels have no {plan.task}. Give some that do, or none to split the rest.")
    if not distribution.is_chief(strategy):
        _fit(plan, images, validation, folder, strategy)
        return None

    labels = {"labels": survey.fingerprint(images), "validation_labels": survey.fingerprint(validation)}
    contents = {
        "pictures": survey.content_fingerprint([*given[0], *given[1]]),
        "model_file": survey.file_fingerprint(Path(plan.model)) if os.path.isfile(plan.model) else None,
        "keeps_parts": keeps_parts,
    }
    with run_folder.claim(folder, asdict(plan) | labels | contents):
        tell(f"model: {plan.model}, recipe: {plan.recipe}, epochs: {plan.epochs}, steps each: {plan.steps_per_epoch}")
        _fit(plan, images, validation, folder, strategy)
        best, litert = folder / run_folder.MODEL, folder / run_folder.LITERT
        if not litert.exists():
            with writing(litert) as partial:
                partial.write_bytes(to_litert(models.load_model(best)))
        return Run(best, litert, run_folder.KeepBest(best).best[0], read_log(folder / LOG))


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
        model = recipes.compiled_model(plan, images)
        model.optimizer.build(model.trainable_variables)
    refine = plan.recipe != "paper"  # the paper's batches teach no zoomed pass
    judges = [
        DetectionMetrics(validation, refine),
        run_folder.KeepBest(folder / run_folder.MODEL),
        Previews(validation, folder / run_folder.PREVIEWS, refine=refine),
        Progress(plan.epochs, plan.steps_per_epoch),
    ]
    if distribution.is_chief(strategy) and not (folder / LOG).exists():
        # The starting weights count as epoch 0, so a run cannot end worse than it began.
        keras.callbacks.CallbackList([*judges, EpochLog(folder / LOG)], model=model).on_epoch_end(-1, {})
    steps, batches = plan.epochs * plan.steps_per_epoch, recipes.batch_source(plan, images, model)
    callbacks, live_epochs = [StopIfDiverged(), *judges], recipes.live_epochs(plan)
    try:
        fit_resumably(model, batches, steps, plan.steps_per_epoch, folder, callbacks, 0, live_epochs)
    finally:
        if distribution.is_chief(strategy):
            save_figure(plot_log(read_log(folder / LOG)), folder / run_folder.CURVES)
