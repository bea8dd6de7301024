"""A piece of a labelled picture as the network sees it, with its labels moved along."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from meleye.core import boxes, landmarks
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.core.view import View

_OTHER_SIDE = {"left": "right", "right": "left", None: None}
_PAIR_DISTANCES = (0.8, 3.5)  # box widths between one person's eyes


@dataclass(eq=False)
class TrainingEye(EyeLabel):
    """A label, with what training needs beyond it. Its box is sized along the eye's own axes once it is turned."""

    person: int | None = None  # the same number for the two eyes of a pair
    roll: float = 0.0  # radians
    visible: bool | None = True  # `None` where it is not known, or only partly so
    resolution: float = math.inf  # how many pixels of detail there are across its box

    def __post_init__(self) -> None:
        """Its label was checked, and it is copied for every tile."""


@dataclass(eq=False)
class Tile:
    """Pixels and labels in one coordinate frame. The eyes' landmarks are in image order."""

    pixels: np.ndarray  # (height, width, 3), or (height, width) once it is grey
    inside: np.ndarray  # (height, width) uint8, 1 where the pixels come from the picture
    eyes: list[TrainingEye]
    ignore: np.ndarray  # (n, 4)

    def shows(self, points: np.ndarray) -> np.ndarray:
        """(n,): whether each of (n, 2) points lies on the picture's pixels."""
        height, width = self.inside.shape
        return np.array([0 <= x < width and 0 <= y < height and self.inside[int(y), int(x)] for x, y in points], bool)

    def drop_eyes_outside(self) -> None:
        """An eye whose centre is not in sight counts neither as an eye nor as background."""
        seen = []
        for eye in self.eyes:
            if self.shows(boxes.centres(eye.box)[None])[0]:
                seen.append(eye)
            else:
                self.ignore = np.vstack([self.ignore, eye.box])
        self.eyes = seen

    def turn(self) -> None:
        """A quarter turn anticlockwise. It comes after the painting, which takes eyes to be roughly level."""
        width = self.inside.shape[1]

        def move(points: np.ndarray) -> np.ndarray:
            return np.stack([points[..., 1], width - points[..., 0]], axis=-1)

        self.pixels, self.inside = np.rot90(self.pixels), np.rot90(self.inside)
        self.ignore = boxes.around(move(boxes.centres(self.ignore)), boxes.sizes(self.ignore)[:, ::-1])
        for eye in self.eyes:
            eye.box = boxes.around(move(boxes.centres(eye.box)), boxes.sizes(eye.box))
            eye.landmarks, eye.roll = move(eye.landmarks), math.remainder(eye.roll - math.pi / 2, math.tau)

    def paste(self, other: "Tile", x: int, y: int) -> None:
        """Lay `other` over this tile, with its top-left corner at `x`, `y`. Both are in colour."""
        height, width = other.inside.shape
        np.copyto(self.pixels[y : y + height, x : x + width], other.pixels, where=other.inside[..., None] > 0)
        shift, first = np.array([x, y, x, y]), 1 + max((eye.person or 0 for eye in self.eyes), default=0)
        for eye in other.eyes:
            person = None if eye.person is None else first + eye.person
            self.eyes.append(replace(eye, box=eye.box + shift, landmarks=eye.landmarks + shift[:2], person=person))
        clipped = np.clip(other.ignore, 0, [width, height, width, height])
        self.ignore = np.vstack([self.ignore, clipped[(boxes.sizes(clipped) > 0).all(1)] + shift])


def for_training(image: LabelledImage) -> LabelledImage:
    """`image` with a `TrainingEye` for each label that has a size. Eyes that lie as a person's do are paired."""
    if all(isinstance(eye, TrainingEye) for eye in image.eyes):
        return image
    eyes = [TrainingEye(**vars(eye)) for eye in image.eyes if (boxes.sizes(eye.box) > 0).all()]
    for eye in eyes:
        if has_corners(eye):
            eye.roll = landmarks.eye_roll(landmarks.renumber(eye.landmarks, eye.side))
    for person, pair in enumerate(_pairs(eyes)):
        pair[0].person = pair[1].person = person
    return replace(image, eyes=list(eyes))


def cut_tile(image: LabelledImage, picture: np.ndarray, view: View) -> Tile:
    """What `view` shows of `picture`, which holds `image`'s pixels. A mirroring view swaps the sides."""
    image = for_training(image)
    pixels, inside = view.cut(picture)
    places = _move_boxes(np.reshape([eye.box for eye in image.eyes], (-1, 4)), view)
    reach = 2 * boxes.sizes(places)[:, :1]  # a partner just outside still matters
    near = ((places[:, 2:] > -reach) & (places[:, :2] < view.size + reach)).all(1)
    eyes = [_move_eye(image.eyes[n], places[n], view) for n in np.flatnonzero(near)]  # type: ignore[arg-type]
    # A face that has a box and no eye labels still has eyes.
    unlabelled = image.ignore if image.eyes else np.vstack([image.ignore, image.faces])
    return Tile(pixels, inside, eyes, _move_boxes(unlabelled, view))


def has_lids(eye: EyeLabel) -> bool:
    return not np.isnan(eye.landmarks.take(landmarks.OUTLINE, 0).sum())


def has_corners(eye: EyeLabel) -> bool:
    return landmarks.eye_width(eye.landmarks) > 0


def box_width(eye: EyeLabel) -> float:
    """Along the eye's own axis, where its corners tell that."""
    if has_corners(eye):
        return (1 + 2 * landmarks.BOX_MARGIN) * landmarks.eye_width(eye.landmarks)
    return float(eye.box[2] - eye.box[0])


def blend(pixels: np.ndarray, paint: np.ndarray | float, cover: np.ndarray) -> None:
    """Lay `paint` over float32 grey or colour `pixels`, in place, with a (height, width) opacity."""
    pixels += (paint - pixels) * (cover if pixels.ndim == 2 else cover[..., None])


def _pairs(eyes: Sequence[TrainingEye]) -> list[tuple[TrainingEye, TrainingEye]]:
    fits = []
    for right, left in itertools.permutations(eyes, 2):
        x, y = (boxes.centres(left.box) - boxes.centres(right.box)).tolist()
        apart = math.hypot(x, y) / max(box_width(right), box_width(left))
        along = math.cos(math.atan2(y, x) - right.roll) > 0.7
        if (right.side, left.side) == ("right", "left") and along and _PAIR_DISTANCES[0] < apart < _PAIR_DISTANCES[1]:
            fits.append((apart, right, left))
    pairs: list[tuple[TrainingEye, TrainingEye]] = []
    for _, right, left in sorted(fits, key=lambda fit: fit[0]):
        if not any(right in pair or left in pair for pair in pairs):
            pairs.append((right, left))
    return pairs


def _move_boxes(corners: np.ndarray, view: View) -> np.ndarray:
    return boxes.around(view.from_picture(boxes.centres(corners)), boxes.sizes(corners) * view.scale)


def _move_eye(eye: TrainingEye, box: np.ndarray, view: View) -> TrainingEye:
    points, side = view.from_picture(landmarks.renumber(eye.landmarks, eye.side)), eye.side
    x, y = view.linear @ (math.cos(eye.roll), math.sin(eye.roll))
    if view.mirrors:
        points, side, x, y = points[landmarks.MIRROR], _OTHER_SIDE[side], -x, -y
    box = landmarks.eye_box(points) if has_lids(eye) and not eye.rough_box else box
    resolution = min(eye.resolution, box_width(eye) * min(1, view.scale))
    return replace(eye, box=box, landmarks=points, side=side, roll=math.atan2(y, x), resolution=resolution)
