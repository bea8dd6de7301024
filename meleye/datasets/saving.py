"""`save`: pictures and their labels as a folder in COCO, YOLO-pose or CVAT format."""

import logging
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from PIL import Image
from tqdm import tqdm

from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.datasets.formats import coco, cvat, yolo
from meleye.datasets.formats.common import splits
from meleye.datasets.formats.common.pictures import is_picture
from meleye.io.files import check_free, relative_paths, writing
from meleye.io.images import find_images, image_size
from meleye.io.labelled import pixels_of

WRITERS = {"coco": coco.write, "yolo": yolo.write, "cvat": cvat.write}


def save(
    images: Sequence[LabelledImage], out: str | os.PathLike[str], format: str = "coco", overwrite: bool = False
) -> None:
    """Write a folder that `load` reads back without loss: the labels, and copies of the pictures in `images/`.

    Pictures in memory and frames of videos become PNG files. Nothing appears until all is written.

    Args:
        overwrite: replace files of the same names in a folder that is not empty. Others there are kept.
    """
    out = Path(out)
    if format not in WRITERS:
        raise InputError(f"format is {format!r}. Give one of: {', '.join(WRITERS)}.")
    if not images:
        raise InputError("There are no pictures to save. Give at least one.")
    check_folder(out, overwrite, [image.path for image in images if image.pixels is None])
    pairs = list(zip(images, file_names(images, format), strict=True))
    with writing(out) as draft:
        progress = tqdm(pairs, unit=" pictures", delay=0.5, disable=None)
        WRITERS[format]([_copy(image, draft / "images" / name) for image, name in progress], draft)
    if (others := len(find_images([out / "images"])) - len(images)) > 0:
        logging.getLogger(__name__).warning("%s still holds %d pictures that are not of this set.", out, others)


def check_folder(out: Path, overwrite: bool, inputs: Sequence[Path]) -> None:
    """Refuse a folder that holds any of `inputs`, and without `overwrite` one that holds anything."""
    if not out.exists():
        return
    if not out.is_dir():
        raise InputError(f"{out} is a file. Give a folder for the output.")
    folder = out.resolve()
    if held := next((path for path in inputs if path.resolve().is_relative_to(folder)), None):
        raise InputError(f"{out} holds the input {held}. Choose another output.")
    if any(out.iterdir()):
        check_free(out, overwrite)


def file_names(images: Sequence[LabelledImage], format: str = "coco") -> list[Path]:
    """A relative path for each picture, which differs from the others in more than case and suffix.

    CVAT's are flat. It knows uploads by their bare names, and takes the frame's number where a name does not match.
    """
    sources = relative_paths([Path(os.path.abspath(image.path)) for image in images])
    has_parts = len({image.split for image in images}) > 1
    names, taken = [], set()
    copies: dict[str, int] = {}
    for image, source in zip(images, sources, strict=True):
        # YOLO finds labels by these two folder names, so they must not occur twice.
        folders = [part for part in source.parent.parts if part.lower() not in ("images", "labels")]
        if has_parts and image.split:
            folders = [image.split, *(part for part in folders if not splits.named(part))]
        stem = source.stem if image.frame is None else f"{source.stem}_{image.frame + 1:06}"
        first = name = ("_" if format == "cvat" else "/").join(_portable(part) for part in (*folders, stem))
        while name.casefold() in taken:
            copies[first] = copies.get(first, 1) + 1
            name = f"{first}-{copies[first]}"
        taken.add(name.casefold())
        is_readable = source.suffix.lower() in yolo.SUFFIXES if format == "yolo" else is_picture(source)
        is_copied = is_readable and image.pixels is None and image.frame is None
        names.append(Path(name + (source.suffix if is_copied else ".png")))
    return names


def _portable(name: str) -> str:
    """Without what XML can't hold, and what a reader would take for a folder or a hidden file."""
    return re.sub(r"^[. ]|\\", "_", "".join(letter if letter.isprintable() else "_" for letter in name))


def _copy(image: LabelledImage, path: Path) -> LabelledImage:
    path.parent.mkdir(parents=True, exist_ok=True)
    if image.pixels is None and image.frame is None and path.suffix == image.path.suffix:
        image_size(image.path)  # so that a broken picture is refused by its own name, not by its copy's
        shutil.copyfile(image.path, path)
    else:
        Image.fromarray(pixels_of(image)).save(path)
    return replace(image, path=path, pixels=None, frame=None)
