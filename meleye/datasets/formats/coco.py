"""COCO keypoints."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from meleye.core import landmarks
from meleye.core.labels import LabelledImage
from meleye.datasets.formats.common import splits, text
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
from meleye.datasets.formats.common.shapes import Shape, as_keypoints, assemble, box_or_polygon, turned_box
from meleye.io.images import image_size

_EYE, _FACE = 1, 2


class _Image(PictureAttributes):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None


class _Annotation(msgspec.Struct):
    image_id: int | str
    category_id: int | str = _EYE
    bbox: Annotated[list[text.Coordinate], msgspec.Meta(max_length=4)] | None = None
    keypoints: list[text.Coordinate] | None = None
    segmentation: list[list[text.Coordinate]] | dict | None = None
    iscrowd: bool | None = None
    attributes: dict[str, Any] | None = None


class _Category(msgspec.Struct):
    id: int | str
    name: str
    keypoints: list[str | int] | None = None


class _File(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category] = []


def recognises(path: Path) -> bool:
    if path.suffix.lower() != ".json" or path.name == "notes.json":  # Label Studio's list of classes
        return False
    start = text.head(path)
    return bool(re.search(r'"(images|annotations|categories)"\s*:\s*\[\s*[{\]]', start)) or (
        "annotations" in path.stem.lower() and '"shapes"' not in start
    )


def read(*files: Path, classes: Classes = KNOWN_CLASSES) -> list[LabelledImage]:
    pictures = Pictures()
    return [image for path in files for image in assemble(_annotated_images(path, pictures, classes), classes)]


def _annotated_images(path: Path, pictures: Pictures, classes: Classes) -> Iterator[tuple[LabelledImage, list[Shape]]]:
    data = text.parse_json(path, _File)
    # COCO's own layout has annotations/instances_train2017.json beside train2017/, and bare names.
    split, folders = path.stem.rpartition("_")[2], pictures.near(path.parent)
    own = [folder for home in folders[1:] if (folder := pictures.child(home, split))]
    are_bare = not any(re.search(r"[/\\]", entry.file_name) for entry in data.images)
    folders = own if own and are_bare and splits.named(split) else [*own, *folders]
    find = pictures.finder((entry.file_name for entry in data.images), folders)
    categories = _categories(data, classes)
    annotated: dict[str, tuple[LabelledImage, list[Shape]]] = {}
    for index, entry in enumerate(data.images):
        with text.at(path, f"images[{index}]"):
            if str(entry.id) in annotated:
                raise ValueError(f"the id {text.quoted(entry.id)} is taken. Give each picture its own.")
            picture = find(entry.file_name)
            check_size(picture, entry.width, entry.height)
        entry.split = entry.split or path.stem
        annotated[str(entry.id)] = LabelledImage(picture, **entry.fields()), []
    for index, annotation in enumerate(data.annotations):
        place = path, f"annotations[{index}]"
        with text.at(*place):
            for key, among, name in (("image_id", annotated, "images"), ("category_id", categories, "categories")):
                if str(value := getattr(annotation, key)) not in among:
                    raise ValueError(f"{key} {text.quoted(value)} is not among the {name}. Add it, or correct it.")
            shape = _shape(annotation, *categories[str(annotation.category_id)], classes, place)
        annotated[str(annotation.image_id)][1].append(shape)
    yield from annotated.values()


def _categories(data: _File, classes: Classes) -> dict[str, tuple[str, list[int | None] | None]]:
    """Each id's class, and the landmark of each of its keypoints. Without categories, the id is the class."""
    unnamed = {str(annotation.category_id) for annotation in data.annotations}
    names = {category.name for category in data.categories}  # which may be numbers too
    categories: dict[str, tuple[str, list[int | None] | None]] = {}
    for category in data.categories or [_Category(name, name) for name in unnamed]:
        number = str(category.id)
        name = number if number in classes and number not in names else category.name
        categories[number] = name, classes.point_indices(list(map(str, category.keypoints or []))) or None
    return categories


def _shape(
    annotation: _Annotation, name: str, indices: list[int | None] | None, classes: Classes, place: tuple[Path, str]
) -> Shape:
    values, box, stored = annotation.keypoints or [], annotation.bbox or [], annotation.attributes or {}
    has_eye_points = are_eye_points(indices) if indices else len(values) == 3 * landmarks.COUNT
    role = classes.meaning(name, has_eye_points).role
    if annotation.iscrowd and role != "other":
        name = role = "ignore"
    elif role == "eye" and classes.meaning(name).role is None:
        name = "eye"
    shape = Shape(name, "box", np.zeros((1, 2)), place)
    if any(values) and role == "eye":
        shape.keypoints = as_keypoints(np.array(values), indices)
    polygons = annotation.segmentation if isinstance(annotation.segmentation, list) else []
    if role in ("pupil", "iris") and len(polygon := max(polygons, key=len, default=[])) >= 8:
        shape = box_or_polygon(name, np.reshape(polygon[: len(polygon) // 2 * 2], (-1, 2)), place)
    elif shape.keypoints is not None and (shape.keypoints[:, 2] > 0).any() and not any(box[2:]):
        shape.kind, shape.points = "skeleton", shape.keypoints[shape.keypoints[:, 2] > 0, :2]
    elif len(box) == 4:
        (degrees,) = text.numbers([str(stored.get("rotation") or 0)])  # CVAT's
        shape.points = turned_box(np.reshape(box, (2, 2)).cumsum(0), degrees)
    elif role not in (None, "other"):
        raise ValueError("it has no points, and no bbox of four numbers. Give [x, y, width, height].")
    shape.attributes = read_attributes(stored)
    return shape


def write(images: Sequence[LabelledImage], folder: Path) -> None:
    entries: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, image in enumerate(images, 1):
        width, height = image_size(image.path)
        name = image.path.relative_to(folder).as_posix()
        entries.append({"id": number, "file_name": name, "width": width, "height": height})
        entries[-1] |= picture_attributes(image)
        found = [
            _annotation(eye.box, _EYE, keypoints_of(eye)) | {"attributes": eye.attributes | eye_attributes(eye)}
            for eye in image.eyes
        ]
        found += [_annotation(box, _FACE) for box in image.faces]
        found += [_annotation(box, _FACE if len(image.faces) else _EYE) | {"iscrowd": 1} for box in image.ignore]
        annotations += [{"id": n, "image_id": number, **one} for n, one in enumerate(found, len(annotations) + 1)]
    categories = [{"id": _EYE, "name": "eye", "keypoints": landmarks.NAMES, "skeleton": []}]
    categories += [{"id": _FACE, "name": "face"}] * any(len(image.faces) for image in images)
    data = {"info": {}, "categories": categories, "images": entries, "annotations": annotations}
    (folder / "annotations.json").write_text(json.dumps(data))


def _annotation(box: np.ndarray, category: int, keypoints: np.ndarray | None = None) -> dict[str, Any]:
    x, y, width, height = np.append(box[:2], box[2:] - box[:2]).astype(float).round(DECIMALS).tolist()
    rows = np.zeros((landmarks.COUNT * (category == _EYE), 3)) if keypoints is None else keypoints
    return {
        "category_id": category,
        "iscrowd": 0,
        "bbox": [x, y, width, height],
        "area": round(width * height, 2),
        "keypoints": [value for *point, seen in rows.round(DECIMALS).tolist() for value in (*point, int(seen))],
        "num_keypoints": int((rows[:, 2] > 0).sum()),
        "attributes": {},
    }
