"""An eye as the network saw it in one pass, and how that becomes a result."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from meleye.core import landmarks
from meleye.core.measurements import Measurements
from meleye.core.results import Eye
from meleye.geometry.measure import measure

# The gap between the lids, over the eye's width, at which open and shut are equally likely, and how fast that changes.
_HALF_OPEN, _OPEN_SPREAD = 0.18, 0.025
CLOSEST = 0.6  # box widths between the centres of two different eyes
# `geometry.measure.measure`, or a call that stands in for it.
Measure = Callable[[np.ndarray, np.ndarray, str, bool], tuple[np.ndarray, Measurements]]


@dataclass(eq=False, slots=True)
class Sighting:
    """In the picture's pixels. Side and glasses are still probabilities, so that passes and frames can vote."""

    box: np.ndarray  # (4,) x1 y1 x2 y2
    score: float
    left: float
    glasses: float
    points: np.ndarray  # (29, 2) in image order
    face: int | None = None

    @property
    def centre(self) -> tuple[float, float]:
        x1, y1, x2, y2 = self.box.tolist()
        return (x1 + x2) / 2, (y1 + y2) / 2

    @property
    def width(self) -> float:
        return float(self.box[2] - self.box[0])

    @property
    def roll(self) -> float:
        """Of the line through the corners, in radians; 0 if they have changed places."""
        x, y = (self.points[landmarks.OUTER_CORNER] - self.points[landmarks.INNER_CORNER]).tolist()
        return math.atan2(y, x) if x > 0 else 0.0

    @property
    def open(self) -> float:
        """The probability, from the gap between the lids."""
        return sigmoid((landmarks.openness(self.points) - _HALF_OPEN) / _OPEN_SPREAD)

    def is_same_eye(self, other: "Sighting") -> bool:
        return math.dist(self.centre, other.centre) < CLOSEST * max(self.width, other.width)


def sigmoid(logit: float) -> float:
    return 0.5 + 0.5 * math.tanh(logit / 2)


def logit(probability: float) -> float:
    return 2 * math.atanh(max(-1 + 1e-7, min(1 - 1e-7, 2 * probability - 1)))


def suppress(sightings: Iterable[Sighting]) -> list[Sighting]:
    """The best sighting of each eye, best first. Eyes' boxes are too flat for overlap to say which are the same."""
    kept: list[Sighting] = []
    for sighting in sorted(sightings, key=lambda sighting: -sighting.score):
        if not any(sighting.is_same_eye(other) for other in kept):
            kept.append(sighting)
    return kept


def describe(picture: np.ndarray, sighting: Sighting, id: int | None = None, measure: Measure = measure) -> Eye:
    """Settle on the likelier answers, and measure the eye in the full (height, width, 3) picture."""
    side, is_open = "left" if sighting.left >= 0.5 else "right", sighting.open
    points, measurements = measure(picture, sighting.points, side, is_open >= 0.5)
    return Eye(
        **vars(measurements),
        box=sighting.box,
        score=sighting.score,
        landmarks=landmarks.renumber(points, side),
        side=side,
        side_probability=max(sighting.left, 1 - sighting.left),
        glasses=sighting.glasses >= 0.5,
        glasses_probability=max(sighting.glasses, 1 - sighting.glasses),
        open=is_open >= 0.5,
        open_probability=max(is_open, 1 - is_open),
        face=sighting.face,
        id=id,
    )
