"""Scores of eye detections against labels. Every figure is in percent; what the labels cannot tell is left out."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from meleye.core import landmarks
from meleye.core.errors import InputError
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.core.results import Eye, Eyes
from meleye.evaluation.eye_matching import ATTRIBUTES, Comparison, Match, compare

IOUS = (0.5, 0.6, 0.7, 0.8)
SUCCESS_BELOW = 0.08
GROUPS = {
    "outer corner": [landmarks.OUTER_CORNER],
    "inner corner": [landmarks.INNER_CORNER],
    "upper lid": landmarks.UPPER_LID,
    "lower lid": landmarks.LOWER_LID,
    "pupil edge": landmarks.PUPIL_RIM,
    "iris edge": landmarks.IRIS_RIM,
    "pupil centre": [landmarks.PUPIL_CENTRE],
}
ANSWERS: dict[str, tuple] = {"side": ("left", "right"), "glasses": (False, True), "open": (False, True)}
_TASKS = ((), ("side",), ("glasses",), ("side", "glasses"))

Table = dict[str, dict[str, float]]  # row, then column


@dataclass(frozen=True)
class PrecisionRecall:
    """A curve with a point for each detection, best score first."""

    precision: np.ndarray
    recall: np.ndarray

    @property
    def average_precision(self) -> float:
        """The area under the precision envelope."""
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float(envelope @ np.diff(self.recall, prepend=0)) / 100


class EyeEvaluation:
    """What `evaluate_eyes` returns. It prints as its three tables."""

    def __init__(self, comparisons: Sequence[Comparison]) -> None:
        self.comparisons = comparisons
        self.matches = [match for comparison in comparisons for match in comparison.matches]

    def scores(self) -> dict[str, float]:
        """The headline figures, which docs/evaluation.md defines."""
        found = [match for match in self.matches if match.eye is not None]
        exact = [match for match in self.matches if not match.label.rough_box]
        overall = _error_and_success(self.errors()["all"])
        worse_pupils = np.array([_worse_pupil_error(comparison.matches) for comparison in self.comparisons])
        worse_pupils = worse_pupils[~np.isnan(worse_pupils)]
        extras = [len(comparison.extras) for comparison in self.comparisons]
        return _known(
            {
                "found": _percent(match.eye is not None for match in self.matches),
                "extra": _percent(extras),
                "iou70": _percent(match.iou >= 0.7 for match in exact),
                **{name: _percent(match.is_right(name) for match in found) for name in ATTRIBUTES},
                **overall,
                "centre": _percent((match.error(GROUPS["pupil centre"]) for match in found), np.median),
                "pupil_size": _percent((match.size_error(landmarks.PUPIL_RIM) for match in found), np.median),
                "iris_size": _percent((match.size_error(landmarks.IRIS_RIM) for match in found), np.median),
                "e025": _percent(worse_pupils <= 0.025),
                "e05": _percent(worse_pupils <= 0.05),
                "quality": _percent([match.quality for match in self.matches] + [0] * sum(extras)),
            }
        )

    def accuracy(self) -> Table:
        """The paper's table 3: eyes whose box reaches each IoU and whose attributes are right. No rough boxes."""
        table = {}
        for names in _TASKS:
            judged = [
                (match.iou, all(map(match.is_right, names)))
                for match in self.matches
                if not match.label.rough_box and None not in map(match.is_right, names)
            ]
            if judged:
                row = {f"IoU {least}": _percent(right and iou >= least for iou, right in judged) for least in IOUS}
                table[" + ".join(("box", *names))] = row
        return table

    def errors(self) -> dict[str, np.ndarray]:
        """For "all" and each group of landmarks, the error of every eye that has them labelled; infinite if missed.

        "all" leaves out rough boxes, whose labels hold too few points to compare with the paper's figure.
        """
        errors = {"all": [match.error() for match in self.matches if not match.label.rough_box]}
        errors |= {group: [match.error(points) for match in self.matches] for group, points in GROUPS.items()}
        return {group: 100 * np.array([e for e in values if not np.isnan(e)]) for group, values in errors.items()}

    def landmarks(self) -> Table:
        """The paper's table 4: the mean error of the eyes found, and the share of all eyes with an error below 8%."""
        columns = {group: _error_and_success(errors) for group, errors in self.errors().items() if len(errors)}
        rows = {row: _known({group: cell[row] for group, cell in columns.items()}) for row in ("error", "success")}
        return {name: row for name, row in rows.items() if row}

    def precision_recall(self, least_iou: float = 0.5) -> PrecisionRecall:
        """The curve at one IoU. It reaches as far as the detections' lowest score."""
        ranked: list[tuple[float, bool]] = []
        for old in self.comparisons:
            comparison = compare(old.image, old.eyes, least_iou)
            ranked += [(match.eye.score, True) for match in comparison.matches if match.eye is not None]
            ranked += [(eye.score, False) for eye in comparison.extras]
        return _curve(ranked, len(self.matches))

    def precision_recall_by_class(self) -> dict[str, PrecisionRecall]:
        """The paper's figure 7: a curve at IoU 0.5 for each side, with and without glasses, that has labelled eyes.

        A detection counts in the class that it gives. One on an eye whose side or glasses are unlabelled is left out.
        """
        known = [match for match in self.matches if None not in (match.label.side, match.label.glasses)]
        given = [(match.eye, _class_of(match.eye) == _class_of(match.label)) for match in known if match.eye]
        given += [(eye, False) for comparison in self.comparisons for eye in comparison.extras]
        return {
            name: _curve([(eye.score, hit) for eye, hit in given if _class_of(eye) == name], count)
            for name, count in sorted(Counter(_class_of(match.label) for match in known).items())
        }

    def confusion(self, attribute: str) -> np.ndarray:
        """(2, 3) counts of eyes. Rows are the true `ANSWERS[attribute]`; columns the given ones, then missed eyes."""
        answers = ANSWERS[attribute]
        counts = np.zeros((2, 3), int)
        for match in self.matches:
            if (true := getattr(match.label, attribute)) is not None:
                given = 2 if match.eye is None else answers.index(getattr(match.eye, attribute))
                counts[answers.index(true), given] += 1
        return counts

    def worst(self, count: int = 12) -> list[Comparison]:
        """The pictures of lowest quality, worst first."""
        return sorted(self.comparisons, key=lambda comparison: comparison.quality)[:count]

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as they stand in JSON."""
        return {
            "images": len(self.comparisons),
            "eyes": len(self.matches),
            "scores": self.scores(),
            "accuracy": self.accuracy(),
            "landmarks": self.landmarks(),
            "confusion": {name: self.confusion(name).tolist() for name in ATTRIBUTES},
        }

    def __repr__(self) -> str:
        tables = {"scores": {"": self.scores()}, "accuracy": self.accuracy(), "landmarks": self.landmarks()}
        heading = f"{len(self.comparisons)} pictures, {len(self.matches)} labelled eyes. Figures are in percent."
        return "\n\n".join([heading, *(format_table(title, table) for title, table in tables.items() if table)])


def evaluate_eyes(images: Sequence[LabelledImage], results: Iterable[Eyes]) -> EyeEvaluation:
    """Compare labelled pictures with what a detector found in each, in the same order."""
    return EyeEvaluation([compare(image, eyes) for image, eyes in paired(images, results)])


def paired(labels: Sequence, results: Iterable) -> list[tuple]:
    """Each picture's labels with its result."""
    results = list(results)
    if len(results) != len(labels):
        raise InputError(f"There are {len(labels)} labelled pictures and {len(results)} results. Give one for each.")
    return list(zip(labels, results, strict=True))


