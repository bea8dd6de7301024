"""Pascal VOC: an XML file of boxes for each picture."""

import re
from pathlib import Path

from meleye.core.labels import LabelledImage
from meleye.datasets.formats import text
from meleye.datasets.formats.classes import facts_in, meaning
from meleye.datasets.formats.pictures import Pictures, check_size
from meleye.datasets.formats.shapes import Shape, assemble

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def recognises(path: Path) -> bool:
    return path.suffix.lower() == ".xml" and bool(re.search(r"<annotation[\s>/]|DOCTYPE annotation\b", text.head(path)))


def read(*files: Path) -> list[LabelledImage]:
    pictures = Pictures()
    drawings = [_drawing(path, pictures) for path in files]
    shapes = [shape for _, found in drawings for shape in found]
    # By the book a box lists its first and last pixel, from 1. Tools that count from 0 show it by a 0 or a fraction.
    if not any((shape.points < 1).any() or (shape.points % 1).any() for shape in shapes):
        for shape in shapes:
            shape.points.sort(0)
            shape.points[0] -= 1
    return assemble(drawings)


def _drawing(path: Path, pictures: Pictures) -> tuple[LabelledImage, list[Shape]]:
    root = text.parse_xml(path)
    with text.at(path, root.line):
        if root.tag != "annotation":
            raise ValueError(f"the root is <{root.tag[:60]}>. Give a VOC file, which starts with <annotation>.")
        picture = pictures.labelled_by(path, _value(root, "filename"))
        check_size(picture, *text.numbers(_value(root, f"size/{side}") or "0" for side in ("width", "height")))
    shapes = []
    for node in (*root.below("object"), *root.below("object/part")):
        with text.at(path, node.line):
            shapes.append(_shape(node, path))
    return LabelledImage(picture), shapes


def _shape(node: text.Node, path: Path) -> Shape:
    for tag in ("name", *(f"bndbox/{corner}" for corner in _CORNERS)):
        if not _value(node, tag):
            raise ValueError(f"the {node.tag} has no {tag}. Add it.")
    name = _value(node, "name")
    if _value(node, "difficult") == "1" and meaning(name).role in ("eye", "face"):
        name = "ignore"
    corners = text.numbers(_value(node, f"bndbox/{corner}") for corner in _CORNERS).reshape(2, 2)
    attributes = {_value(one, "name"): _value(one, "value") for one in node.below("attributes/attribute")}  # CVAT's
    return Shape(name, "box", corners, (path, node.line), facts=facts_in(attributes))


def _value(node: text.Node, path: str) -> str:
    return node.findtext(path, "").strip()
