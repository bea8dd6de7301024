"""`load`: labels of any format, from a file or a folder."""

import logging
import os
from collections import defaultdict
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.datasets.formats import (
    bioid,
    box_table,
    circles,
    coco,
    contours,
    cvat,
    deeplabcut,
    fddb,
    ibug,
    keras_yolo3,
    labelme,
    masks,
    mrl,
    names,
    teyed,
    voc,
    wider,
    yolo,
)
from meleye.datasets.formats.common import splits
from meleye.datasets.formats.common.classes import Classes, ClassMap
from meleye.datasets.formats.common.pictures import Pictures, is_picture
from meleye.io.files import files_under


class Format(NamedTuple):
    """A reader, and what `load` must know of it."""

    reader: ModuleType
    takes: tuple[str, ...] = ()  # those of `load`'s arguments that its `read` has
    file_a_picture: bool = False  # so a file that is too damaged to recognise still shows by its name
    by_name: bool = False  # pictures' names are labels, but only where there are no others
    download: bool = False  # it recognises the official download's folder


FORMATS = {
    "coco": Format(coco, ("classes",)),
    "yolo": Format(yolo, ("classes",), file_a_picture=True),
    "cvat": Format(cvat, ("classes",)),
    "labelme": Format(labelme, ("classes",), file_a_picture=True),
    "voc": Format(voc, ("classes", "origin"), file_a_picture=True),
    "keras-yolo3": Format(keras_yolo3, ("classes",)),
    "csv": Format(box_table, ("classes",)),
    "deeplabcut": Format(deeplabcut, ("classes",)),
    "masks": Format(masks, ("classes",)),
    "circles": Format(circles),
    "contours": Format(contours),
    "teyed": Format(teyed),
    "ibug": Format(ibug),
    "bioid": Format(bioid),
    "wider": Format(wider, download=True),
    "fddb": Format(fddb, download=True),
    "mrl": Format(mrl, by_name=True),
    "names": Format(names, by_name=True),
}


def load(
    path: str | os.PathLike[str], format: str | None = None, classes: ClassMap | None = None, origin: int | None = None
) -> list[LabelledImage]:
    """Read the labels in a file, or in a folder and those below it. The pictures stay on disk.

    Args:
        format: one of `FORMATS`. It is needed only where two formats label the same pictures.
        classes: what a class's name or number, or a mask's value or colour, stands for, where meleye can't know:
            `{"Pupila": "pupil", "Ceja": "other"}`, `{1: "iris", 2: "pupil"}` or `{(255, 0, 0): "pupil"}`.
        origin: whether Pascal VOC's boxes count pixels from 0 or from 1, where the files do not say.

    Raises:
        InputError: for any fault in the labels, with the file and the place in it.
    """
    path = Path(path)
    if format is not None and format not in FORMATS:
        raise InputError(f"format is {format!r}. Give one of: {', '.join(FORMATS)}.")
    if origin not in (None, 0, 1):
        raise InputError(f"origin is {origin!r}. Give 0 or 1.")
    arguments: dict[str, object] = {"classes": Classes(classes), "origin": origin}
    if not os.path.exists(path):
        raise InputError(f"{path} does not exist. Give a label file, or a folder with labels.")
    try:
        found, others = _search(path, format) if path.is_dir() else (_identify(path, format), [])
        sets = {name: _read(FORMATS[name], files, arguments) for name, files in found.items()}
        images = [image for images in sets.values() for image in images]
        _mark_splits(images, others)
    except OSError as error:
        raise InputError(f"{error.filename or path} cannot be read ({error.strerror}). Check the path.") from None
    _check_apart(path, sets, found)
    if found and not images:
        raise InputError(f"{next(iter(found.values()))[0]} labels no picture. Export the labels again.")
    if not images:
        hint = (
            "Check the format"
            if format
            else f"meleye reads: {', '.join(FORMATS)}. Unzip any archive, or give the folder above"
        )
        raise InputError(f"{path} holds no {format or 'known'} labels. {hint}.")
    return images


def _identify(file: Path, format: str | None) -> dict[str, list[Path]]:
    if not file.is_file():
        raise InputError(f"{file} is no ordinary file. Save the labels beside their pictures.")
    candidates = [format] if format else [name for name in FORMATS if FORMATS[name].reader.recognises(file)]
    if len(candidates) > 1:
        raise InputError(f"{file} could be {' or '.join(candidates)}. Say which with format= or --format.")
    return {name: [file] for name in candidates}


def _search(folder: Path, format: str | None) -> tuple[dict[str, list[Path]], list[Path]]:
    """The label files of each format, and the other files."""
    readers = {name: FORMATS[name].reader for name in ([format] if format else FORMATS)}
    for name, reader in readers.items():
        if FORMATS[name].download and reader.recognises(folder):
            return {name: [folder]}, []
    found: dict[str, list[Path]] = defaultdict(list)
    others: list[Path] = []
    for file in map(Path, files_under(folder)):
        candidates = [name for name, reader in readers.items() if reader.recognises(file)]
        if len(candidates) > 1 and not is_picture(file):
            _identify(file, None)
        (found[candidates[0]] if candidates else others).append(file)
    for name in (name for name in found if FORMATS[name].file_a_picture):
        found[name] = sorted(found[name] + _damaged(others, found[name]))
    for file in sorted(set(others).difference(*found.values())):
        if file.suffix.lower() in (".json", ".xml", ".csv", ".txt") and not file.stat().st_size:
            logging.getLogger(__name__).warning("%s is empty, and was passed over.", file)
    only_names = [name for name, files in found.items() if FORMATS[name].by_name and all(map(is_picture, files))]
    return {name: files for name, files in found.items() if name not in only_names} or found, others


def _damaged(others: list[Path], files: list[Path]) -> list[Path]:
    """Files too broken to recognise still show by their place and name that they are a picture's labels."""
    kinds, pictures = {(file.parent, file.suffix.lower()) for file in files}, Pictures()
    alike = [file for file in others if (file.parent, file.suffix.lower()) in kinds]
    return [file for file in alike if pictures.all_with_stem(file.stem, pictures.near(file.parent))]


def _read(format: Format, files: list[Path], arguments: dict[str, object]) -> list[LabelledImage]:
    return format.reader.read(*files, **{name: arguments[name] for name in format.takes})


def _mark_splits(images: list[LabelledImage], others: list[Path]) -> None:
    """Where the label files name no parts, lists such as `train.txt` may, or else the pictures' folders."""
    for file in others:
        if file.suffix.lower() == ".txt" and (split := splits.named(file.stem)):
            splits.from_list(file, split, images)
    splits.from_folders(images)


def _check_apart(path: Path, sets: dict[str, list[LabelledImage]], found: dict[str, list[Path]]) -> None:
    """A folder may hold many sets, but two labellings of one picture are a doubt."""
    if sum(map(len, found.values())) < 2:
        return
    labellings = defaultdict(list)
    for name, images in sets.items():
        for image in images:
            labellings[os.path.abspath(image.path), image.frame].append(name)
    for (picture, _), formats in labellings.items():
        if len(candidates := list(dict.fromkeys(formats))) > 1:
            listed = " and ".join(f"{name} ({found[name][0]})" for name in candidates)
            raise InputError(f"{path} labels {picture} as {listed}. Say which with format= or --format.")
        if len(formats) > 1:
            listed = ", ".join(str(file) for file in found[formats[0]][:4])
            raise InputError(f"{path} labels {picture} twice. Give one {formats[0]} file or folder, among: {listed}.")