def format_table(title: str, table: Table) -> str:
    """Aligned text with one decimal, and a dash where a row lacks a column."""
    columns = list(dict.fromkeys(column for row in table.values() for column in row))
    lines = [[title, *columns]]
    lines += [[name, *(f"{row[c]:.1f}" if c in row else "-" for c in columns)] for name, row in table.items()]
    first, *widths = (max(map(len, cells)) for cells in zip(*lines, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines)


def _curve(ranked: Sequence[tuple[float, bool]], labelled: int) -> PrecisionRecall:
    """From each detection's score and whether it is right. Among equal scores, the wrong ones come first."""
    hits = np.cumsum([hit for _, hit in sorted(ranked, key=lambda pair: (-pair[0], pair[1]))])
    return PrecisionRecall(100 * hits / np.arange(1, len(hits) + 1), 100 * hits / max(1, labelled))


def _class_of(eye: Eye | EyeLabel) -> str:
    return f"{eye.side}, {'glasses' if eye.glasses else 'no glasses'}"


def _percent(values: Iterable[Any], middle: Callable[[np.ndarray], Any] = np.mean) -> float:
    """100 times the middle of the values that are neither `None` nor NaN; NaN if there are none."""
    numbers = np.array(list(values), float)
    known = numbers[~np.isnan(numbers)]
    return 100 * float(middle(known)) if len(known) else np.nan


def _known(figures: dict[str, float]) -> dict[str, float]:
    return {name: figure for name, figure in figures.items() if not np.isnan(figure)}


def _error_and_success(errors: np.ndarray) -> dict[str, float]:
    return {"error": _percent(errors[np.isfinite(errors)] / 100), "success": _percent(errors < 100 * SUCCESS_BELOW)}


def _worse_pupil_error(matches: Sequence[Match]) -> float:
    """Jesorsky's measure: the worse pupil centre's error over the distance between the two. NaN without a pair."""
    if len(matches) != 2:
        return np.nan
    first, second = (match.label.landmarks[landmarks.PUPIL_CENTRE] for match in matches)
    apart = float(np.linalg.norm(first - second))
    return max(match.distances[landmarks.PUPIL_CENTRE] for match in matches) / apart if apart > 0 else np.nan
