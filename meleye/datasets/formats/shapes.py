"""From the shapes that labelling tools store, to the eyes and faces of each picture."""

import logging
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from meleye.core import boxes, landmarks
from meleye.core.errors import InputError
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.core.measurements import Ellipse
from meleye.datasets.formats import parts
from meleye.datasets.formats.classes import Meaning, meaning
from meleye.datasets.formats.text import at, quoted
from meleye.geometry import fitting

MAX_EYE_SHAPES = 2000  # in one picture
# Larger parts come first, so that smaller ones find an eye to join. The number is the eye's width over the part's.
_ROLES = {"eye": 1.0, "upper": 1.0, "lower": 1.0, "iris": parts.IRISES_WIDE, "pupil": parts.PUPILS_WIDE, "point": 0.0}
_log = logging.getLogger(__name__)


@dataclass(eq=False)
class Shape:
    """One drawn thing. A box has two opposite corners as its points, and an ellipse its centre."""

    name: str  # its class
    kind: Literal["box", "ellipse", "polygon", "points", "skeleton"]
    points: np.ndarray  # (n, 2)
    place: tuple[Path, int | str | None]  # for errors
    ellipse: Ellipse | None = None
    keypoints: np.ndarray | None = None  # (29, 3) x, y and COCO's visibility
    facts: dict[str, Any] = field(default_factory=dict)
    group: str | int | None = None

    @property
    def meaning(self) -> Meaning:
        named = meaning(self.name)
        return Meaning("eye", {}) if named.role is None and self.keypoints is not None else named

    @property
    def bounds(self) -> np.ndarray:
        """(4,) x1 y1 x2 y2."""
        if self.ellipse is None:
            return np.concatenate([self.points.min(0), self.points.max(0)])
        angle = math.radians(self.ellipse.angle)
        turn = np.array([math.cos(angle), math.sin(angle)])
        size = np.hypot(self.ellipse.diameter * turn, self.ellipse.minor_diameter * turn[::-1])
        return boxes.around(self.points[0], size)


def ellipse_shape(name: str, ellipse: Ellipse, place: tuple[Path, int | str | None]) -> Shape:
    return Shape(name, "ellipse", np.array([ellipse.centre]), place, ellipse)


def as_keypoints(values: np.ndarray, indices: Sequence[int | None] | None = None) -> np.ndarray:
    """(29, 3) from a flat row of x y [visibility]. Without visibility, a point at or below (0, 0) is unlabelled."""
    indices = range(landmarks.COUNT) if indices is None else indices
    if len(values) not in (2 * len(indices), 3 * len(indices)):
        raise ValueError(f"there are {len(values)} numbers for an eye's {len(indices)} points. Give all or none.")
    if not any(index is not None for index in indices):
        raise ValueError("none of an eye's points has a known name. Use names such as inner_corner, or 1 to 29.")
    rows = values.reshape(len(indices), -1)
    if rows.shape[1] == 2:
        rows = np.column_stack([rows, 2 * (rows > 0).any(1)])
    keypoints = np.zeros((landmarks.COUNT, 3))
    keypoints[[index for index in indices if index is not None]] = rows[[index is not None for index in indices]]
    return keypoints


def assemble(drawings: Iterable[tuple[LabelledImage, list[Shape]]]) -> list[LabelledImage]:
    """Fill each picture's record from its shapes. Classes that are no part of an eye or a face are passed over."""
    images: list[LabelledImage] = []
    others: dict[str, Shape] = {}
    names_sides = False
    for image, shapes in drawings:
        by_role: dict[str | None, list[Shape]] = {role: [] for role in (*_ROLES, "face", "ignore", None)}
        for shape in shapes:
            by_role[shape.meaning.role].append(shape)
            names_sides |= "side" in shape.facts or "side" in shape.meaning.facts
        others |= {shape.name: shape for shape in by_role[None]}
        image.faces = np.reshape([shape.bounds for shape in by_role["face"]], (-1, 4))
        image.ignore = np.vstack([image.ignore, *(shape.bounds for shape in by_role["ignore"])])
        image.eyes = _eyes([shape for role in _ROLES for shape in by_role[role]])
        images.append(image)
    if others:
        file, names = next(iter(others.values())).place[0], ", ".join(map(quoted, list(others)[:10]))
        if not any(image.eyes or len(image.faces) for image in images):
            raise InputError(f"{file}: no class is an eye or a face: {names}. Name them such as eye, left_eye or face.")
        _log.warning("%s: passing over classes that are no eye or face: %s", file, names)
    if names_sides:
        _check_sides(images)
    else:
        _complete_sides([eye for image in images for eye in image.eyes])
    return images


