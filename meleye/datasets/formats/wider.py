"""WIDER FACE's text labels, as the official archives unzip."""

from pathlib import Path

import numpy as np

from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.datasets.formats.common import splits, text
from meleye.datasets.formats.common.pictures import Pictures

_LAYOUT = "x y w h blur expression illumination invalid occlusion pose"
_WIDTHS = (4, 10)  # files in this format from elsewhere often stop after the box
_INVALID = 7
_SPLITS = ("train", "val")


def recognises(path: Path) -> bool:
    """Whether `path` is a WIDER label file, or a folder of the official download."""
    return bool(_label_files(path)) if path.is_dir() else text.counted_width(path) in _WIDTHS


def read(*paths: Path, pictures: Path | None = None) -> list[LabelledImage]:
    """Faces flagged invalid become regions to ignore; boxes without area are dropped.

    Args:
        paths: each a label file, `WIDER_train`, `WIDER_val`, or the folder above them if it holds only one.
        pictures: the folder that the names start from, if it is not in the official place or beside the labels.
    """
    return [image for path in paths for image in _read_file(_label_file(path), pictures)]


def _read_file(path: Path, pictures: Path | None) -> list[LabelledImage]:
    folders = [pictures] if pictures else _picture_folders(path)
    images, entries = [], list(text.counted_entries(path, _LAYOUT, _WIDTHS))
    find, split = Pictures().finder((entry.name for entry in entries), folders), splits.named(path.stem)
    for line, name, rows in entries:
        rows = rows[(rows[:, 2:4] > 0).all(1)]
        boxes = np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]])
        invalid = rows[:, _INVALID] != 0
        with text.at(path, line):
            picture = find(name)
        images.append(LabelledImage(picture, faces=boxes[~invalid], ignore=boxes[invalid], split=split))
    if not images:
        raise InputError(f"{path} names no pictures. Give a WIDER FACE label file.")
    return images


def _label_file(path: Path) -> Path:
    """The one label file that `path` stands for."""
    if not path.is_dir():
        return path
    files = _label_files(path)
    if not files:
        raise InputError(f"{path} holds no WIDER FACE labels. Unzip wider_face_split beside WIDER_train or WIDER_val.")
    if len(files) > 1:
        raise InputError(f"{path} holds two splits. Give one: {files[0]} or {files[1]}.")
    return files[0]


def _label_files(folder: Path) -> list[Path]:
    """The official label files for the pictures in or beside `folder`."""
    name = folder.resolve().name
    parts = [split for split in _SPLITS if name == f"WIDER_{split}"]
    root = folder.resolve().parent if parts or name == "wider_face_split" else folder
    parts = parts or [split for split in _SPLITS if (root / f"WIDER_{split}").is_dir()]
    files = [root / "wider_face_split" / f"wider_face_{split}_bbx_gt.txt" for split in parts]
    return [file for file in files if file.is_file()]


def _picture_folders(labels: Path) -> list[Path]:
    here = labels.absolute().parent
    parts = [split for split in _SPLITS if f"_{split}_" in labels.name.lower()]
    official = [root / f"WIDER_{split}" / "images" for split in parts for root in (here.parent, here)]
    return [*official, *Pictures().near(labels.parent)]
