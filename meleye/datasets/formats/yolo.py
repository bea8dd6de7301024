"""YOLO and YOLO-pose: a text file for each picture, with rows `class cx cy w h [x y [v]]…` in shares of its size."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import yaml

from meleye.core import boxes, landmarks
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.datasets.formats import class_lists, records, text
from meleye.datasets.formats.classes import meaning, point_indices
from meleye.datasets.formats.pictures import Pictures, has_picture
from meleye.datasets.formats.shapes import Shape, as_keypoints, assemble
from meleye.io.images import find_images, image_size

_EXTRAS = "meleye.json"  # beside data.yaml: what YOLO has no place for
_ROW = re.compile(r"\d+(\.0*)?([ \t]+-?\d?\.\d\S*|[ \t]+[01]\b){4}")
_FURTHEST = 8  # picture sizes that a box or point may reach; beyond it the numbers are pixels
_WORDS = {
    ("glasses", True): "glasses",
    ("glasses", False): "no_glasses",
    ("open", True): "open",
    ("open", False): "shut",
    ("rough_box", True): "rough",
}


class _Extras(records.PictureFacts):
    ignore: tuple[tuple[text.Coordinate, text.Coordinate, text.Coordinate, text.Coordinate], ...] = ()


def recognises(path: Path) -> bool:
    if path.suffix.lower() != ".txt" or class_lists.is_list(path):
        return class_lists.is_yaml(path)
    images = _swap(path.absolute().parent, "labels", "images")
    return bool(_ROW.match(text.head(path).lstrip())) or (images is not None and has_picture(images, path.stem))


def read(*files: Path) -> list[LabelledImage]:
    """Label files, or `data.yaml` for all of its set's. A picture without a label file shows nothing."""
    pictures = Pictures()
    labels: dict[Path, Path | None] = {}  # of each picture
    lists: dict[Path, Path] = {}  # where the user chose the list of classes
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
    for path in files:
        for picture in _pictures_of_set(path) if path.suffix.lower() != ".txt" else []:
            labels.setdefault(picture, _labels_of(picture, pictures))
            lists[picture] = path
    return assemble(_drawings(labels, lists))


def _swap(folder: Path, old: str, new: str) -> Path | None:
    """The folder whose last part `old` is `new`."""
    parts = list(folder.parts)
    for place in reversed(range(len(parts))):
        if parts[place].lower() == old:
            parts[place] = new.capitalize() if parts[place].istitle() else new
            return Path(*parts)
    return None


def _picture_of(labels: Path, pictures: Pictures) -> Path:
    return pictures.with_stem(labels.stem, [_swap(labels.parent, "labels", "images") or labels.parent, labels.parent])


def _labels_of(picture: Path, pictures: Pictures) -> Path | None:
    folder = _swap(picture.parent, "images", "labels") or picture.parent
    return pictures.child(folder, f"{picture.stem}.txt") or pictures.child(picture.parent, f"{picture.stem}.txt")


def _pictures_of_set(settings: Path) -> list[Path]:
    """Those of each split that has labels. The paths in the file are often another machine's, or start with `../`."""
    classes, here = class_lists.read(settings), settings.parent
    named = [classes.train, classes.val, classes.test]
    splits = [name for names in named for name in ([names] if isinstance(names, str) else names) if name]
    for root in (here, here / classes.path):
        paths = {root / re.sub(r"^\.\./", "", name.replace("\\", "/")) for name in splits}
        if folders := sorted(filter(os.path.isdir, paths)):
            break
    found = [Path(os.path.abspath(path)) for path in find_images(folders or [here])]
    homes = {path.parent for path in found}
    labelled = {home for home in homes if os.path.isdir(_swap(home, "images", "labels") or "") or _has_rows(home)}
    return [path for path in found if path.parent in labelled]


def _has_rows(folder: Path) -> bool:
    return any(map(recognises, folder.glob("*.txt")))


