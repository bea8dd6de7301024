"""Face detections against plain boxes: average precision, and the FaceYoLo paper's three rates."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from meleye.core import boxes
from meleye.core.labels import LabelledImage
from meleye.core.results import Faces
from meleye.evaluation.eye_scores import PrecisionRecall, paired
from meleye.inference.face_detector import THRESHOLD

MATCH_IOU = 0.5
_NOTHING_FOUND = {"correct": 0.0, "missed": 100.0, "false": 0.0}


@dataclass(frozen=True)
class FaceCurve:
    """How many detections are right and wrong at each threshold, highest first. Figures are in percent."""

    thresholds: np.ndarray
    hits: np.ndarray
    false_positives: np.ndarray
    faces: int

    @classmethod
    def from_gains(cls, scores: np.ndarray, gains: np.ndarray, faces: int) -> "FaceCurve":
        """From the number of hits that each detection adds: 1 or 0, or even -1 where matches are made afresh."""
        thresholds, hits, detections = totals(scores, gains, np.ones(len(scores), int))
        return cls(thresholds, hits, detections - hits, faces)

    def precision_recall(self) -> PrecisionRecall:
        precision = self.hits / (self.hits + self.false_positives)
        return PrecisionRecall(100 * precision, 100 * self.hits / max(1, self.faces))

    def rates(self) -> dict[str, np.ndarray]:
        """The `correct`, `missed` and `false` detection rates at each threshold.

        The false rate is false / (faces + false): the one quotient that gives both of the paper's figures.
        """
        correct = 100 * self.hits / max(1, self.faces)
        false = 100 * self.false_positives / np.maximum(self.faces + self.false_positives, 1)
        return {"correct": correct, "missed": 100 - correct, "false": false}

    def scores(self, threshold: float = THRESHOLD) -> dict[str, float]:
        """`ap` over the whole curve, and the three rates at `threshold`."""
        reached = np.count_nonzero(self.thresholds >= threshold)
        rates = {name: float(rate[reached - 1]) for name, rate in self.rates().items()} if reached else _NOTHING_FOUND
        return {"ap": self.precision_recall().average_precision, **rates}


def evaluate_faces(images: Sequence[LabelledImage], results: Iterable[Faces]) -> FaceCurve:
    """Score one `Faces` for each picture at IoU 0.5. Detect with a low threshold, since AP ends at the lowest score."""
    scores, gains = [np.zeros(0)], [np.zeros(0, int)]
    for image, faces in paired(images, results):
        truths = np.concatenate([image.faces, image.ignore])
        kept, hit = match(faces.boxes, faces.scores, truths, np.arange(len(truths)) < len(image.faces))
        scores.append(kept)
        gains.append(hit)
    return FaceCurve.from_gains(np.concatenate(scores), np.concatenate(gains), sum(len(one.faces) for one in images))


def match(found: np.ndarray, scores: np.ndarray, truths: np.ndarray, counted: np.ndarray) -> tuple[np.ndarray, ...]:
    """The scores of the detections that count, best first, and 1 for each that is a hit.

    A detection takes the face that it overlaps most. An uncounted face drops it, and a counted one is a hit only once.
    """
    order = np.argsort(-scores, kind="stable")
    hit = np.zeros(len(order), int)
    if not len(truths):
        return scores[order], hit
    overlap = boxes.iou(found[order], truths)
    best, close = overlap.argmax(1), overlap.max(1) >= MATCH_IOU
    _, first = np.unique(best[close], return_index=True)
    hit[np.flatnonzero(close)[first]] = 1
    kept = ~close | counted[best]
    return scores[order][kept], hit[kept]


def totals(scores: np.ndarray, *gains: np.ndarray) -> tuple[np.ndarray, ...]:
    """The distinct scores, highest first, and each of `gains` summed over the detections with that score or more."""
    order = np.argsort(-scores, kind="stable")
    last = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    return scores[order][last], *(np.cumsum(gain[order])[last] for gain in gains)
