"""What does not change in one eye: its corners, its orientation and the size of its iris."""

import math
from bisect import bisect_left, insort
from collections import deque

import numpy as np

from meleye.tracking.settings import TrackerSettings

_FEWEST = 5  # values that are kept however much the head moves
_AS_FOUND = 0.5 + 0j, 0.5 + 0j
_INTERVAL = 0.1  # seconds between the values that are remembered
_JITTER = 0.02  # eye widths. A smaller move of the corners can wait for the next of those times.
_AXIS_NOISE = 0.06  # eye widths, in the network's step from corner to corner
_BETTER = 0.6  # the share of the mismatch that may be left, for a move of the head to explain a frame
_LIKENESS = 0.7  # the least correlation of two views of the same skin
_DOUBT, _LONGEST_DOUBT = 0.1, 1.0  # a share of the time that a head was still, and seconds
# (96,) places on the skin, with the corners at 0 and 1. They keep clear of the lids, which move with the gaze.
_SKIN = np.concatenate(
    [
        0.5 + reach * np.cos(turn) + 1j * (reach - 0.1) * np.sin(turn)
        for reach in (0.65, 0.8, 0.95)
        for turn in [np.linspace(0, math.tau, 32, endpoint=False) + reach]
    ]
)


class RunningMedian:
    """Of the last `count` values."""

    def __init__(self, count: int) -> None:
        self._count = count
        self._values: deque[float] = deque()
        self._sorted: list[float] = []

    def __len__(self) -> int:
        return len(self._values)

    @property
    def value(self) -> float:
        return self._sorted[len(self._sorted) // 2]

    def add(self, value: float) -> None:
        self._values.append(value)
        insort(self._sorted, value)
        self.keep(self._count)

    def keep(self, count: int) -> None:
        """Forget all but the last `count` values."""
        while len(self._values) > count:
            del self._sorted[bisect_left(self._sorted, self._values.popleft())]


class Anatomy:
    """Remembers lengths and places relative to the head. Points are x + iy, and corners are in image order.

    In a face, the network's corners say where the head is. In a close-up they wander with the gaze by a quarter of
    the eye's width, so they are believed only when the skin around the eye has moved with them.
    """

    def __init__(self, settings: TrackerSettings) -> None:
        self.settings = settings
        self.is_still = False  # a close-up whose head has not moved since the last frame
        self._origin = self._axis = 0j  # the first corner, and the step to the second, as they move with the head
        self._skin: _Skin | None = None
        count = max(_FEWEST, round(settings.memory / _INTERVAL))
        self._corners = [RunningMedian(count) for _ in range(4)]  # x and y of each, in units of `_axis`
        self._settled = _AS_FOUND  # the middle of the corners in use, and the step to the second, in those units
        self._checked = 0j, 0j  # the network's corners when the skin was last compared
        self._iris = RunningMedian(count)
        self._corners_at = self._iris_at = self._still_at = self._moved_at = -math.inf

    @property
    def corners(self) -> tuple[complex, complex]:
        """In the picture's pixels."""
        middle, half = self._settled
        return self._origin + self._axis * (middle - half), self._origin + self._axis * (middle + half)

    def update(self, picture: np.ndarray, first: complex, last: complex, seconds: float) -> None:
        """Take in the network's corners of the open eye in (height, width, 3) `picture`."""
        axis = last - first or 1
        if self.is_still and seconds - self._corners_at < _INTERVAL:
            shift = max(abs(first - self._checked[0]), abs(last - self._checked[1]))
            if shift < _JITTER * abs(axis):
                return
        self._checked = first, last
        width = max(abs(axis), abs(self._axis)) if self._skin else abs(axis)
        is_close_up = width > self.settings.close_up_share * max(picture.shape)
        skin = self._skin if is_close_up else None
        self.is_still = skin is not None and skin.has_stayed(picture, first, axis)
        if skin and self.is_still:
            self._still_at = seconds
            if seconds - self._corners_at >= _INTERVAL:
                self._corners_at = seconds
                self._remember((first - self._origin) / self._axis, (last - self._origin) / self._axis)
            if skin.likeness < _LIKENESS:  # the light has changed
                self._skin = _Skin(picture, first, axis)
        # The longer a head has been still, the longer a move must last to be believed.
        elif not skin or seconds - self._still_at >= min(_LONGEST_DOUBT, _DOUBT * (self._still_at - self._moved_at)):
            self._move(first, axis, skin)
            self._skin, self._moved_at = _Skin(picture, first, axis) if is_close_up else None, seconds

    def _move(self, first: complex, axis: complex, skin: "_Skin | None") -> None:
        """Carry the memory along with the head, and keep less of it."""
        if skin:
            first, axis = first + axis * (self._origin - skin.origin) / skin.axis, axis * self._axis / skin.axis
        self._origin, self._axis = first, axis
        self._iris.keep(max(_FEWEST, len(self._iris) // 2))
        if self._corners[0]:
            for median in self._corners:
                median.keep(len(median) // 2)
        else:
            self._settled = _AS_FOUND

    def _remember(self, first: complex, last: complex) -> None:
        for median, value in zip(self._corners, (first.real, first.imag, last.real, last.imag), strict=True):
            median.add(value)
        x1, y1, x2, y2 = (median.value for median in self._corners)
        middle, half = complex(x1 + x2, y1 + y2) / 2, complex(x2 - x1, y2 - y1) / 2 or 0.5
        old_middle, old_half = self._settled
        error = max(abs(middle - old_middle), abs(abs(half) - abs(old_half)))
        if error > self.settings.corner_tolerance or len(self._corners[0]) * _INTERVAL <= self.settings.settling_time:
            self._settled = middle, half
        else:
            self._settled = old_middle, half * abs(old_half / half)

    def iris_diameter(self, measured: float | None, seconds: float) -> float | None:
        """The diameter to report in pixels, given this frame's own, if it has one."""
        scale = abs(self._axis)
        if measured and measured < self.settings.smallest_iris * 2 * abs(self._settled[1]) * scale:
            measured = None
        if measured and seconds - self._iris_at >= _INTERVAL:
            self._iris_at = seconds
            self._iris.add(measured / scale)
        if not self._iris or (measured is None and len(self._iris) < _FEWEST):
            return measured
        usual = self._iris.value * scale
        # A head that moves may be coming nearer, which the iris itself shows best.
        agrees = measured and abs(measured / usual - 1) < self.settings.iris_tolerance
        return measured if agrees and not self.is_still else usual


class _Skin:
    """The picture around an eye whose first corner was at `origin`, and its second `axis` further."""

    def __init__(self, picture: np.ndarray, origin: complex, axis: complex) -> None:
        places, (height, width) = origin + axis * _SKIN, picture.shape[:2]
        inside = (abs(places.real - width / 2) < width / 2) & (abs(places.imag - height / 2) < height / 2)
        self.origin, self.axis, self.likeness = origin, axis, 1.0
        # Where the eye fills the frame, the frame's edge stands in for the skin.
        self._pattern = _SKIN[inside] if inside.sum() >= len(_SKIN) // 4 else _SKIN
        self._planes = np.linalg.qr(np.c_[np.ones(len(self._pattern)), self._pattern.real, self._pattern.imag])[0]
        self._pixels = self._index(picture, origin, axis)
        self._values = self._sample(picture, self._pixels)

    def has_stayed(self, picture: np.ndarray, origin: complex, axis: complex) -> bool:
        """Whether it is still where it was in this `picture`, and not around the corners now given."""
        self.likeness = self._values.dot(self._sample(picture, self._pixels))
        poses = [(origin, axis)]
        if abs(axis / self.axis - 1) < _AXIS_NOISE:  # it can hide a shift, so the shift is also tried alone
            poses.append((origin + (axis - self.axis) / 2, self.axis))
        moved = max(self._values.dot(self._sample(picture, self._index(picture, *pose))) for pose in poses)
        return bool(moved < _LIKENESS or 1 - moved > _BETTER * (1 - self.likeness) - 1e-3)

    def _index(self, picture: np.ndarray, origin: complex, axis: complex) -> np.ndarray:
        places = (origin + axis * self._pattern).view(float).astype(int)
        return np.ravel_multi_index((places[1::2], places[::2]), picture.shape[:2], mode="clip")

    def _sample(self, picture: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        """(n,) intensities of length 1 and with no mean or slope, so that exposure and lighting do not count."""
        values = picture.reshape(-1, 3).take(pixels, 0)[:, 0].astype(float)
        values -= self._planes.dot(values.dot(self._planes))
        return values / (math.sqrt(values.dot(values)) + 1e-6)
