"""The text layout that WIDER FACE and FDDB share: a picture's name, a count, then that many rows of numbers."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from meleye.datasets.formats import text

_COUNT = re.compile(r"[0-9]{1,9}")
_ROW = re.compile(r"[-+.,0-9e]+(\s+[-+.,0-9e]+)+", re.IGNORECASE)


class Entry(NamedTuple):
    """One picture's part of the file."""

    line: int
    name: str
    rows: np.ndarray  # (count, columns)


def entries(path: Path, layout: str, widths: tuple[int, ...]) -> Iterator[Entry]:
    """The file's entries, one at a time. A row has one of `widths` numbers, and is filled with 0 to the longest."""
    lines = text.rows(path)
    count = None
    for start, name in lines:
        if count == 0 and set(name.split()) == {"0"}:  # WIDER follows a count of 0 with a row of zeros
            continue
        with text.at(path, start):
            if _ROW.fullmatch(name):
                raise ValueError("this row is more than the count above it allows. Correct the count.")
        number, line = next(lines, (start + 1, ""))
        with text.at(path, number):
            if not _COUNT.fullmatch(line):
                raise ValueError(f"{text.quoted(line)} is no count. Give the number of faces in {text.quoted(name)}.")
        rows = []
        for _ in range(count := int(line)):
            number, line = next(lines, (number + 1, ""))
            with text.at(path, number):
                if len(words := line.split()) not in widths:
                    raise ValueError(f"{text.quoted(line)} is not `{layout}`. Correct it, or the count above it.")
                rows.append(text.numbers(words + ["0"] * (max(widths) - len(words))))
        yield Entry(start, name, np.reshape(rows, (-1, max(widths))))


def first_row_width(path: Path) -> int:
    """How many numbers the first row holds, or 0 if the file does not start like this layout."""
    if path.suffix.lower() != ".txt" or not path.is_file():
        return 0
    lines = [line.strip() for line in text.head(path).splitlines() if line.strip() and not line.startswith("#")]
    if len(lines) < 3 or _ROW.fullmatch(lines[0]) or not _COUNT.fullmatch(lines[1]):
        return 0
    return next((len(line.split()) for line in lines[2:] if _ROW.fullmatch(line)), 0)
