"""iBUG's `.pts`: the 68 points of one face, beside its picture."""

import re
from pathlib import Path

import numpy as np

from meleye.core import boxes
from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.datasets.formats.common import parts, text
from meleye.datasets.formats.common.fitting import outline_from_lids
from meleye.datasets.formats.common.pictures import Pictures
from meleye.io.images import image_size

_COUNT = 68
_FIRST_ROW = {"right": 36, "left": 42}  # six points each, clockwise from the corner on the picture's left


def recognises(path: Path) -> bool:
    return path.suffix.lower() == ".pts"


def read(*files: Path) -> list[LabelledImage]:
    """Other faces are not labelled, so all around this one is to be ignored."""
    pictures, images = Pictures(), []
    for path in files:
        points = _points(path)
        with text.at(path):
            image = LabelledImage(pictures.with_stem(path.stem, pictures.near(path.parent)))
            for side, first in _FIRST_ROW.items():
                ring = points[first : first + 6]
                if (outline := outline_from_lids(ring[:4], ring[[0, 5, 4, 3]])) is None:
                    raise ValueError(f"the corners of the {side} eye are in one place. Correct its points.")
                image.eyes.append(parts.EyeParts(outline=outline, attributes={"side": side}).label())
            image.ignore = _around(np.vstack([points, *(eye.box.reshape(2, 2) for eye in image.eyes)]), image.path)
        images.append(image)
    return images


def _points(path: Path) -> np.ndarray:
    points: list[np.ndarray] = []
    for line, row in text.rows(path):
        if re.match(r"version|n_points|[{}]$", row, re.IGNORECASE):
            continue
        with text.at(path, line):
            if len(words := row.split()) != 2 or len(points) == _COUNT:
                raise ValueError(f"the row is {text.quoted(row)}. Give {_COUNT} rows of `x y`.")
            points.append(text.numbers(words))
    if len(points) != _COUNT:
        raise InputError(f"{path} has {len(points)} points. Give iBUG's {_COUNT}.")
    return np.array(points) - 0.5  # the first pixel's centre is (1, 1) there


def _around(points: np.ndarray, picture: Path) -> np.ndarray:
    """(n, 4) strips that cover the picture outside the bounds of `points`."""
    width, height = image_size(picture)
    (left, top), (right, bottom) = np.clip([points.min(0), points.max(0)], 0, [width, height])
    strips = np.array(
        [[0, 0, width, top], [0, bottom, width, height], [0, top, left, bottom], [right, top, width, bottom]]
    )
    return strips[(boxes.sizes(strips) > 0).all(1)]