def _drawings(labels: dict[Path, Path | None], lists: dict[Path, Path]) -> Iterator[tuple[LabelledImage, list[Shape]]]:
    find_list, read_list, read_extras = cache(class_lists.find), cache(class_lists.read), cache(_read_extras)
    for picture, path in sorted(labels.items()):
        home = path.parent if path else _swap(picture.parent, "images", "labels")
        source = lists.get(picture) or (find_list(home) if home and home.is_dir() else None)
        extras = read_extras(source).get(picture, _Extras())
        image = LabelledImage(picture, ignore=np.reshape(extras.ignore, (-1, 4)), **extras.fields())
        classes, size, shapes = read_list(source), np.array(image_size(picture)), []
        for line, row in text.rows(path) if path else ():
            assert path
            with text.at(path, line):
                shapes.append(_shape(row.split(), classes, size, (path, line)))
        yield image, shapes


def _read_extras(class_list: Path | None) -> dict[Path, _Extras]:
    if class_list is None or not (path := class_list.with_name(_EXTRAS)).is_file():
        return {}
    entries = text.parse_json(path, dict[str, _Extras])
    return {Path(os.path.abspath(path.parent / name)): extras for name, extras in entries.items()}


def _shape(words: list[str], classes: class_lists.ClassList, size: np.ndarray, place: tuple[Path, int]) -> Shape:
    if len(words) < 5:
        raise ValueError(f"the row has {len(words)} values. Give `class cx cy w h`, then any points.")
    name, values = classes.name(words[0]), text.numbers(words[1:])
    if np.abs(values).max() > _FURTHEST:
        raise ValueError("the numbers look like pixels. Divide them by the picture's width and height.")
    shape = Shape(name, "box", boxes.around(values[:2], values[2:4]).reshape(2, 2) * size, place)
    points = values[4:]
    if len(points) and classes.kpt_shape and len(points) != classes.kpt_shape[0] * classes.kpt_shape[1]:
        raise ValueError(
            f"{len(points)} numbers follow the box, but kpt_shape is {classes.kpt_shape}. Correct the row."
        )
    names = classes.kpt_names.get(words[0]) or classes.kpt_names.get(name)
    role = meaning(name).role
    if len(points) and (role == "eye" or (role is None and len(points) in (2 * landmarks.COUNT, 3 * landmarks.COUNT))):
        shape.keypoints = as_keypoints(points, point_indices(names) if names else None) * [*size, 1]
    elif len(points) and role is not None and not classes.kpt_shape and role != "face":
        raise ValueError("the row is longer than a box. Export boxes or keypoints, not segments.")
    return shape


def write(images: Sequence[LabelledImage], folder: Path) -> None:
    """Each combination of side, glasses, open and rough box that occurs is a class."""
    names = sorted({_class_of(eye) for image in images for eye in image.eyes})
    has_points = any(not np.isnan(eye.landmarks).all() for image in images for eye in image.eyes)
    names += ["face"] * any(len(image.faces) for image in images)
    extras: dict[str, dict] = {}
    for image in images:
        size, name = np.array(image_size(image.path)), image.path.relative_to(folder)
        found = [(_class_of(eye), eye.box, records.keypoints(eye)) for eye in image.eyes]
        found += [("face", box, np.zeros((landmarks.COUNT, 3))) for box in image.faces]
        lines = []
        for kind, box, points in found:
            values = [*boxes.centres(box) / size, *boxes.sizes(box) / size]
            values += list((points / [*size, 1]).ravel()) if has_points else []
            lines.append(" ".join([str(names.index(kind)), *(_number(value) for value in values)]) + "\n")
        path = folder.joinpath("labels", *name.parts[1:]).with_suffix(".txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(lines))
        facts = records.picture_facts(image) | ({"ignore": image.ignore.tolist()} if len(image.ignore) else {})
        extras |= {name.as_posix(): facts} if facts else {}
    settings = {"train": "images", "val": "images", "names": dict(enumerate(names or ["eye"]))}
    if has_points:
        settings["kpt_shape"] = [landmarks.COUNT, 3]
        settings["kpt_names"] = {number: list(landmarks.NAMES) for number in range(len(names))}
    (folder / "data.yaml").write_text(yaml.safe_dump(settings, sort_keys=False))
    (folder / _EXTRAS).write_text(json.dumps(extras))


def _class_of(eye: EyeLabel) -> str:
    facts = records.eye_facts(eye)
    return "_".join([f"{facts.pop('side')}_eye" if eye.side else "eye", *(_WORDS[fact] for fact in facts.items())])


def _number(value: float) -> str:
    return np.format_float_positional(value, 9, trim="-")
