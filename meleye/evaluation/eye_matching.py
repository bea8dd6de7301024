"""Pairing the eyes found in a picture with its labels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from meleye.core import boxes, landmarks
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.core.results import Eye, Eyes

ATTRIBUTES = ("side", "glasses", "open")
_ROUGH_IOU = 0.15
_HOPELESS_ERROR = 0.25  # a landmark error that is worth no more than a missed eye


@dataclass(frozen=True, eq=False)
class Match:
    """A labelled eye, and the detection that stands for it, if any."""

    label: EyeLabel
    eye: Eye | None

    @cached_property
    def iou(self) -> float:
        return 0.0 if self.eye is None else float(boxes.iou(self.label.box[None], self.eye.box[None])[0, 0])

    @cached_property
    def points(self) -> np.ndarray:
        """(29, 2) detected landmarks, numbered for the label's side: a wrong side counts once, as a wrong side."""
        if self.eye is None:
            return np.full((landmarks.COUNT, 2), np.inf)
        return landmarks.renumber(landmarks.renumber(self.eye.landmarks, self.eye.side), self.label.side)

    @cached_property
    def distances(self) -> np.ndarray:
        """(29,) in pixels: NaN for a point with no label, and infinite for the others if the eye was missed."""
        points = self.points
        if self.eye is not None and self.label.rough_box and np.isnan(landmarks.eye_width(self.label.landmarks)):
            # With no corners, a label's rim points lie along the picture's axis, where the detector's follow the eye's.
            points = EyeLabel(self.eye.box, points, self.label.side).with_rims_along(0).landmarks
        return np.linalg.norm(points - self.label.landmarks, axis=1)

    def error(self, points: list[int] | slice = slice(None)) -> float:
        """The paper's error: the mean distance of the labelled `points` over the root of the true box's area."""
        distances = self.distances[points]
        known = distances[~np.isnan(distances)]
        return float(known.mean() / np.sqrt(boxes.sizes(self.label.box).prod())) if len(known) else np.nan

    def size_error(self, rim: list[int]) -> float:
        """The relative error of a rim's diameter; NaN if the rim has no labels or the eye was missed."""
        true = _diameter(self.label.landmarks, rim)
        return abs(_diameter(self.points, rim) / true - 1) if self.eye is not None and true > 0 else np.nan

    def is_right(self, attribute: str) -> bool | None:
        """Whether the detection has the label's side, glasses or open; `None` if the label lacks it."""
        true = getattr(self.label, attribute)
        return None if true is None else self.eye is not None and getattr(self.eye, attribute) == true

    @property
    def quality(self) -> float:
        """From 0 for a missed eye to 1: the mean of its marks for landmarks, box and attributes, where labelled."""
        if self.eye is None:
            return 0.0
        answers = [right for right in map(self.is_right, ATTRIBUTES) if right is not None]
        marks = np.array(
            [
                np.maximum(0, 1 - self.error() / _HOPELESS_ERROR),
                np.nan if self.label.rough_box else self.iou,
                np.mean(answers) if answers else np.nan,
            ]
        )
        return 1.0 if np.isnan(marks).all() else float(np.nanmean(marks))


@dataclass(frozen=True, eq=False)
class Comparison:
    """One picture: a match for each labelled eye, and the detections that match nothing."""

    image: LabelledImage
    eyes: Eyes
    matches: list[Match]
    extras: list[Eye]

    @property
    def quality(self) -> float:
        """The mean quality of its eyes, with 0 for each extra one."""
        marks = [match.quality for match in self.matches] + [0.0] * len(self.extras)
        return float(np.mean(marks)) if marks else 1.0


def compare(image: LabelledImage, eyes: Eyes, least_iou: float = 0.5) -> Comparison:
    """Each label takes the best-scored free detection whose centre it holds and that overlaps it by `least_iou`.

    A rough box asks for an IoU of 0.15. What is left over in a region to ignore is not an extra.
    """
    if image.side is not None and not image.eyes:  # only the file's name says that it shows one eye, and which
        somewhere = EyeLabel(np.array([0.0, 0.0, *eyes.size]), side=image.side, rough_box=True)
        return Comparison(image, eyes, [Match(somewhere, max(eyes, key=lambda eye: eye.score, default=None))], [])
    free = np.ones(len(eyes), bool)
    found, scores = eyes.boxes, eyes.scores
    centres = boxes.centres(found)
    matches = []
    for label in image.eyes:
        if (boxes.sizes(label.box) <= 0).any():
            continue
        overlaps = boxes.iou(label.box[None], found)[0] >= (_ROUGH_IOU if label.rough_box else least_iou)
        suits = free & overlaps & boxes.contain(label.box[None], centres)[0]
        if suits.any():
            best = int(np.where(suits, scores, -np.inf).argmax())
            free[best] = False
        matches.append(Match(label, eyes[best] if suits.any() else None))
    # A face that has a box and no eye labels still has eyes.
    unlabelled = image.ignore if image.eyes else np.vstack([image.ignore, image.faces])
    return Comparison(image, eyes, matches, list(eyes[free & ~boxes.contain(unlabelled, centres).any(0)]))


def _diameter(points: np.ndarray, rim: list[int]) -> float:
    """The mean distance between opposite points."""
    return float(np.linalg.norm(points[rim[:3]] - points[rim[:2:-1]], axis=1).mean())
