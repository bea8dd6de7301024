"""YOLO: a text file for each picture, in shares of its size. A row is a box, a box with points, or a polygon."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import yaml

from meleye.core import boxes, landmarks
from meleye.core.labels import LabelledImage
from meleye.datasets.formats.common import class_lists, splits, text
from meleye.datasets.formats.common.attributes import (
    PictureAttributes,
    eye_attributes,
    keypoints_of,
    picture_attributes,
)
from meleye.datasets.formats.common.classes import KNOWN_CLASSES, Classes, are_eye_points, class_name, meaning
from meleye.datasets.formats.common.pictures import Pictures, has_picture, is_picture
from meleye.datasets.formats.common.shapes import Shape, as_keypoints, assemble, box_or_polygon
from meleye.io.images import find_images, image_size

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp")  # Ultralytics passes other pictures over
_EXTRAS = "meleye.json"  # beside data.yaml: what YOLO has no place for
_ROW = re.compile(r"\d+(\.0*)?([ \t]+-?\d?(\.\d|e-)\S*|[ \t]+[01]\b){4}")
_FURTHEST = 8  # picture sizes that a box or point may reach; beyond it the numbers are pixels


class _Extras(PictureAttributes):
    ignore: tuple[tuple[text.Coordinate, text.Coordinate, text.Coordinate, text.Coordinate], ...] = ()
    # By line number: a row as it was written, cut to the picture, and as it was before.
    uncut: dict[int, tuple[str, str]] | None = None


class _Row(NamedTuple):
    name: str
    values: np.ndarray  # all that follows the class
    point_names: list[str] | None
    has_kpt_shape: bool
    is_own: bool  # meleye wrote the set
    place: tuple[Path, int]


def recognises(path: Path) -> bool:
    if path.suffix.lower() != ".txt" or class_lists.is_list(path):
        return class_lists.is_yaml(path)
    images = _swap(path.absolute().parent, "labels", "images")
    return bool(_ROW.match(text.head(path).lstrip())) or (images is not None and has_picture(images, path.stem))


def read(*files: Path, classes: Classes = KNOWN_CLASSES) -> list[LabelledImage]:
    """Label files, or `data.yaml` for all of its set's. A picture without a label file shows nothing."""
    pictures = Pictures()
    labels: dict[Path, Path | None] = {}  # of each picture
    lists: dict[Path, tuple[Path, str | None]] = {}  # the `data.yaml` that a picture was found by, and its split
    rows = [Path(os.path.abspath(path)) for path in files if path.suffix.lower() == ".txt"]
    for path in rows:
        with text.at(path):
            labels[_picture_of(path, pictures)] = path
    folders = {picture.parent for picture in labels}
    if len(files) == 1 and rows and sum(map(recognises, rows[0].parent.glob("*.[tT][xX][tT]"))) > 1:
        folders = set()  # one file of many was asked for
    for picture in map(Path, find_images(sorted(folders))):
        if picture.parent in folders:
            labels.setdefault(picture, _labels_of(picture, pictures))
    for path in (path for path in files if path.suffix.lower() != ".txt"):
        for picture, split in _pictures_of_set(path, pictures).items():
            labels.setdefault(picture, _labels_of(picture, pictures))
            lists[picture] = path, split
    found = list(_read_rows(labels, lists, classes))
    polygons = _polygon_classes([row for _, rows in found for row in rows])
    return assemble(((image, _shapes(image, rows, polygons, classes)) for image, rows in found), classes)


def _swap(folder: Path, old: str, new: str) -> Path | None:
    """The folder whose last part `old` is `new`, or whose `old_train` is `new_train`."""
    parts = list(folder.parts)
    for place, name in reversed(list(enumerate(parts))):
        if name.lower() == old or (old in name.lower() and splits.named(name)):
            parts[place] = re.sub(old, new.capitalize() if name.istitle() else new, name, flags=re.IGNORECASE)
            return Path(*parts)
    return None


def _picture_of(labels: Path, pictures: Pictures) -> Path:
    return pictures.with_stem(labels.stem, [_swap(labels.parent, "labels", "images") or labels.parent, labels.parent])


def _labels_of(picture: Path, pictures: Pictures) -> Path | None:
    folder = _swap(picture.parent, "images", "labels") or picture.parent
    return pictures.child(folder, f"{picture.stem}.txt") or pictures.child(picture.parent, f"{picture.stem}.txt")


def _pictures_of_set(settings: Path, pictures: Pictures) -> dict[Path, str | None]:
    """Those of each part that has labels, with the part. One that serves as several parts is in none."""
    listed, here = class_lists.read(settings), settings.parent
    parts = {"train": listed.train, "val": listed.val, "test": listed.test}
    found: dict[Path, str | None] = {}
    for split, names in parts.items():
        for name in filter(None, [names] if isinstance(names, str) else names):
            for picture in _pictures_at(name.replace("\\", "/"), [here, here / listed.path], pictures):
                found[picture] = split if found.get(picture, split) == split else None
    if len(set(found.values())) < 2:
        found = dict.fromkeys(found or (Path(os.path.abspath(path)) for path in find_images([here])))
    homes = {path.parent for path in found}
    labelled = {home for home in homes if os.path.isdir(_swap(home, "images", "labels") or "") or _has_rows(home)}
    return {path: split for path, split in found.items() if path.parent in labelled}


