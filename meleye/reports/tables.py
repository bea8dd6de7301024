"""Results as JSON lines or CSV."""

import csv
import json
import re
from collections.abc import Mapping, Sequence
from typing import Any, TextIO

from meleye.core import landmarks

_FORMULA = re.compile(r"[\x00- ]*[-=+@\t\r\n]")
_SEPARATOR = re.compile(r"[\x00-\x1f;\x7f-\x9f\u2028\u2029]")  # for some reader or other
_BOX = ("x1", "y1", "x2", "y2")


def flatten(record: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """One cell for each number: `box` gives x1 … y2, a landmark `<name>_x` and `_y`, `pupil` `pupil_diameter` …"""
    cells: dict[str, Any] = {}
    for key, value in record.items():
        name = prefix + key
        if key == "box":
            cells |= {prefix + corner: number for corner, number in zip(_BOX, value, strict=True)}
        elif key == "landmarks" and value is not None:
            points = zip(landmarks.NAMES, value, strict=True)
            cells |= flatten({f"landmark_{point}": place for point, place in points}, prefix)
        elif isinstance(value, Mapping):
            cells |= flatten(value, f"{name}_")
        elif isinstance(value, list | tuple):
            parts = "xy" if len(value) == 2 else range(len(value))
            cells |= {f"{name}_{part}": number for part, number in zip(parts, value, strict=True)}
        else:
            cells[name] = value
    return cells


def as_text(cell: Any) -> Any:
    """A spreadsheet would run text that starts like a formula."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


class JsonLines:
    """Writes each record as one line."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, record: Mapping[str, Any]) -> None:
        self._stream.write(json.dumps(record, allow_nan=False) + "\n")
        self._stream.flush()


class CsvRows:
    """Writes a row for each item in a record's list `items`, and one row for a record that has none."""

    def __init__(self, stream: TextIO, items: str, columns: Sequence[str]) -> None:
        self._stream, self._items = stream, items
        self._writer = csv.DictWriter(stream, columns, extrasaction="ignore", lineterminator="\n")
        self._quoting_writer = csv.DictWriter(
            stream, columns, extrasaction="ignore", lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC
        )
        self._writer.writeheader()

    def write(self, record: Mapping[str, Any]) -> None:
        shared = {key: value for key, value in record.items() if key != self._items}
        for item in record.get(self._items) or [{}]:
            row = {key: as_text(cell) for key, cell in flatten(shared | item).items()}
            # Left to itself, the module quotes only for a comma, a quote and its own line ending.
            risky = any(isinstance(cell, str) and _SEPARATOR.search(cell) for cell in row.values())
            (self._quoting_writer if risky else self._writer).writerow(row)
        self._stream.flush()
