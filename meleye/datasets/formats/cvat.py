"""CVAT for images 1.1."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import msgspec
import numpy as np

from meleye.core import boxes, landmarks
from meleye.core.errors import InputError
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.datasets.formats.common import parts, splits, text
from meleye.datasets.formats.common.attributes import (
    DECIMALS,
    PictureAttributes,
    eye_attributes,
    keypoints_of,
    picture_attributes,
    read_attributes,
)
from meleye.datasets.formats.common.classes import KNOWN_CLASSES, Classes, are_eye_points
from meleye.datasets.formats.common.pictures import Pictures, check_size
from meleye.datasets.formats.common.shapes import Shape, as_keypoints, assemble, turned_box
from meleye.io.images import image_size

_CORNERS = ("xtl", "ytl", "xbr", "ybr")
_PICTURE_TAG = "picture"
_YES_OR_NO = ["unknown", "true", "false"]
_SIDES = ["unknown", "left", "right"]
_EYE_ATTRIBUTES = {"side": _SIDES, "glasses": _YES_OR_NO, "open": _YES_OR_NO, "rough_box": ["false", "true"]}
_PICTURE_ATTRIBUTES = {"subject": [""], "framing": [""], "side": _SIDES, "model_labelled": ["false", "true"]}
_PICTURE_ATTRIBUTES["split"] = ["unknown", "train", "val", "test"]


def recognises(path: Path) -> bool:
    if path.suffix.lower() != ".xml":
        return False
    start = text.head(path)
    return bool(re.search(r"<annotations[\s>/]|DOCTYPE annotations", start)) or path.stem.lower() == "annotations"


def read(*files: Path, classes: Classes = KNOWN_CLASSES) -> list[LabelledImage]:
    pictures = Pictures()
    return [image for path in files for image in assemble(_annotated_images(path, pictures, classes), classes)]


def _annotated_images(path: Path, pictures: Pictures, classes: Classes) -> Iterator[tuple[LabelledImage, list[Shape]]]:
    root = text.parse_xml(path)
    if root.find("track") is not None:
        raise InputError(f"{path} holds tracks. Export the task as 'CVAT for images 1.1', with its images.")
    subsets = defaultdict(list)  # a project's export has a folder for each
    for entry in root.below("image"):
        subsets[entry.get("subset", "default")].append(entry.get("name", ""))
    here, *homes = pictures.near(path.parent)
    finders = {
        subset: pictures.finder(names, [*filter(None, (pictures.child(home, subset) for home in homes)), *homes, here])
        for subset, names in subsets.items()
    }
    for entry in root.below("image"):
        with text.at(path, entry.line):
            picture = finders[entry.get("subset", "default")](entry.required("name"))
            check_size(picture, *text.numbers(entry.get(side) or "0" for side in ("width", "height")))
            tags = [_stored_attributes(tag) for tag in entry.below("tag") if tag.get("label") == _PICTURE_TAG]
            known = {name: value for tag in tags for name, value in tag.items() if value}
            attributes = msgspec.convert(known, PictureAttributes, strict=False)
            named = (entry.get("subset", ""), attributes.split or "", path.stem)
            attributes.split = next(filter(splits.named, named), None)
        shapes = []
        for node in entry.below():
            with text.at(path, node.line):
                is_drawn = node.tag != "tag" and node.get("outside") != "1"
                if is_drawn and (shape := _shape(node, classes, (path, node.line))):
                    shape.attributes, group = read_attributes(_stored_attributes(node)), node.get("group_id", "0")
                    shape.group = None if group == "0" else group
                    shapes.append(shape)
        yield LabelledImage(picture, **attributes.fields()), shapes


def _stored_attributes(node: text.Node) -> dict[str, str]:
    return {child.get("name", ""): (child.text or "").strip() for child in node.below("attribute")}


def _shape(node: text.Node, classes: Classes, place: tuple[Path, int]) -> Shape | None:
    name = node.required("label")
    (degrees,) = text.numbers([node.get("rotation", "0")])
    if node.tag == "box":
        return Shape(name, "box", turned_box(text.numbers(map(node.required, _CORNERS)).reshape(2, 2), degrees), place)
    if node.tag == "ellipse":
        centre, radii = text.numbers(map(node.required, ("cx", "cy", "rx", "ry"))).reshape(2, 2)
        return Shape(name, "ellipse", centre[None], place, parts.ellipse(centre, 2 * radii[0], 2 * radii[1], degrees))
    if node.tag in ("polygon", "polyline", "points"):
        return Shape(name, "polygon" if node.tag == "polygon" else "points", _points(node), place)
    if node.tag == "skeleton":
        return _skeleton(node, name, classes, place)
    if classes.meaning(name).role != "other":
        raise ValueError(f"{text.quoted(name)} is a <{node.tag}>. Convert it to a polygon in CVAT, or draw a box.")
    return None


def _points(node: text.Node) -> np.ndarray:
    pairs = [pair.split(",") for pair in node.required("points").strip().strip(";").split(";")]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("the points are not pairs. Write them as `x,y;x,y`.")
    return text.numbers(word for pair in pairs for word in pair).reshape(-1, 2)


def _skeleton(node: text.Node, name: str, classes: Classes, place: tuple[Path, int]) -> Shape | None:
    children = node.below("points")
    rows = np.zeros((len(children), 3))
    for row, child in zip(rows, children, strict=True):
        if child.get("outside") != "1":
            row[:] = *_points(child)[0], 1 if child.get("occluded") == "1" else 2
    if not rows.any():
        return None
    shape = Shape(name, "skeleton", rows[rows[:, 2] > 0, :2], place)
    indices = classes.point_indices([child.required("label") for child in children])
    if classes.meaning(name, are_eye_points(indices)).role == "eye":
        shape.keypoints = as_keypoints(rows.ravel(), indices)
    return shape


def write(images: Sequence[LabelledImage], folder: Path) -> None:
    """`annotations.xml`, and `labels.json` to paste into a task's Raw label editor, since CVAT imports no labels."""
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    labels = _label_definitions(_further_attributes(images) | _EYE_ATTRIBUTES)
    _describe(SubElement(SubElement(SubElement(root, "meta"), "task"), "labels"), labels)
    for number, image in enumerate(images):
        width, height = image_size(image.path)
        name = image.path.relative_to(folder / "images").as_posix()
        entry = SubElement(root, "image", id=str(number), name=name, width=str(width), height=str(height))
        source = "auto" if image.model_labelled else "file"
        if attributes := picture_attributes(image):
            _add_attributes(SubElement(entry, "tag", label=_PICTURE_TAG, source=source), attributes)
        for group, eye in enumerate(image.eyes, 1):
            _add_eye(entry, eye, {"source": source, "group_id": str(group)})
        for label, regions in (("face", image.faces), ("ignore", image.ignore)):
            for box in regions:
                _add_box(entry, label, box, {"source": source})
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(folder / "annotations.xml", "utf-8", xml_declaration=True)
    (folder / "labels.json").write_text(json.dumps(labels, indent=2))