def _pictures_at(name: str, roots: list[Path], pictures: Pictures) -> list[Path]:
    """In a folder, or in a list. The path is often another machine's, or starts with a needless `../`."""
    parts = name.removeprefix("../").split("/")
    tails = ["/".join(parts[start:]) for start in range(len(parts) if re.match(r"/|\w:", name) else 1)]
    path = next((root / tail for tail in tails for root in roots if os.path.exists(root / tail)), None)
    found: list[str | Path] = []
    if path and path.is_dir():
        found += find_images([path])
    elif path and path.suffix == ".txt":
        rows = list(text.rows(path))
        find = pictures.finder((row.removeprefix("data/") for _, row in rows), [path.parent, *roots])
        for line, row in rows:
            with text.at(path, line):
                found.append(find(row.removeprefix("data/")))  # Darknet and CVAT start from the folder above
    return [Path(os.path.abspath(picture)) for picture in found if is_picture(Path(picture))]


def _has_rows(folder: Path) -> bool:
    return any(map(recognises, folder.glob("*.txt")))


def _read_rows(
    labels: dict[Path, Path | None], lists: dict[Path, tuple[Path, str | None]], classes: Classes
) -> Iterator[tuple[LabelledImage, list[_Row]]]:
    find_list, read_list, read_extras = cache(class_lists.find), cache(class_lists.read), cache(_read_extras)
    for picture, path in sorted(labels.items()):
        home = path.parent if path else _swap(picture.parent, "images", "labels")
        source, split = lists.get(picture) or (find_list(home) if home and home.is_dir() else None, None)
        written = read_extras(source)
        extras, names, rows = (written or {}).get(picture, _Extras()), read_list(source), []
        image = LabelledImage(picture, ignore=np.reshape(extras.ignore, (-1, 4)), **extras.fields())
        image.split = split or image.split
        for line, row in text.rows(path) if path else ():
            assert path
            cut, whole = (extras.uncut or {}).get(line, (row, row))
            with text.at(path, line):
                rows.append(
                    _row((whole if row == cut else row).split(), names, classes, written is not None, (path, line))
                )
        yield image, rows


def _read_extras(class_list: Path | None) -> dict[Path, _Extras] | None:
    if class_list is None or not (path := class_list.with_name(_EXTRAS)).is_file():
        return None
    entries = text.parse_json(path, dict[str, _Extras])
    return {Path(os.path.abspath(path.parent / name)): extras for name, extras in entries.items()}


def _row(
    words: list[str], names: class_lists.ClassList, classes: Classes, is_own: bool, place: tuple[Path, int]
) -> _Row:
    if len(words) < 5:
        raise ValueError(f"the row has {len(words)} values. Give `class cx cy w h`, then any points.")
    name, values = names.name(words[0], classes), text.numbers(words[1:])
    if np.abs(values).max() > _FURTHEST:
        raise ValueError("the numbers look like pixels. Divide them by the picture's width and height.")
    if names.kpt_shape and len(values) - 4 not in (0, names.kpt_shape[0] * names.kpt_shape[1]):
        raise ValueError(f"{len(values) - 4} numbers follow the box, but kpt_shape is {names.kpt_shape}. Correct it.")
    point_names = names.kpt_names.get(words[0]) or names.kpt_names.get(name)
    return _Row(name, values, point_names, names.kpt_shape is not None, is_own, place)


def _polygon_classes(rows: list[_Row]) -> set[str]:
    """Without `kpt_shape` only the numbers tell polygons from boxes with points, which all have one length."""
    by_class = defaultdict(list)
    for row in rows:
        if len(row.values) > 4 and not row.has_kpt_shape:
            by_class[row.name].append(row.values)
    return {
        name
        for name, found in by_class.items()
        if len(set(map(len, found))) > 1 or 2 * sum(map(_is_box_with_points, found)) <= len(found)
    }


def _is_box_with_points(values: np.ndarray) -> bool:
    """Whether a row starts with a box around the rest, and not with two more vertices of a polygon."""
    centre, size, rest = values[:2], values[2:4], values[4:]
    has_visibility = len(rest) % 3 == 0 and np.isin(rest[2::3], (0, 1, 2)).all()
    if len(rest) % 2 or (has_visibility and 2 in rest[2::3]):
        return bool(has_visibility)
    points = rest.reshape(-1, 2)
    labelled = points[(points > 0).any(1)].astype(np.float32)
    if len(labelled) < 3 or len(points) - len(labelled) > 2:  # a polygon does not stay at (0, 0)
        return len(points) - len(labelled) > 2
    # A vertex lies on the edge of the others and near them, and an outline does not zigzag.
    hull, low, high = cv2.convexHull(labelled), labelled.min(0), labelled.max(0)
    is_amid = cv2.pointPolygonTest(hull, centre.tolist(), True) > 0.1 * min(high - low)
    leap = np.max(np.maximum(low - size, size - high) / (high - low + 1e-6))  # of the size, taken as a vertex
    zigzags = cv2.arcLength(labelled, True) > 2.5 * cv2.arcLength(hull, True)
    is_around = np.abs(labelled - centre).max() < 1.5 * size.max()
    return bool(is_around and (zigzags or (leap > 0.5 and is_amid) or (leap > 2 and len(labelled) > 8)))


