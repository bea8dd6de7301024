"""LabelMe: a JSON file for each picture."""

import math
import re
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from meleye.core.labels import LabelledImage
from meleye.datasets.formats.common import parts, text
from meleye.datasets.formats.common.attributes import read_attributes
from meleye.datasets.formats.common.classes import KNOWN_CLASSES, Classes
from meleye.datasets.formats.common.pictures import Pictures, check_size
from meleye.datasets.formats.common.shapes import Shape, assemble

# A painted mask's points are its bounds. X-AnyLabeling calls a turned box `rotation`.
_BOXES = ("rectangle", "oriented_rectangle", "rotation", "mask")
_OPEN_SHAPES = ("point", "points", "line", "linestrip")


class _Shape(msgspec.Struct):
    label: str
    points: Annotated[list[tuple[text.Coordinate, text.Coordinate]], msgspec.Meta(min_length=1)]
    shape_type: str | None = None
    group_id: int | str | None = None
    flags: dict[str, Any] | None = None


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    image_path: str
    image_width: float | None = None
    image_height: float | None = None


def recognises(path: Path) -> bool:
    return path.suffix.lower() == ".json" and bool(re.search(r'"(shapes|imagePath|imageData)"\s*:', text.head(path)))


def read(*files: Path, classes: Classes = KNOWN_CLASSES) -> list[LabelledImage]:
    pictures = Pictures()
    return assemble((_annotated_image(path, pictures) for path in files), classes)


def _annotated_image(path: Path, pictures: Pictures) -> tuple[LabelledImage, list[Shape]]:
    data = text.parse_json(path, _File)
    with text.at(path):
        picture = pictures.labelled_by(path, data.image_path)
        check_size(picture, data.image_width, data.image_height)
    shapes = []
    for index, entry in enumerate(data.shapes):
        place = path, f"shapes[{index}]"
        with text.at(*place):
            shapes.append(_shape(entry, place))
    return LabelledImage(picture), shapes


def _shape(entry: _Shape, place: tuple[Path, str]) -> Shape:
    flags = entry.flags or {}
    sides = [side for side in ("left", "right") if flags.get(side)]
    attributes = read_attributes(flags | ({"side": sides[0]} if len(sides) == 1 else {}))
    group = None if entry.group_id in (None, "") else str(entry.group_id)
    shape = Shape(entry.label, "points", np.array(entry.points), place, attributes=attributes, group=group)
    if entry.shape_type in (*_BOXES, "circle") and len(entry.points) < 2:
        raise ValueError(f"the {entry.shape_type} has one point. Draw it again.")
    if entry.shape_type in _BOXES:
        shape.kind = "box"
    elif entry.shape_type == "circle":
        diameter = 2 * math.dist(*entry.points[:2])
        shape.kind, shape.points = "ellipse", shape.points[:1]
        shape.ellipse = parts.ellipse(shape.points[0], diameter, diameter)
    elif entry.shape_type in ("polygon", None):
        shape.kind = "polygon"
    elif entry.shape_type not in _OPEN_SHAPES:
        raise ValueError(f"it is a {text.quoted(entry.shape_type)}. Draw a rectangle, circle, polygon, line or point.")
    return shape
