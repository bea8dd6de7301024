"""keras-yolo3's lines: `path x1,y1,x2,y2,class[,x,y…] …`, in pixels."""

import re
from collections.abc import Iterator
from pathlib import Path

from meleye.core import landmarks
from meleye.core.labels import LabelledImage
from meleye.datasets.formats.common import class_lists, splits, text
from meleye.datasets.formats.common.classes import KNOWN_CLASSES, Classes
from meleye.datasets.formats.common.pictures import Pictures, is_picture
from meleye.datasets.formats.common.shapes import Shape, as_keypoints, assemble

_PATH_THEN_BOX = re.compile(r"\.[a-zA-Z]{3,4}\"?[ \t]+-?[\d.]+,[^\s,]+,")


def recognises(path: Path) -> bool:
    return path.suffix.lower() == ".txt" and bool(_PATH_THEN_BOX.search(text.head(path)))


def read(*files: Path, classes: Classes = KNOWN_CLASSES) -> list[LabelledImage]:
    pictures = Pictures()
    return [image for path in files for image in assemble(_annotated_images(path, pictures, classes), classes)]


def _annotated_images(path: Path, pictures: Pictures, classes: Classes) -> Iterator[tuple[LabelledImage, list[Shape]]]:
    here = path.absolute().parent
    # keras-yolo3 keeps its classes in model_data/, and starts its paths from the folder above that.
    homes = [home for home in (here, here / "model_data") if home.is_dir()]
    names = class_lists.read(next(filter(None, map(class_lists.find, homes)), None))
    rows = []
    for line, row in text.rows(path):
        with text.at(path, line):
            name, objects = _split(row)
            rows.append((line, name, [_shape(one.split(","), names, classes, (path, line)) for one in objects]))
    folders = [*pictures.near(path.parent), *[here.parent] * (here.name == "model_data")]
    find = pictures.finder((name for _, name, _ in rows), folders)
    shapes: dict[Path, list[Shape]] = {}
    for line, name, found in rows:
        with text.at(path, line):
            shapes.setdefault(find(name), []).extend(found)
    return ((LabelledImage(picture, split=splits.named(path.stem)), found) for picture, found in shapes.items())


def _split(row: str) -> tuple[str, list[str]]:
    """From the right, since a path may hold spaces and commas."""
    words = list(re.finditer(r"\S+", row))
    for count in reversed(range(len(words))):
        if is_picture(Path(words[count][0].strip('"'))):
            objects = re.sub(r", +", ",", row[words[count].end() :]).split()
            return row[: words[count].end()].strip('"'), objects
    raise ValueError("the row names no picture. Give `picture.jpg x1,y1,x2,y2,class …`.")


def _shape(words: list[str], names: class_lists.ClassList, classes: Classes, place: tuple[Path, int]) -> Shape:
    if len(words) < 5:
        raise ValueError(f"{text.quoted(','.join(words))} is too short. Give `x1,y1,x2,y2,class`.")
    shape = Shape(names.name(words[4], classes), "box", text.numbers(words[:4]).reshape(2, 2), place)
    points = text.numbers(words[5:])
    if len(points) and classes.meaning(shape.name, len(points) == 2 * landmarks.COUNT).role == "eye":
        shape.keypoints = as_keypoints(points)
    return shape
