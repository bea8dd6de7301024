"""The text layout that WIDER FACE and FDDB share: a picture's name, a count, then that many rows of numbers."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from meleye.core.errors import InputError

_LARGEST = 1e6  # no picture has a side this long


class Entry(NamedTuple):
    """One picture's part of the file."""

    line: int
    name: str
    rows: np.ndarray  # (count, columns)


def entries(path: Path, layout: str, widths: tuple[int, ...]) -> Iterator[Entry]:
    """The file's entries, one at a time. A row has one of `widths` numbers, and is filled with 0 to the longest."""
    lines = _lines(path)
    previous_count = None
    for number, name in lines:
        if previous_count == 0 and set(name.split()) == {"0"}:  # WIDER follows a count of 0 with a row of zeros
            continue
        if _numbers(name) and len(name.split()) > 1:
            raise InputError(f"{path}, line {number}: expected a picture's name. Check the count above this row.")
        at, text = next(lines, (number + 1, ""))
        if not _is_count(text):
            raise InputError(f"{path}, line {at}: expected the number of faces in {name[:200]}, not {text[:60]!r}.")
        rows = []
        for _ in range(previous_count := int(text)):
            at, text = next(lines, (at + 1, ""))
            row = _numbers(text)
            if len(row) not in widths:
                raise InputError(
                    f"{path}, line {at}: expected `{layout}`, not {text[:60]!r}. Correct the row, or the count above it."
                )
            rows.append(row + [0.0] * (max(widths) - len(row)))
        yield Entry(number, name.replace("\\", "/"), np.reshape(rows, (-1, max(widths))))


def first_row_width(path: Path) -> int:
    """How many numbers the first row holds, or 0 if the file does not start like this layout."""
    if path.suffix.lower() != ".txt" or not path.is_file():
        return 0
    try:
        start = [text for _, text in itertools.islice(_lines(path), 100)]
    except InputError:
        return 0
    if len(start) < 3 or not _is_count(start[1]):
        return 0
    return next((len(row) for text in start[2:] if len(row := _numbers(text)) > 1), 0)


def find_picture(folders: list[Path], name: str, labels: Path, line: int) -> Path:
    """The picture called `name` in the first of `folders` that has it, with its extension in either case."""
    stem, dot, extension = name.rpartition(".")
    for folder in folders:
        for spelling in (name, stem + dot + extension.upper(), stem + dot + extension.lower()):
            if os.path.isfile(folder / spelling):
                return folder / spelling
    raise InputError(f"{labels}, line {line}: there is no picture {name[:200]}. Unzip the pictures into {folders[0]}.")


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield from ((number, line.strip()) for number, line in enumerate(file, 1) if line.strip())
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _is_count(text: str) -> bool:
    return text.isdecimal() and len(text) < 10


def _numbers(text: str) -> list[float]:
    """The line's numbers, or none if any part is something else."""
    try:
        numbers = [float(part) for part in text.split()]
    except ValueError:
        return []
    return numbers if all(abs(number) < _LARGEST for number in numbers) else []
