"""What one eye says about another: eyes come in pairs, of opposite sides, behind the same glasses, above a mouth."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from meleye.core import landmarks
from meleye.inference.sighting import Sighting, logit, sigmoid

Pair = tuple[Sighting, Sighting]  # from left to right in the picture

_APART = 1.9  # box widths between the centres of a person's eyes
_SIDE_EVIDENCE, _PAIR_EVIDENCE = 4.0, 1.0  # log odds that a partner adds
_SURE_OF_SIDE = 0.9


def find_pairs(sightings: Sequence[Sighting]) -> list[Pair]:
    """The sightings that lie as one person's eyes do. Each is in one pair at most."""
    ordered = sorted(sightings, key=lambda sighting: sighting.centre)
    fits = [(fit, pair) for pair in itertools.combinations(ordered, 2) if (fit := _fit(*pair)) > 0]
    pairs: list[Pair] = []
    taken: set[Sighting] = set()
    for _, pair in sorted(fits, key=lambda entry: -entry[0]):
        if taken.isdisjoint(pair):
            pairs.append(pair)
            taken.update(pair)
    return pairs


def agree(first: Sighting, second: Sighting) -> None:
    """Let a pair's eyes correct each other, in place. The one on the picture's left is the person's right."""
    first.left = sigmoid(logit(first.left) - _SIDE_EVIDENCE)
    second.left = sigmoid(logit(second.left) + _SIDE_EVIDENCE)
    first.glasses = second.glasses = sigmoid((logit(first.glasses) + logit(second.glasses)) / 2)
    support = [_PAIR_EVIDENCE * other.score for other in (second, first)]
    for sighting, evidence in zip((first, second), support, strict=True):
        sighting.score = sigmoid(logit(sighting.score) + evidence)


def partner_of(sighting: Sighting) -> Sighting:
    """Where the other eye would be, with no score."""
    shift = landmarks.eye_axes(sighting.points)[0] * _APART * sighting.width * (-1 if sighting.left > 0.5 else 1)
    return Sighting(sighting.box + np.tile(shift, 2), 0.0, 0.5, 0.5, sighting.points + shift)


def is_on_face_of(sighting: Sighting, pair: Pair) -> bool:
    """Whether a third sighting lies on the pair's brows, nose or mouth."""
    (x1, y1), (x2, y2), (x, y) = pair[0].centre, pair[1].centre, sighting.centre
    place = complex(x - (x1 + x2) / 2, y - (y1 + y2) / 2) / complex(x2 - x1, y2 - y1)  # in distances between the eyes
    reach = 0.9 - 0.3 * max(0, place.imag - 0.6)  # someone behind may show beside the jaw
    return abs(place.real) < reach and -0.7 < place.imag < 1.8


def _fit(first: Sighting, second: Sighting) -> float:
    """Above 0 for a possible pair, and higher for a likelier one."""
    (x1, y1), (x2, y2) = first.centre, second.centre
    narrow, wide = sorted((first.width, second.width))
    if not 0.9 * wide < math.hypot(x2 - x1, y2 - y1) < 3 * wide or narrow < 0.45 * wide:
        return 0.0
    if first.left > _SURE_OF_SIDE and second.left < 1 - _SURE_OF_SIDE:  # cheek to cheek: two people
        return 0.0
    tilt = abs(math.atan2(y2 - y1, x2 - x1) - (first.roll + second.roll) / 2)
    return first.score * second.score * (2 - first.left + second.left) * (0.45 - tilt)
