"""FDDB's ellipse lists, as the official archives unzip."""

from pathlib import Path

import numpy as np

from meleye.core import boxes
from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.datasets.formats.common import text
from meleye.datasets.formats.common.pictures import Pictures

_LAYOUT = "major_radius minor_radius angle x y 1"
_WIDTHS = (5, 6)


def recognises(path: Path) -> bool:
    """Whether `path` is an FDDB ellipse list, `FDDB-folds`, or the folder above it."""
    return bool(_lists(path)) if path.is_dir() else text.counted_width(path) in _WIDTHS


def read(*paths: Path) -> list[LabelledImage]:
    """The pictures of lists, or of every fold in a folder. A face is its ellipse's bounds, which may stick out."""
    return [LabelledImage(picture, faces=_bounds(rows)) for path in paths for picture, rows in read_ellipses(path)]


def read_ellipses(path: Path) -> list[tuple[Path, np.ndarray]]:
    """Each picture with its (n, 5) ellipses as published: two radii, the first's angle in radians, x and y."""
    found, pictures = [], Pictures()
    for labels in _lists(path) if path.is_dir() else [path]:
        here = labels.absolute().parent
        # originalPics.tar.gz unpacks to bare 2002/ and 2003/, which people often move into a folder of its name.
        folders = [here.parent / "originalPics", here.parent, here / "originalPics", here]
        entries = list(text.counted_entries(labels, _LAYOUT, _WIDTHS))
        names = [name if name.lower().endswith(".jpg") else f"{name}.jpg" for _, name, _ in entries]
        find = pictures.finder(names, folders)
        for name, (line, _, rows) in zip(names, entries, strict=True):
            with text.at(labels, line):
                if (rows[:, :2] < 0).any():
                    raise ValueError("an ellipse of this picture has a negative radius. Correct it.")
                picture = find(name)
            found.append((picture, rows[:, :5]))
    if not found:
        raise InputError(f"{path} names no pictures. Give FDDB-folds, or one of its ellipse lists.")
    return found


def _lists(folder: Path) -> list[Path]:
    pattern = "FDDB-fold-*-ellipseList.[tT][xX][tT]"
    return sorted(folder.glob(pattern)) or sorted(folder.glob(f"FDDB-folds/{pattern}"))


def _bounds(ellipses: np.ndarray) -> np.ndarray:
    first, second, angle = ellipses[:, :3].T
    cos, sin = np.cos(angle), np.sin(angle)
    reach = np.column_stack([np.hypot(first * cos, second * sin), np.hypot(first * sin, second * cos)])
    return boxes.around(ellipses[:, 3:5] + 0.5, 2 * reach)  # FDDB puts pixel centres on whole numbers
