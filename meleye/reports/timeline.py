"""The measurements of a video of any length, in a fixed amount of memory."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from meleye.core.results import Eye, Eyes

SERIES = ("pupil", "openness", "yaw", "pitch")
MAX_BINS = 4000  # over all eyes
MAX_EYES = 100


class Curve(NamedTuple):
    """One measurement of one eye: (n,) arrays, NaN where it could not be measured."""

    seconds: np.ndarray
    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(slots=True)
class _Bin:
    """Neighbouring frames of one eye. The arrays hold the time, then `SERIES`."""

    total: np.ndarray
    count: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "_Bin":
        known = ~np.isnan(values)
        return cls(np.where(known, values, 0), known.astype(int), values, values)

    def __add__(self, other: "_Bin") -> "_Bin":
        low, high = np.fmin(self.low, other.low), np.fmax(self.high, other.high)
        return _Bin(self.total + other.total, self.count + other.count, low, high)


class Timeline:
    """Keeps each eye's mean and range in bins of time, which double in width whenever there are too many."""

    def __init__(self) -> None:
        self.bin_seconds = 1 / 1024
        self._bins: dict[int, dict[int, _Bin]] = {}  # by eye, then by place in time
        self._size = 0

    @property
    def ids(self) -> list[int]:
        """The eyes kept: past `MAX_EYES`, those that were in view for the shortest time make room."""
        return sorted(self._bins)

    def update(self, eyes: Eyes, seconds: float) -> None:
        """Add the tracked eyes of the next frame."""
        for number, eye in zip(eyes.ids.tolist(), eyes, strict=True):
            self._add(number, int(seconds / self.bin_seconds), _Bin.of(np.array([seconds, *_values(eye)], float)))
        while len(self._bins) > MAX_EYES:
            listed = set(eyes.ids.tolist())
            briefest = min(self._bins, key=lambda number: (number in listed, len(self._bins[number])))
            self._size -= len(self._bins.pop(briefest))
        while self._size > MAX_BINS:
            self._widen()

    def curve(self, number: int, series: str) -> Curve:
        """The measurement `series` of the eye with this id. A NaN also marks each time that it was out of view."""
        column = 1 + SERIES.index(series)
        bins = self._bins[number].values()
        total, count, low, high = np.array([[b.total, b.count, b.low, b.high] for b in bins]).transpose(1, 2, 0)
        mean = total / np.where(count > 0, count, np.nan)
        steps = np.diff(mean[0])
        gaps = np.flatnonzero(steps > max(0.5, 3 * np.median(steps))) + 1 if len(steps) else np.zeros(0, int)
        return Curve(*(np.insert(row, gaps, np.nan) for row in (mean[0], mean[column], low[column], high[column])))

    def _add(self, number: int, place: int, new: _Bin) -> None:
        bins = self._bins.setdefault(number, {})
        self._size += place not in bins
        bins[place] = bins[place] + new if place in bins else new

    def _widen(self) -> None:
        narrow, self._bins, self._size = self._bins, {}, 0
        self.bin_seconds *= 2
        for number, bins in narrow.items():
            for place, old in bins.items():
                self._add(number, place // 2, old)


def _values(eye: Eye) -> tuple[float | None, ...]:
    gaze = (eye.gaze.yaw, eye.gaze.pitch) if eye.gaze else (None, None)
    return eye.pupil.diameter if eye.pupil else None, eye.openness, *gaze
