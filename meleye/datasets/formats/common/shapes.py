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
from meleye.datasets.formats.common import fitting, parts
from meleye.datasets.formats.common.classes import Classes, Meaning, as_argument, ask_about, class_name
from meleye.datasets.formats.common.text import at, quoted

MAX_EYE_SHAPES = 2000  # in one picture
# Larger parts come first, so that smaller ones find an eye to join. The number is the eye's width over the part's.
_ROLES = {"eye": 1.0, "upper": 1.0, "lower": 1.0, "iris": parts.IRISES_WIDE, "pupil": parts.PUPILS_WIDE, "point": 0.0}
_log = logging.getLogger(__name__)


@dataclass(eq=False)
class Shape:
    """One drawn thing. A box's points are two opposite corners, or all four in order. An ellipse's is its centre."""

    name: str  # its class
    kind: Literal["box", "ellipse", "polygon", "points", "skeleton"]
    points: np.ndarray  # (n, 2)
    place: tuple[Path, int | str | None]  # for errors
    ellipse: Ellipse | None = None
    keypoints: np.ndarray | None = None  # (29, 3) x, y and COCO's visibility
    attributes: dict[str, Any] = field(default_factory=dict)
    group: str | int | None = None
    meaning: Meaning = field(init=False)  # which `assemble` looks up

    @property
    def bounds(self) -> np.ndarray:
        """(4,) x1 y1 x2 y2."""
        if self.ellipse is None:
            return np.concatenate([self.points.min(0), self.points.max(0)])
        angle = math.radians(self.ellipse.angle)
        turn = np.array([math.cos(angle), math.sin(angle)])
        size = np.hypot(self.ellipse.diameter * turn, self.ellipse.minor_diameter * turn[::-1])
        return boxes.around(self.points[0], size)


def turned_box(corners: np.ndarray, degrees: float) -> np.ndarray:
    """(4, 2) corners in order, for (2, 2) opposite ones that are turned clockwise about their middle."""
    if not degrees % 360:
        return corners
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    offsets = (corners[1] - corners[0]) / 2 * [[-1, -1], [1, -1], [1, 1], [-1, 1]]
    return corners.mean(0) + offsets @ [[cos, sin], [-sin, cos]]


def box_or_polygon(name: str, points: np.ndarray, place: tuple[Path, int | str | None]) -> Shape:
    """For formats that write a box, turned or not, as a polygon. Resizing the picture may have sheared it."""
    if len(points) > 3 and np.array_equal(points[0], points[-1]):
        points = points[:-1]
    return Shape(name, "box" if _is_parallelogram(points) else "polygon", points, place)


def _is_parallelogram(points: np.ndarray) -> bool:
    return (
        len(points) == 4 and math.dist(points[0] + points[2], points[1] + points[3]) <= 0.04 * np.ptp(points, 0).max()
    )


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


def assemble(annotated: Iterable[tuple[LabelledImage, list[Shape]]], classes: Classes) -> list[LabelledImage]:
    """Fill each picture's record from its shapes."""
    annotated = list(annotated)
    _look_up([shape for _, shapes in annotated for shape in shapes], classes)
    for image, shapes in annotated:
        by_role = {role: [one for one in shapes if one.meaning.role == role] for role in (*_ROLES, "face", "ignore")}
        image.faces = np.reshape([shape.bounds for shape in by_role["face"]], (-1, 4))
        image.ignore = np.vstack([image.ignore, *(shape.bounds for shape in by_role["ignore"])])
        image.eyes = _eyes([shape for role in _ROLES for shape in by_role[role]])
    _check_sides(annotated, classes)
    return [image for image, _ in annotated]


def _look_up(shapes: list[Shape], classes: Classes) -> None:
    """Give each shape its meaning. An unknown class may be an eye, which training would learn as background."""
    with_points = {shape.name for shape in shapes if shape.keypoints is not None}
    for shape in shapes:
        shape.meaning = classes.meaning(shape.name, shape.name in with_points)
    # A drawn sclera is the whole opening in some sets, and the white on one side of the iris in others.
    if unknown := [shape for shape in shapes if shape.meaning.role in (None, "sclera")]:
        names = list(dict.fromkeys(shape.name for shape in unknown))
        with at(*unknown[0].place):
            raise ValueError(f"unknown classes: {', '.join(map(quoted, names[:8]))}. {ask_about(names)}")
    others = [shape for shape in shapes if shape.meaning.role == "other"]
    if names := list(dict.fromkeys(shape.name for shape in others if shape.name not in classes)):
        file, listed = others[0].place[0], ", ".join(map(quoted, names[:8]))
        if len(others) == len(shapes):
            raise InputError(f"{file}: no class is an eye or a face: {listed}. {ask_about(names)}")
        _log.warning("%s: passing over classes that are no eye or face: %s", file, listed)


