"""`load`: labels of any format, from a file or a folder."""

import os
from pathlib import Path

from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.datasets.formats import coco


def load(path: str | os.PathLike[str], format: str | None = None) -> list[LabelledImage]:
    """Read the labels in a file, or in a folder and those below it."""
    path = Path(path)
    files = sorted(path.rglob("annotations.json")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path} holds no labels.")
    return [image for file in files for image in coco.read(file)]