def _shapes(image: LabelledImage, rows: list[_Row], polygons: set[str], classes: Classes) -> list[Shape]:
    size, shapes = np.array(image_size(image.path)), []
    for row in rows:
        with text.at(*row.place):
            is_polygon = row.name in polygons and len(row.values) > 4 and not row.has_kpt_shape
            shapes.append(_polygon(row, size) if is_polygon else _box(row, size, classes))
    return shapes


def _polygon(row: _Row, size: np.ndarray) -> Shape:
    if len(row.values) % 2:
        raise ValueError(
            f"its {len(row.values)} numbers are no box, polygon or box with points. "
            "Remove any confidence or angle, or give kpt_shape in data.yaml."
        )
    return box_or_polygon(row.name, row.values.reshape(-1, 2) * size, row.place)


def _box(row: _Row, size: np.ndarray, classes: Classes) -> Shape:
    shape = Shape(row.name, "box", boxes.around(row.values[:2], row.values[2:4]).reshape(2, 2) * size, row.place)
    if row.is_own and row.name not in classes:
        shape.attributes = dict(meaning(row.name).attributes)  # they were attributes, so their side is not in doubt
    points, indices = row.values[4:], classes.point_indices(row.point_names) if row.point_names else None
    has_eye_points = are_eye_points(indices) if indices else len(points) / landmarks.COUNT in (2, 3)
    if len(points) and classes.meaning(row.name, has_eye_points).role == "eye":
        shape.keypoints = as_keypoints(points, indices) * [*size, 1]
    return shape


def write(images: Sequence[LabelledImage], folder: Path) -> None:
    """Each combination of side, glasses, open and rough box that occurs is a class.

    Ultralytics drops a picture with a number outside 0 to 1. So rows are cut to the picture, and kept whole apart.
    """
    names = sorted({class_name("eye", eye_attributes(eye)) for image in images for eye in image.eyes})
    has_points = any(not np.isnan(eye.landmarks).all() for image in images for eye in image.eyes)
    names += ["face"] * any(len(image.faces) for image in images)
    extras: dict[str, dict] = {}
    for image in images:
        name, rows = image.path.relative_to(folder), list(_rows_of(image, names, has_points))
        path = folder.joinpath("labels", *name.parts[1:]).with_suffix(".txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(f"{cut}\n" for cut, _ in rows))
        uncut = {line: row for line, row in enumerate(rows, 1) if row[0] != row[1]}
        attributes = picture_attributes(image) | {"ignore": image.ignore.tolist(), "uncut": uncut}
        if attributes := {key: value for key, value in attributes.items() if value}:
            extras[name.as_posix()] = attributes
    parts = {split: f"images/{split}" for split in ("train", "val", "test") if (folder / "images" / split).is_dir()}
    if "train" not in parts or not all(image.split for image in images):
        parts = {"train": "images"}
    settings = {"train": parts["train"], "val": parts["train"], **parts, "names": dict(enumerate(names or ["eye"]))}
    if has_points:
        settings["kpt_shape"] = [landmarks.COUNT, 3]
        settings["kpt_names"] = {number: list(landmarks.NAMES) for number in range(len(names))}
    (folder / "data.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    (folder / _EXTRAS).write_text(json.dumps(extras))


def _rows_of(image: LabelledImage, names: list[str], has_points: bool) -> Iterator[tuple[str, str]]:
    """Each object's row cut to the picture, and whole."""
    size = np.array(image_size(image.path))
    found = [(class_name("eye", eye_attributes(eye)), eye.box, keypoints_of(eye)) for eye in image.eyes]
    found += [("face", box, np.zeros((landmarks.COUNT, 3))) for box in image.faces]
    for name, box, points in found:
        box, points = box / np.tile(size, 2), points[: landmarks.COUNT * has_points] / [*size, 1]
        is_inside = (points[:, :2] == points[:, :2].clip(0, 1)).all(1, keepdims=True)
        cut = _line(names.index(name), box.clip(0, 1), np.where(is_inside, points, 0))
        yield cut, _line(names.index(name), box, points)


def _line(number: int, box: np.ndarray, points: np.ndarray) -> str:
    values = [*boxes.centres(box), *boxes.sizes(box), *points.ravel()]
    return " ".join([str(number), *(np.format_float_positional(value, 9, trim="-") for value in values)])