class _Eye:
    """The shapes of one eye: at most one in each slot."""

    def __init__(self, first: Shape, centre: list[float], width: float) -> None:
        self.first, self.centre, self.width = first, centre, width
        self.slots: dict[str | int, Shape] = {}
        self.facts: dict[str, Any] = {}

    def takes(self, shape: Shape, slots: set[str | int], side: str | None, centre: list[float]) -> bool:
        if not slots.isdisjoint(self.slots) or side not in (None, self.facts.get("side", side)):
            return False
        if shape.group is not None and self.first.group is not None:
            return shape.group == self.first.group
        return math.dist(centre, self.centre) <= 0.6 * self.width or not self.width

    def label(self) -> EyeLabel:
        eye, slots = parts.EyeParts(facts=self.facts), self.slots
        if "box" in slots:
            eye.box = slots["box"].bounds
        if "keypoints" in slots:
            shape = slots["keypoints"]
            eye.keypoints = as_keypoints(shape.points.ravel()) if shape.keypoints is None else shape.keypoints
        for slot, shape in slots.items():
            if isinstance(slot, int):
                eye.keypoints[slot] = [*shape.points[0], 2]
        if "upper" in slots and "lower" in slots:
            eye.outline = fitting.outline_from_lids(slots["upper"].points, slots["lower"].points)
        elif "ring" in slots:
            eye.outline = fitting.outline_from_ring(slots["ring"].points)
        eye.pupil = _rim(slots["pupil"], None) if "pupil" in slots else None
        eye.iris = _rim(slots["iris"], eye.pupil) if "iris" in slots else None
        return eye.label()


def _eyes(shapes: list[Shape]) -> list[EyeLabel]:
    """Each shape joins the nearest eye of its group, or around it, that has no such part yet."""
    if len(shapes) > MAX_EYE_SHAPES:
        with at(*shapes[-1].place):
            raise ValueError(f"one picture has more than {MAX_EYE_SHAPES:,} shapes of eyes. Cut it into pieces.")
    eyes: list[_Eye] = []
    for shape in shapes:
        role, facts, _ = shape.meaning
        facts, bounds = facts | shape.facts, shape.bounds
        with at(*shape.place):
            slots, centre = _slots(shape), boxes.centres(bounds).tolist()
        takers = [eye for eye in eyes if eye.takes(shape, slots, facts.get("side"), centre)]
        if not takers:
            eyes.append(_Eye(shape, centre, boxes.sizes(bounds).max() * _ROLES[role or "eye"]))
        grouped = [eye for eye in takers if shape.group is not None and eye.first.group == shape.group]
        eye = min(grouped or takers or eyes[-1:], key=lambda eye: math.dist(centre, eye.centre))
        eye.slots |= dict.fromkeys(slots, shape)
        eye.facts = facts | eye.facts
    labels = []
    for eye in eyes:
        with at(*eye.first.place):
            labels.append(eye.label())
    return labels


def _slots(shape: Shape) -> set[str | int]:
    """The parts of an eye that a shape gives. A number is a landmark."""
    role, _, point = shape.meaning
    count = len(shape.points)
    if role == "point" or (role == "pupil" and shape.kind == "points" and count == 1):
        if count > 1:
            shape.points = boxes.centres(shape.bounds)[None]
        return {landmarks.PUPIL_CENTRE if point is None else point}
    if role != "eye":
        return {str(role)}
    if shape.kind in ("box", "ellipse"):
        return {"box"} if shape.keypoints is None else {"box", "keypoints"}
    if shape.kind == "skeleton" or (shape.kind == "points" and count == landmarks.COUNT):
        return {"keypoints"}
    if count < 4:
        raise ValueError(f"{quoted(shape.name)} has {count} points. Draw a box, an outline, or all 29 points.")
    return {"ring"}


def _rim(shape: Shape, pupil: Ellipse | None) -> Ellipse | None:
    if shape.kind == "box":
        return parts.ellipse(boxes.centres(shape.bounds), *boxes.sizes(shape.bounds))
    fit = fitting.fit_cut_rim if shape.kind == "polygon" else fitting.fit_rim
    return shape.ellipse or fit(shape.points, pupil)


def _check_sides(images: Sequence[LabelledImage]) -> None:
    """No format says whose left it means. In an upright picture the person's left eye is on the right."""
    pairs = [image.eyes for image in images if sorted(str(eye.side) for eye in image.eyes) == ["left", "right"]]
    swapped = sum((one.box[0] < other.box[0]) == (one.side == "left") for one, other in pairs)
    if swapped > max(2, len(pairs) / 2):
        _log.warning(
            "In %d of %d pictures such as %s, the eye called left is on the picture's left. meleye takes left to be "
            "the person's own: swap the names.",
            *(swapped, len(pairs), images[0].path),
        )


def _complete_sides(eyes: Sequence[EyeLabel]) -> None:
    """Where a set's numbering has shown many eyes to be right ones, it follows the side, and the others are left."""
    numbered = [eye for eye in eyes if landmarks.eye_width(eye.landmarks) > 0]
    if 4 * sum(eye.side == "right" for eye in numbered) >= len(numbered):
        for eye in numbered:
            eye.side = eye.side or "left"
