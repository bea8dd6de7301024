"""What differs between training the three kinds of network: MEL-YOLO, the finder, and a face model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import keras
import tensorflow as tf

from meleye import models, weights
from meleye.core.labels import LabelledImage
from meleye.core.results import Eyes, Faces
from meleye.datasets.batches import eye_pipeline, face_pipeline, finder_pipeline, paper_pipeline
from meleye.evaluation.eye_matching import ATTRIBUTES, compare
from meleye.evaluation.eye_scores import evaluate_eyes
from meleye.evaluation.face_rates import evaluate_faces
from meleye.evaluation.plots import Marks, Panel, panel_of
from meleye.inference.eye_detector import EyeDetector
from meleye.inference.face_detector import THRESHOLD, FaceDetector
from meleye.layers import FinderGrid
from meleye.losses import FaceQualityLoss, FaceYoloLoss, FinderLoss, MelYoloLoss
from meleye.losses.terms import SumOfTerms
from meleye.models.graph import grid_layers

_FACE_CURVE_THRESHOLD = 0.05  # average precision needs the doubtful faces too
_GROUP_OF_ERROR = {"error": "all", "centre": "pupil centre", "pupil_size": "pupil edge", "iris_size": "iris edge"}


@dataclass(frozen=True, kw_only=True)
class Task:
    """How one kind of network is fed, trained, run and scored."""

    name: str
    finds: str  # "eyes" or "faces": the labels that it learns from
    model: str  # the name in the zoo of the one to start from
    pipeline: Callable[..., tf.data.Dataset]
    loss: Callable[[], SumOfTerms]  # for a model that is not in the zoo
    detector: Callable[[Any, bool], Callable]  # from a network, and whether to refine
    scores: Callable[[Sequence[LabelledImage], Sequence], dict[str, float]]  # with "quality", to choose a model by
    panel: Callable[[LabelledImage, Any], Panel]  # one picture's labels beside its result
    batch_size: int | None = None  # in place of the recipe's
    smallest_batch: int = 1
    uses_sampler: bool = False  # its batches mix scales, take an `Augmentation`, and can rehearse other eyes

    def is_labelled_in(self, images: Sequence[LabelledImage]) -> bool:
        return any(len(getattr(image, self.finds)) for image in images)


def _eye_scores(images: Sequence[LabelledImage], results: Sequence[Eyes]) -> dict[str, float]:
    evaluation = evaluate_eyes(images, results)
    scores, errors = evaluation.scores(), evaluation.errors()
    # Every epoch must log the same names, even if nothing is found. A NaN would stay `ModelCheckpoint`'s best for ever.
    worst = {name: 0.0 for name in ATTRIBUTES if evaluation.confusion(name).any()}
    worst |= {name: 100.0 for name, group in _GROUP_OF_ERROR.items() if len(errors[group])}
    return scores | {name: score for name, score in worst.items() if name not in scores}


def _face_scores(images: Sequence[LabelledImage], results: Sequence[Faces]) -> dict[str, float]:
    scores = evaluate_faces(images, results).scores()
    return scores | {"quality": scores["ap"]}


EYES = Task(
    name="eyes",
    finds="eyes",
    model=weights.EYES.stem,
    pipeline=eye_pipeline,
    loss=MelYoloLoss,
    detector=lambda network, refine: EyeDetector(network, refine=refine),
    scores=_eye_scores,
    panel=lambda image, eyes: panel_of(compare(image, eyes)),
    smallest_batch=8,  # crops for each whole frame, of which every device needs one
    uses_sampler=True,
)
FINDER = replace(
    EYES,
    name="finder",
    model=weights.FINDER.stem,
    pipeline=finder_pipeline,
    loss=FinderLoss,
    detector=lambda network, _: EyeDetector(finder=network),
)
FACES = Task(
    name="faces",
    finds="faces",
    model=weights.FACES.stem,
    pipeline=face_pipeline,
    loss=FaceQualityLoss,
    detector=lambda network, _: FaceDetector(network, _FACE_CURVE_THRESHOLD),
    scores=_face_scores,
    panel=lambda image, faces: Panel(image, Marks(image.faces), Marks(faces.boxes[faces.scores >= THRESHOLD]), ""),
    batch_size=6,
)
TASKS = {task.name: task for task in (EYES, FINDER, FACES)}

# The same, as the two papers train them.
PAPERS_TASKS = {
    "eyes": replace(
        EYES,
        model="mel_yolo",
        pipeline=paper_pipeline,
        loss=MelYoloLoss.paper,
        smallest_batch=1,
        uses_sampler=False,
    ),
    "faces": replace(FACES, model="face_yolo", loss=FaceYoloLoss),
}


def task_for(model: keras.Model | str) -> Task:
    """Of a model, or of a name in the zoo."""
    if isinstance(model, str):
        return FINDER if model == FINDER.model else TASKS[models.entry(model).task]
    finds = models.task_of(model)
    return FINDER if isinstance(grid_layers(model)[0], FinderGrid) else TASKS[finds]
