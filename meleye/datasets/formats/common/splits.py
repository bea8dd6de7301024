"""A set's own train, val and test parts, as its folders and lists name them."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from meleye.core.labels import LabelledImage
from meleye.datasets.formats.common import text
from meleye.io.files import relative_paths

_SPELLINGS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
_SPELLINGS |= dict.fromkeys(("val", "valid", "validation"), "val")
# `images_train` and `instances_val2017` are parts. `vision_test` and `test1` are just names.
_FILLERS = re.compile(
    r"(image|img|label|mask|annotation|instance|keypoint|set)s?|data|dataset|obj|person|coco|wider|face|bbx|gt|20\d\d"
)


def named(name: str) -> str | None:
    """The part that a folder's name or a file's stem stands for."""
    words = [word for word in re.findall(r"[a-z]+|\d+", name.lower()) if not _FILLERS.fullmatch(word)]
    return _SPELLINGS.get(words[0]) if len(words) == 1 else None


def from_list(path: Path, split: str, images: Iterable[LabelledImage]) -> None:
    """Mark the pictures that a file lists: by stem, as in VOC's `ImageSets`, or by path, as in Darknet."""
    rows = [PurePosixPath(row.replace("\\", "/")) for _, row in text.rows(path)]
    listed = {(row.parent.name, row.name) for row in rows}
    home = next(
        (folder.parent for folder in path.absolute().parents if folder.name == "ImageSets"), path.absolute().parent
    )
    for image in images:
        folder, name, stem = image.path.parent.name, image.path.name, image.path.stem
        is_near = image.path.absolute().is_relative_to(home)  # a bare name may be another set's too
        if listed & {(folder, name), (folder, stem)} or (is_near and listed & {("", name), ("", stem)}):
            image.split = image.split or split


def from_folders(images: Sequence[LabelledImage]) -> None:
    """Only folders that tell the pictures apart count, and not those that hold them all."""
    for image, path in zip(images, relative_paths([image.path.absolute() for image in images]), strict=True):
        image.split = image.split or next(filter(None, map(named, reversed(path.parent.parts))), None)
