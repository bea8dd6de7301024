"""An eye as the networks give it, non-maximum suppression (NMS), and the step to the `Eye` that users get."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from meleye.core import landmarks
from meleye.core.measurements import Measurements
from meleye.core.results import Eye

# `geometry.measure.measure`, or a call that stands in for it.
Measure = Callable[[np.ndarray, np.ndarray, str, bool], tuple[np.ndarray, Measurements]]

CLOSEST = 0.6  # box widths between the centres of two different eyes


@dataclass(eq=False, slots=True)
class Window:
    """Where an eye is, or may be, in the picture's pixels."""

    centre: complex  # x + iy
    width: float  # of its box, along its own axis
    roll: float  # radians from +x with y down; 0 for an upright eye
    score: float
    prior: float = 0.0  # log odds that the finder adds to the score of each crop here
    left: float = 0.5  # the probability that it is the person's left eye

    def is_in(self, region: Sequence[float]) -> bool:
        """Whether its centre lies in x1, y1, x2, y2."""
        return region[0] <= self.centre.real <= region[2] and region[1] <= self.centre.imag <= region[3]

    def is_same_eye(self, other: "Window") -> bool:
        return abs(self.centre - other.centre) < CLOSEST * max(self.width, other.width)


@dataclass(eq=False, slots=True, kw_only=True)
class Detection(Window):
    """Its answers are still probabilities, so that crops, pairs and frames can vote."""

    box: np.ndarray  # (4,) x1 y1 x2 y2
    points: np.ndarray  # (29, 2) in image order; NaN from a model without landmarks
    glasses: float
    open: float
    cosine: float = 1.0  # of its roll in the network's input, and less where the network is unsure of that
    is_turned: bool = False  # too far for its points to mean anything
    face: int | None = None
    attributes: dict[str, dict[str, float]] = field(default_factory=dict)  # further ones: each class's probability
    outputs: dict[str, np.ndarray] = field(default_factory=dict)  # of heads that a user added


W = TypeVar("W", bound=Window)


def sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)


def logit(probability: float) -> float:
    return 2 * math.atanh(max(-1 + 1e-7, min(1 - 1e-7, 2 * probability - 1)))


def neighbours(windows: Sequence[W], reach: float) -> Iterator[tuple[int, int]]:
    """The indices, lower first, of each two windows that are less than `reach` times the wider one's width apart."""
    order = sorted(range(len(windows)), key=lambda n: windows[n].centre.real)
    across = [windows[n].centre.real for n in order]
    for first, window in enumerate(windows):
        centre, width, limit = window.centre, window.width, reach * window.width
        for second in order[bisect_left(across, centre.real - limit) : bisect_right(across, centre.real + limit)]:
            other = windows[second]
            if abs(other.centre - centre) < limit and (other.width, second) < (width, first):
                yield min(first, second), max(first, second)


def clusters(windows: Iterable[W], reach: float = CLOSEST) -> list[list[W]]:
    """Non-maximum suppression by distance, as eyes' boxes are too flat for overlap. Each list starts with the best."""
    ranked = sorted(windows, key=lambda window: -window.score)
    groups = {number: [window] for number, window in enumerate(ranked)}
    for better, worse in sorted(neighbours(ranked, reach)):
        if better in groups and worse in groups:
            groups[better] += groups.pop(worse)
    return list(groups.values())


def suppress(windows: Iterable[W]) -> list[W]:
    """The best window of each eye, best first."""
    return [group[0] for group in clusters(windows)]


def describe(picture: np.ndarray, found: Detection, id: int | None, measure: Measure, person: int | None = None) -> Eye:
    """Settle on the likelier answers, and measure the eye in the full (height, width, 3) picture."""
    side, is_open = "left" if found.left >= 0.5 else "right", found.open
    points, measurements = found.points, Measurements()
    if landmarks.are_known(points):
        points, measurements = measure(picture, points, side, is_open >= 0.5)
    return Eye(
        **vars(measurements),
        box=found.box,
        score=found.score,
        landmarks=landmarks.renumber(points, side),
        side=side,
        side_probability=max(found.left, 1 - found.left),
        glasses=found.glasses > 0.5,
        glasses_probability=max(found.glasses, 1 - found.glasses),
        open=is_open >= 0.5,
        open_probability=max(is_open, 1 - is_open),
        face=found.face,
        id=id,
        person=person,
        attributes={name: max(classes, key=classes.__getitem__) for name, classes in found.attributes.items()},
        attribute_probabilities=found.attributes,
        outputs=found.outputs,
    )