def _add_eye(entry: Element, eye: EyeLabel, common: dict[str, str]) -> None:
    """A box that follows from the lids is left out, so that it still does after they are corrected."""
    attributes, rows = eye.attributes | eye_attributes(eye), keypoints_of(eye)
    if eye.rough_box or not np.allclose(eye.box, landmarks.eye_box(eye.landmarks), 0, 10**-DECIMALS):
        _add_attributes(_add_box(entry, "eye_box", eye.box, common), attributes)
    if not rows[:, 2].any():
        return
    skeleton = SubElement(entry, "skeleton", common, label="eye", z_order="0")
    # An unlabelled point waits in a likely place for someone to switch it on.
    likely = boxes.centres(eye.box) + landmarks.renumber(_plain_eye(), eye.side) * boxes.sizes(eye.box)[0]
    for name, (*point, seen), spare in zip(landmarks.NAMES, rows, likely, strict=True):
        flags = {"outside": str(int(seen == 0)), "occluded": str(int(seen == 1)), "source": common["source"]}
        SubElement(skeleton, "points", flags, label=name, points=",".join(map(_number, point if seen else spare)))
    _add_attributes(skeleton, attributes)


def _add_box(entry: Element, label: str, box: np.ndarray, common: dict[str, str]) -> Element:
    corners = dict(zip(_CORNERS, map(_number, box), strict=True))
    return SubElement(entry, "box", {"label": label, **common, "occluded": "0", **corners, "z_order": "0"})