class _Eye:
    """The shapes of one eye: at most one in each slot."""

    def __init__(self, first: Shape, centre: list[float], width: float) -> None:
        self.first, self.centre, self.width = first, centre, width
        self.slots: dict[str | int, Shape] = {}
        self.attributes: dict[str, Any] = {}

    def takes(self, shape: Shape, slots: set[str | int], side: str | None, centre: list[float]) -> bool:
        if not slots.isdisjoint(self.slots) or side not in (None, self.attributes.get("side", side)):
            return False
        if shape.group is not None and self.first.group is not None:
            return shape.group == self.first.group
        return math.dist(centre, self.centre) <= 0.6 * self.width or not self.width

    def label(self) -> EyeLabel:
        eye, slots = parts.EyeParts(attributes=self.attributes), self.slots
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
        role, attributes, _ = shape.meaning
        attributes, bounds = attributes | shape.attributes, shape.bounds
        with at(*shape.place):
            slots, centre = _slots(shape), boxes.centres(bounds).tolist()
        candidates = [eye for eye in eyes if eye.takes(shape, slots, attributes.get("side"), centre)]
        if not candidates:
            eyes.append(_Eye(shape, centre, boxes.sizes(bounds).max() * _ROLES[role or "eye"]))
        grouped = [eye for eye in candidates if shape.group is not None and eye.first.group == shape.group]
        eye = min(grouped or candidates or eyes[-1:], key=lambda eye: math.dist(centre, eye.centre))
        eye.slots |= dict.fromkeys(slots, shape)
        eye.attributes = attributes | eye.attributes
    labels = []
    for eye in eyes:
        with at(*eye.first.place):
            labels.append(eye.label())
    _complete_pair(labels, [eye.attributes for eye in eyes])
    return labels


def _complete_pair(eyes: list[EyeLabel], stated: list[dict[str, Any]]) -> None:
    """An eye of unknown side is numbered as a left eye too, unless its partner shows that numbers follow the side."""
    if not any("side" in attributes for attributes in stated) and {eye.side for eye in eyes} == {"right", None}:
        for eye in eyes:
            if landmarks.eye_width(eye.landmarks) > 0:
                eye.side = eye.side or "left"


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
    if shape.kind in ("box", "ellipse") or (shape.kind == "polygon" and _is_rectangle(shape.points)):
        return {"box"} if shape.keypoints is None else {"box", "keypoints"}
    if shape.kind == "skeleton" or (shape.kind == "points" and count == landmarks.COUNT):
        return {"keypoints"}
    if count < 4:
        raise ValueError(f"{quoted(shape.name)} has {count} points. Draw a box, an outline, or all 29 points.")
    return {"ring"}


def _is_rectangle(points: np.ndarray) -> bool:
    return _is_parallelogram(points) and math.isclose(math.dist(*points[::2]), math.dist(*points[1::2]), rel_tol=0.04)


def _rim(shape: Shape, pupil: Ellipse | None) -> Ellipse | None:
    if shape.kind == "box" and _is_parallelogram(shape.points):
        # The ellipse that touches each side's middle: the sides are two of its conjugate diameters.
        axes, (major, minor), _ = np.linalg.svd(np.diff(shape.points[:3], axis=0).T)
        return parts.ellipse(shape.points.mean(0), major, minor, math.degrees(math.atan2(axes[1, 0], axes[0, 0])))
    if shape.kind == "box":
        return parts.ellipse(boxes.centres(shape.bounds), *boxes.sizes(shape.bounds))
    fit = fitting.fit_cut_rim if shape.kind == "polygon" else fitting.fit_rim
    return shape.ellipse or fit(shape.points, pupil)


def _check_sides(annotated: Sequence[tuple[LabelledImage, list[Shape]]], classes: Classes) -> None:
    """No format says whose left it means. In an upright picture the person's left eye is on the right."""
    pairs = [(image, shapes) for image, shapes in annotated if _is_pair(image.eyes)]
    swapped = [(image, shapes) for image, shapes in pairs if _is_swapped(*image.eyes)]
    if len(swapped) <= max(2, len(pairs) / 2):  # a few pictures may be mirrored
        return
    seen = f"in {len(swapped)} of {len(pairs)} pictures, such as {swapped[0][0].path}, the left eye is on the left"
    sided = [
        shape for _, shapes in swapped for shape in shapes if "side" in shape.meaning.attributes | shape.attributes
    ]
    # Only a class's name is in doubt: a `side` attribute, and whatever `classes` says, is in meleye's own terms.
    if named := [shape for shape in sided if "side" not in shape.attributes and shape.name not in classes]:
        turned = {shape.name: _other_side(shape.meaning) for shape in named}
        with at(named[0].place[0]):
            raise ValueError(
                f"{seen}, as a viewer sees it. meleye takes the person's own side: swap them with "
                f"{as_argument(turned)}. If the pictures are mirrored or upside down, give each class its own side."
            )
    if any("side" in shape.attributes for shape in sided):
        _log.warning("%s: %s. `side` is the person's own: check it.", sided[0].place[0], seen)


def _is_pair(eyes: list[EyeLabel]) -> bool:
    return len(eyes) == 2 and {eye.side for eye in eyes} == {"left", "right"}


def _is_swapped(one: EyeLabel, other: EyeLabel) -> bool:
    x, y = boxes.centres(other.box) - boxes.centres(one.box)
    return abs(x) > abs(y) and (x > 0) == (one.side == "left")


def _other_side(meaning: Meaning) -> str:
    role, attributes, point = meaning
    attributes = attributes | {"side": "left" if attributes["side"] == "right" else "right"}
    return class_name(str(role) if point is None else landmarks.NAMES[point], attributes)
