"""IRISSEG and USIT: a file of `x y` rows for each of a picture's contours."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from meleye.core.labels import LabelledImage
from meleye.datasets.formats import names
from meleye.datasets.formats.common import fitting, parts, text
from meleye.datasets.formats.common.pictures import Pictures, is_picture

_NAME = re.compile(r"(.+)\.(inner|outer|upper|lower)(?:[._-]?(?:eye)?lid)?\.txt", re.IGNORECASE)
_CONTOURS = ("inner", "outer", "upper", "lower")


def recognises(path: Path) -> bool:
    return bool(_NAME.fullmatch(path.name))


def read(*files: Path) -> list[LabelledImage]:
    """Any one of a picture's files stands for them all."""
    wanted = {(path.parent, match[1]): path for path in files if (match := _NAME.fullmatch(path.name))}
    contours: dict[tuple[Path, str], dict[str, Path]] = defaultdict(dict)
    for folder in {folder for folder, _ in wanted}:
        for path in folder.iterdir():
            if match := _NAME.fullmatch(path.name):
                contours[folder, match[1]][match[2].lower()] = path
    pictures = Pictures()
    return [_read_eye(key[1], path, contours[key], pictures) for key, path in wanted.items()]


def _read_eye(name: str, path: Path, files: dict[str, Path], pictures: Pictures) -> LabelledImage:
    inner, outer, upper, lower = (_points(files.get(contour)) for contour in _CONTOURS)
    with text.at(path):
        picture = pictures.with_stem(Path(name).stem if is_picture(Path(name)) else name, pictures.near(path.parent))
        subject, side = names.subject_and_side(picture)
        eye = parts.EyeParts(pupil=fitting.fit_rim(inner), attributes={"side": side})
        eye.iris = fitting.fit_rim(outer, eye.pupil)
        eye.outline = fitting.outline_from_lids(upper, lower) if len(upper) and len(lower) else None
        if not (eye.pupil or eye.iris or eye.outline is not None):
            raise ValueError("its contours give no rim and no lids. Give at least three points around a rim.")
        return LabelledImage(picture, [eye.label()], subject=subject)


def _points(path: Path | None) -> np.ndarray:
    points = []
    for line, row in text.rows(path) if path else ():
        assert path
        with text.at(path, line):
            if len(words := row.split()) != 2:
                raise ValueError(f"the row is {text.quoted(row)}. Give `x y`.")
            points.append(text.numbers(words))
    return np.reshape(points, (-1, 2)) + 0.5  # pixel centres are whole numbers there
