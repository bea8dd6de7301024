"""Pascal VOC: an XML file of boxes for each picture."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.datasets.formats.common import text
from meleye.datasets.formats.common.attributes import read_attributes
from meleye.datasets.formats.common.classes import KNOWN_CLASSES, Classes
from meleye.datasets.formats.common.pictures import Pictures, check_size
from meleye.datasets.formats.common.shapes import Shape, assemble, turned_box

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


class _Object(NamedTuple):
    shape: Shape  # with the box as it is written
    degrees: float


class _File(NamedTuple):
    path: Path
    picture: Path
    objects: list[_Object]
    names_pascal: bool


def recognises(path: Path) -> bool:
    return path.suffix.lower() == ".xml" and bool(re.search(r"<annotation[\s>/]|DOCTYPE annotation\b", text.head(path)))


def read(*files: Path, classes: Classes = KNOWN_CLASSES, origin: int | None = None) -> list[LabelledImage]:
    """`origin` is 1 if a box lists its first and last pixel from 1, as by the book, and 0 if it lists its edges."""
    pictures = Pictures()
    found = [_read_file(path, pictures, classes) for path in files]
    origin = _stated_origin(found) if origin is None else origin
    for shape, degrees in (one for file in found for one in file.objects):
        shape.points = turned_box(np.sort(shape.points, 0) - [[origin], [0]], degrees)
    return assemble(((LabelledImage(file.picture), [one.shape for one in file.objects]) for file in found), classes)


def _stated_origin(files: Sequence[_File]) -> int:
    """Files that name PASCAL VOC as their source count from 1, and a corner at 0 shows that a set does not."""
    boxed = [file for file in files if file.objects]
    at_zero = next((file for file in boxed if any((one.shape.points < 1).any() for one in file.objects)), None)
    pascal = [file for file in boxed if file.names_pascal]
    if at_zero and not pascal:
        return 0
    if not at_zero and len(pascal) == len(boxed):
        return 1
    path = (at_zero or next(file for file in boxed if not file.names_pascal)).path
    seen = "has a corner at 0, yet its set names PASCAL VOC, which counts from 1"
    raise InputError(
        f"{path} {seen if at_zero else 'does not say whether its boxes count pixels from 0 or from 1'}. "
        "Give --origin 0 or origin=0 for labels from LabelImg, CVAT and most tools, or 1 for those by the book."
    )


def _read_file(path: Path, pictures: Pictures, classes: Classes) -> _File:
    root = text.parse_xml(path)
    with text.at(path, root.line):
        if root.tag != "annotation":
            raise ValueError(f"the root is <{root.tag[:60]}>. Give a VOC file, which starts with <annotation>.")
        picture = pictures.labelled_by(path, _value(root, "filename"))
        check_size(picture, *text.numbers(_value(root, f"size/{side}") or "0" for side in ("width", "height")))
    objects = []
    for node in (*root.below("object"), *root.below("object/part")):
        with text.at(path, node.line):
            objects.append(_object(node, path, classes))
    return _File(path, picture, objects, "PASCAL VOC" in _value(root, "source/annotation").upper())


def _object(node: text.Node, path: Path, classes: Classes) -> _Object:
    for tag in ("name", *(f"bndbox/{corner}" for corner in _CORNERS)):
        if not _value(node, tag):
            raise ValueError(f"the {node.tag} has no {tag}. Add it.")
    name = _value(node, "name")
    if _value(node, "difficult") == "1" and classes.meaning(name).role in ("eye", "face"):
        name = "ignore"
    corners = text.numbers(_value(node, f"bndbox/{corner}") for corner in _CORNERS).reshape(2, 2)
    stored = {_value(one, "name"): _value(one, "value") for one in node.below("attributes/attribute")}  # CVAT's
    (degrees,) = text.numbers([stored.get("rotation") or "0"])
    return _Object(Shape(name, "box", corners, (path, node.line), attributes=read_attributes(stored)), degrees)


def _value(node: text.Node, path: str) -> str:
    return node.findtext(path, "").strip()
