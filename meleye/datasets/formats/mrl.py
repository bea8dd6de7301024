"""MRL Eye: subject, glasses and open or shut in each picture's name, and pupil centres in `pupil.txt`."""

import re
from pathlib import Path

import numpy as np

from meleye.core import landmarks
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.datasets.formats.common import parts, text
from meleye.datasets.formats.common.pictures import Pictures, is_picture
from meleye.io.images import image_size

_NAME = re.compile(r"s(?P<subject>\d+)_\d+_\d_(?P<glasses>[01])_(?P<open>[01])_\d_\d_\d+", re.IGNORECASE)
_CENTRE, _WIDTH = (0.51, 0.59), 0.56  # where the set's crops have the eye, as shares of their size


def recognises(path: Path) -> bool:
    if path.suffix.lower() == ".txt":
        return bool(re.search(rf"{_NAME.pattern}\.\w+\"?[ \t]+[^\s,]+(?!\S)", text.head(path), re.IGNORECASE))
    return is_picture(path) and bool(_NAME.fullmatch(path.stem))


def read(*files: Path) -> list[LabelledImage]:
    """Pictures, lists of pupil centres, or both."""
    pictures = Pictures()
    centres: dict[Path, np.ndarray | None] = {path: None for path in files if is_picture(path)}
    by_name = {path.name.lower(): path for path in centres}  # unique, and the list has other folders
    for path in (path for path in files if not is_picture(path)):
        rows = [(line, row, row.rsplit(maxsplit=2)) for line, row in text.rows(path)]
        find = pictures.finder((words[0].strip('"') for _, _, words in rows), pictures.near(path.parent))
        for line, row, words in rows:
            with text.at(path, line):
                if len(words) != 3:
                    raise ValueError(f"the row is {text.quoted(row)}. Give `path x y`.")
                centre, name = text.numbers(words[1:]) + 0.5, words[0].strip('"').replace("\\", "/")
                centres[by_name.get(name.rpartition("/")[2].lower()) or find(name)] = centre
    return [_label(picture, centre) for picture, centre in centres.items()]


def _label(picture: Path, pupil: np.ndarray | None) -> LabelledImage:
    with text.at(picture):
        if not (name := _NAME.fullmatch(picture.stem)):
            raise ValueError("it is not named as MRL Eye's pictures are. Keep their names, which hold the labels.")
    size = np.array(image_size(picture))
    box = parts.rough_box(size * _CENTRE if pupil is None else pupil, size[0] * _WIDTH)
    eye = EyeLabel(box, glasses=name["glasses"] == "1", open=name["open"] == "1", rough_box=True)
    if pupil is not None:
        eye.landmarks[landmarks.PUPIL_CENTRE] = pupil
    return LabelledImage(picture, [eye], subject=f"mrl_{name['subject']}")
