"""True times from the stamps that a video's frames carry, which may repeat, be shuffled, start again or be missing."""

import bisect
from collections import deque
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple, TypeVar

import numpy as np

T = TypeVar("T")

_LOOK_AHEAD = 16  # frames; H.264 reorders no further


class Frame(NamedTuple):
    picture: np.ndarray  # (height, width, 3) uint8 RGB
    seconds: float  # since the first frame


def timed(frames: Iterable[tuple[T, Fraction | None]], period: Fraction) -> Iterator[tuple[T, float]]:
    """From frames in the order shown and their stamps in seconds, to times since the first, which only ever rise."""
    latest: Fraction | None = None
    for frame, stamp, coming in _in_order(_stamped(frames, period), period):
        if latest is None:
            origin = latest = stamp
        elif stamp > latest:
            latest = stamp
        else:  # frames that share a stamp share the time until the next one
            sharing = bisect.bisect(coming, latest)
            latest += min(period, (coming[sharing] - latest) / (sharing + 2)) if sharing < len(coming) else period
        yield frame, float(latest - origin)


def _stamped(frames: Iterable[tuple[T, Fraction | None]], period: Fraction) -> Iterator[tuple[T, Fraction]]:
    latest = -period
    for frame, stamp in frames:
        latest = latest + period if stamp is None else stamp
        yield frame, latest


def _in_order(frames: Iterable[tuple[T, Fraction]], period: Fraction) -> Iterator[tuple[T, Fraction, list[Fraction]]]:
    """Deals the stamps out in rising order, each with those that come next. Joined recordings carry on in time."""
    waiting: deque[T] = deque()
    stamps: list[Fraction] = []
    shift, start = Fraction(0), None
    for frame, stamp in frames:
        stamp += shift
        if start is None:
            start = stamp
        # Shuffling goes back neither past all the frames in hand, nor from several frames on to the first.
        elif stamp <= max(stamps[0], start) and len({later for later in stamps if later > stamp}) > 2:
            start = stamps[-1] + period
            shift, stamp = shift + start - stamp, start
        waiting.append(frame)
        bisect.insort(stamps, stamp)
        if len(waiting) > _LOOK_AHEAD:
            yield waiting.popleft(), stamps.pop(0), stamps
    while waiting:
        yield waiting.popleft(), stamps.pop(0), stamps