def _add_attributes(node: Element, attributes: dict[str, Any]) -> None:
    for name, value in attributes.items():
        shown = str(value).lower() if isinstance(value, bool) else str(value)
        SubElement(node, "attribute", name=name).text = "".join(c if c.isprintable() else " " for c in shown)


def _number(value: float) -> str:
    return str(round(float(value), DECIMALS))


def _plain_eye() -> np.ndarray:
    """(29, 2) points of an open eye in image order, around (0, 0), in box widths."""
    points, along = np.zeros((landmarks.COUNT, 2)), np.arange(-3, 4) / 4
    points[[landmarks.INNER_CORNER, landmarks.OUTER_CORNER], 0] = -0.43, 0.43
    for lid, bulge in ((landmarks.UPPER_LID, -0.22), (landmarks.LOWER_LID, 0.2)):
        points[lid] = np.column_stack([0.43 * along, bulge * (1 - along**2)])
    for rim, radius in ((landmarks.PUPIL_RIM, 0.07), (landmarks.IRIS_RIM, 0.17)):
        points[rim] = landmarks.rim_points(np.zeros(2), (radius, radius), 0, 0)
    return points


def _further_attributes(images: Sequence[LabelledImage]) -> dict[str, list[str]]:
    """The choices for each: unknown, and then every class that is labelled."""
    choices: dict[str, list[str]] = {}
    for name, word in sorted({pair for image in images for eye in image.eyes for pair in eye.attributes.items()}):
        choices.setdefault(name, ["unknown"]).append(word)
    return choices


def _label_definitions(of_eyes: dict[str, list[str]]) -> list[dict[str, Any]]:
    def label(name: str, kind: str, attributes: dict[str, list[str]] | None = None) -> dict[str, Any]:
        definitions = [
            {"name": key, "mutable": False, "input_type": "select" if values[0] else "text", "values": values}
            | {"default_value": values[0]}
            for key, values in (attributes or {}).items()
        ]
        return {"name": name, "type": kind, "attributes": definitions}

    points, outline = (50 + 100 * _plain_eye()).round(1), landmarks.OUTLINE
    svg = [
        f'<line x1="{points[one, 0]}" y1="{points[one, 1]}" x2="{points[two, 0]}" y2="{points[two, 1]}" '
        f'data-type="edge" data-node-from="{one + 1}" data-node-to="{two + 1}"></line>'
        for one, two in zip(outline, np.roll(outline, -1), strict=True)
    ] + [
        f'<circle r="0.75" cx="{x}" cy="{y}" data-type="element node" data-element-id="{n}" data-node-id="{n}" '
        f'data-label-name="{name}"></circle>'
        for n, (name, (x, y)) in enumerate(zip(landmarks.NAMES, points, strict=True), 1)
    ]
    skeleton = {"sublabels": [label(name, "points") for name in landmarks.NAMES], "svg": "\n".join(svg)}
    return [
        label("eye", "skeleton", of_eyes) | skeleton,
        label("eye_box", "rectangle", of_eyes),
        label("face", "rectangle"),
        label("ignore", "rectangle"),
        label(_PICTURE_TAG, "tag", _PICTURE_ATTRIBUTES),
    ]


def _describe(parent: Element, labels: list[dict[str, Any]], skeleton: str | None = None) -> None:
    """The definitions as CVAT's own exports have them, for other programs that read those."""
    for label in labels:
        node = SubElement(parent, "label")
        for key, value in (label | {"parent": skeleton}).items():
            if isinstance(value, str):
                SubElement(node, key).text = value
        attributes = SubElement(node, "attributes")
        for attribute in label["attributes"]:
            child = SubElement(attributes, "attribute")
            for key, value in (attribute | {"values": "\n".join(attribute["values"])}).items():
                SubElement(child, key).text = str(value)
        _describe(parent, label.get("sublabels", []), label["name"])
