"""`load`: labels of any format, from a file or a folder."""

import logging
import os
from collections import defaultdict
from pathlib import Path
from types import ModuleType

from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.datasets.formats import (
    circles,
    coco,
    contours,
    cvat,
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
from meleye.datasets.formats.pictures import Pictures, is_picture

FORMATS: dict[str, ModuleType] = {
    "coco": coco,
    "yolo": yolo,
    "cvat": cvat,
    "labelme": labelme,
    "voc": voc,
    "keras-yolo3": keras_yolo3,
    "masks": masks,
    "circles": circles,
    "contours": contours,
    "teyed": teyed,
    "ibug": ibug,
    "wider": wider,
    "fddb": fddb,
    "mrl": mrl,
    "names": names,
}
_DOWNLOADS = ("wider", "fddb")  # their readers take one file, or a folder of the official download
_BY_NAME = ("mrl", "names")  # pictures' names are labels only where there are no others
_FILE_A_PICTURE = ("yolo", "labelme", "voc")


def load(path: str | os.PathLike[str], format: str | None = None) -> list[LabelledImage]:
    """Read the labels in a file, or in a folder and those below it. The pictures stay on disk.

    Args:
        format: one of `FORMATS`. It is needed only where two formats label the same pictures.

    Raises:
        InputError: for any fault in the labels, with the file and the place in it.
    """
    path = Path(path)
    if format is not None and format not in FORMATS:
        raise InputError(f"format is {format!r}. Give one of: {', '.join(FORMATS)}.")
    if not os.path.exists(path):
        raise InputError(f"{path} does not exist. Give a label file, or a folder with labels.")
    try:
        found = _search(path, format) if path.is_dir() else _identify(path, format)
        sets = {name: _read(name, files) for name, files in found.items()}
    except OSError as error:
        raise InputError(f"{error.filename or path} cannot be read ({error.strerror}). Check the path.") from None
    _check_apart(path, sets, found)
    images = [image for images in sets.values() for image in images]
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
    candidates = [format] if format else [name for name, reader in FORMATS.items() if reader.recognises(file)]
    if len(candidates) > 1:
        raise InputError(f"{file} could be {' or '.join(candidates)}. Say which with format= or --format.")
    return {name: [file] for name in candidates}


def _search(folder: Path, format: str | None) -> dict[str, list[Path]]:
    """The label files of each format."""
    readers = {format: FORMATS[format]} if format else FORMATS
    for name in _DOWNLOADS:
        if name in readers and readers[name].recognises(folder):
            return {name: [folder]}
    found: dict[str, list[Path]] = defaultdict(list)
    strays: list[Path] = []
    for file in _files(folder):
        candidates = [name for name, reader in readers.items() if reader.recognises(file)]
        if len(candidates) > 1 and not is_picture(file):
            _identify(file, None)
        (found[candidates[0]] if candidates else strays).append(file)
    for name in found.keys() & _FILE_A_PICTURE:
        found[name] = sorted(found[name] + _damaged(strays, found[name]))
    for file in sorted(set(strays).difference(*found.values())):
        if file.suffix.lower() in (".json", ".xml", ".csv", ".txt") and not file.stat().st_size:
            logging.getLogger(__name__).warning("%s is empty, and was passed over.", file)
    labelled = {name: files for name, files in found.items() if name not in _BY_NAME or not all(map(is_picture, files))}
    return labelled or found


def _files(folder: Path) -> list[Path]:
    """In order of name, hidden ones aside. A linked folder is followed once."""
    files, seen = [], set()
    for parent, subfolders, entries in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__MACOSX")))
        files += [Path(parent, name) for name in sorted(entries) if not name.startswith(".")]
    return [file for file in files if file.is_file()]


def _damaged(strays: list[Path], files: list[Path]) -> list[Path]:
    """Files too broken to recognise still show by their place and name that they are a picture's labels."""
    kinds, pictures = {(file.parent, file.suffix.lower()) for file in files}, Pictures()
    alike = [file for file in strays if (file.parent, file.suffix.lower()) in kinds]
    return [file for file in alike if pictures.all_with_stem(file.stem, pictures.near(file))]


def _read(name: str, files: list[Path]) -> list[LabelledImage]:
    read = FORMATS[name].read
    return [image for file in files for image in read(file)] if name in _DOWNLOADS else read(*files)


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
