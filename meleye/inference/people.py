"""Joining eyes into people: a pair's eyes are of opposite sides, behind the same glasses, and in one face."""

import cmath
import math
from collections.abc import Sequence

import numpy as np

from meleye.core import boxes
from meleye.inference.detection import Detection, Window, logit, neighbours, sigmoid
from meleye.inference.settings import DetectorSettings

Person = tuple[Detection, ...]  # the right eye and the left, or one eye

_APART = (0.7, 3.2)  # the least and the most box widths between the centres of a person's eyes
_USUALLY_APART = 1.9
_MOST_TILT = 0.55  # radians between the line through the eyes and their own axes
_SURE_OF_SIDE = 0.9
# A face's width and height, and how far its middle lies below the eyes, in distances between them.
_FACE_WIDTH, _FACE_HEIGHT, _FACE_DROP = 2.25, 3.0, 0.33


def group(eyes: Sequence[Detection]) -> list[Person]:
    """Each eye in one person, with a partner if one fits."""
    fits = []
    for a, b in neighbours(eyes, _APART[1]):
        axis = cmath.rect(1, eyes[a].roll) + cmath.rect(1, eyes[b].roll)
        right, left = (a, b) if ((eyes[b].centre - eyes[a].centre) * axis.conjugate()).real > 0 else (b, a)
        if abs(axis) > 1.6 and (fit := _fit(eyes[right], eyes[left], axis)) > 0:
            fits.append((-fit, right, left))
    people: list[Person] = []
    alone = dict(enumerate(eyes))
    for _, right, left in sorted(fits):
        if right in alone and left in alone:
            people.append((alone.pop(right), alone.pop(left)))
    return people + [(eye,) for eye in alone.values()]


def agree(person: Person, settings: DetectorSettings) -> None:
    """Let a pair's eyes correct each other's side and glasses, in place."""
    if len(person) == 2:
        right, left = person
        right.left = sigmoid(logit(right.left) - settings.side_evidence)
        left.left = sigmoid(logit(left.left) + settings.side_evidence)
        if settings.share_glasses:
            right.glasses = left.glasses = sigmoid((logit(right.glasses) + logit(left.glasses)) / 2)


def nearness(person: Sequence[Window]) -> float:
    """The distance between the eyes in pixels, as it would be from the front."""
    return max(abs(person[0].centre - person[-1].centre), _USUALLY_APART * min(eye.width for eye in person))


def face_around(pair: Sequence[Window]) -> Window:
    """A face of usual proportions around the right and the left eye. Its width is the root of its box's area."""
    right, left = pair
    roll, size = cmath.phase(left.centre - right.centre), nearness(pair)
    middle = (right.centre + left.centre) / 2 + cmath.rect(_FACE_DROP * size, roll + math.pi / 2)
    return Window(middle, size * math.sqrt(_FACE_WIDTH * _FACE_HEIGHT), roll, min(right.score, left.score))


def face_box(pair: Sequence[Window]) -> np.ndarray:
    """(4,) x1 y1 x2 y2 of that face."""
    face, shape = face_around(pair), math.sqrt(_FACE_HEIGHT / _FACE_WIDTH)
    return boxes.around_turned(face.centre, face.width / shape, face.width * shape, face.roll)


def _fit(right: Detection, left: Detection, axis: complex) -> float:
    """Above 0 for a possible pair, and higher for a likelier one."""
    apart, (narrow, wide) = left.centre - right.centre, sorted((right.width, left.width))
    if abs(apart) < _APART[0] * wide or narrow < 0.45 * wide:
        return 0.0
    if right.left > _SURE_OF_SIDE and left.left < 1 - _SURE_OF_SIDE:  # cheek to cheek: two people
        return 0.0
    return right.score * left.score * (2 - right.left + left.left) * (_MOST_TILT - abs(cmath.phase(apart / axis)))
