"""The small files that go with a recording: its frames' times, its calibration targets and its lights."""

import math
import re
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from meleye.core.errors import InputError
from meleye.datasets.formats.common import text

_SLOWEST_STEP = 2.0  # seconds. Slower frames are more likely milliseconds.
_USES = ("calibrate", "validate")


def read_times(source: Any) -> np.ndarray:
    """(frames,) seconds, from an array, a `.npy` file, a list of numbers in a file, or a table's column `time`."""
    times, name = _times(source, "times")
    if len(times) > 1 and not 0 < (step := np.median(np.diff(times))) <= _SLOWEST_STEP:
        raise InputError(f"{name} has frames {step:g} apart. Give each frame's time in seconds.")
    return times


def read_stimuli(source: Any) -> np.ndarray:
    """(lights,) seconds at which a light came on, given as for `read_times`."""
    return _times(source, "stimuli")[0]


def read_targets(source: Any) -> pd.DataFrame:
    """Columns time, end, x, y and use, from a table or a file with at least time, x and y."""
    name = source if isinstance(source, str | PathLike) else "targets"
    if isinstance(source, str | PathLike):
        rows = list(text.table(_file(source), ("time", "x", "y"), ("end", "use")))
        _check_thousands(Path(source), rows)
    else:
        given = pd.DataFrame(source).reindex(columns=["time", "x", "y", "end", "use"])
        rows = list(enumerate(given.astype(object).fillna("").to_numpy().tolist(), 1))
    records = []
    for line, (time, x, y, end, use) in rows:
        with text.at(Path(name), line):
            if (use := str(use).lower() or _USES[0]) not in _USES:
                raise ValueError(f"the use is {text.quoted(use)}. Write calibrate or validate.")
            span = text.number(time), math.nan if end == "" else text.number(end)
            records.append((*span, text.number(x), text.number(y), use))
            if records[-1][1] <= records[-1][0]:
                raise ValueError("the target ends before it appears. Give both in seconds, on the frames' clock.")
    targets = pd.DataFrame(records, columns=["time", "end", "x", "y", "use"]).sort_values("time", ignore_index=True)
    if not spans_a_plane(targets.loc[targets["use"] == "calibrate", ["x", "y"]].to_numpy(float)):
        raise InputError(f"{name} has too few targets to calibrate on. Give three or more that are not in one line.")
    following = targets["time"].shift(-1).fillna(targets["time"] + targets["time"].diff().median())
    return targets.assign(end=targets["end"].fillna(following))


def spans_a_plane(places: np.ndarray) -> bool:
    """Whether (n, 2) places are more than a line."""
    if len(places) < 3:
        return False
    widest, narrowest = np.linalg.svd(places - places.mean(0), compute_uv=False)
    return bool(narrowest > 0.01 * widest)


def _times(source: Any, name: str) -> tuple[np.ndarray, str]:
    is_file = isinstance(source, str | PathLike)
    name = str(source) if is_file else name
    try:
        if is_file:
            source = np.load(_file(source)) if name.lower().endswith(".npy") else _column(_file(source))
        times = np.asarray(source, float)
    except InputError:
        raise
    except (ValueError, TypeError, EOFError):
        raise InputError(f"{name} cannot be read as numbers. Give a list of seconds.") from None
    if times.ndim != 1 or not len(times) or not np.isfinite(times).all():
        raise InputError(f"{name} is no list of times. Give one number of seconds a row.")
    if len(back := np.flatnonzero(np.diff(times) < 0)):
        raise InputError(f"{name} runs backwards after {times[back[0]]}. Give the times in order.")
    return times, name


def _column(path: Path) -> list[float]:
    rows = [(line, [row]) for line, row in text.rows(path)]
    if rows and any(letter.isalpha() for letter in rows[0][1][0].lower().replace("e", "")):  # a header
        rows = list(text.table(path, ("time",)))
    values = []
    for line, (cell,) in rows:
        with text.at(path, line):
            values.append(text.number(cell))
    return values


def _check_thousands(path: Path, rows: list[tuple[int, list[Any]]]) -> None:
    """Beside a place such as 960, `1.800` may be 1800 with a mark for thousands."""
    places = [(line, cell) for line, (_, x, y, *_) in rows for cell in (x, y)]
    if any(re.fullmatch(r"-?[1-9]\d\d", cell) for _, cell in places):
        for line, cell in places:
            if re.fullmatch(r"-?[1-9]\d?\.\d{3}", cell):
                readings = f"{float(cell):g} or {cell.replace('.', '')}"
                raise InputError(f"{path}, line {line}: {cell} could be {readings}. Write one of those.")


def _file(source: str | PathLike) -> Path:
    if not Path(source).is_file():
        raise InputError(f"{source} is no file. Check its name.")
    return Path(source)
