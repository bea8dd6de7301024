"""BioID's `.eye`: the centres of one person's eyes, beside the picture."""

import math
from pathlib import Path

import numpy as np

from meleye.core import landmarks
from meleye.core.errors import InputError
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.datasets.formats.common import parts, text
from meleye.datasets.formats.common.pictures import Pictures

_BOX_WIDTH = 0.5  # in distances between the eyes


def recognises(path: Path) -> bool:
    return path.suffix.lower() == ".eye"


def read(*files: Path) -> list[LabelledImage]:
    pictures, images = Pictures(), []
    for path in files:
        eyes = _eyes(path)
        with text.at(path):
            images.append(LabelledImage(pictures.with_stem(path.stem, pictures.near(path.parent)), eyes))
    return images


def _eyes(path: Path) -> list[EyeLabel]:
    rows = [(line, row) for line, row in text.rows(path) if not row.startswith("#")]
    if len(rows) != 1:
        raise InputError(f"{path} has {len(rows)} rows of numbers. Give one, with `LX LY RX RY`.")
    line, row = rows[0]
    with text.at(path, line):
        if len(words := row.split()) != 4:
            raise ValueError(f"the row is {text.quoted(row)}. Give `LX LY RX RY`.")
        centres = text.numbers(words).reshape(2, 2) + 0.5  # pixel centres are whole numbers there
        if not (apart := math.dist(*centres)):
            raise ValueError("both eyes are in one place. Correct the row.")
    eyes = []
    for side, centre in zip(("left", "right"), centres, strict=True):
        points = np.full((landmarks.COUNT, 2), np.nan)
        points[landmarks.PUPIL_CENTRE] = centre
        eyes.append(EyeLabel(parts.rough_box(centre, _BOX_WIDTH * apart), points, side, rough_box=True))
    return eyes
