"""Blinks, blink rate and PERCLOS from tracked eyes."""

from dataclasses import dataclass, field
from typing import Any

from meleye.core.results import Eye, Eyes

LONGEST_BLINK = 1.0  # seconds


@dataclass(slots=True)
class _Closure:
    """A run of frames in which an eye is not open."""

    frame: int
    start: float
    length: float = 0.0
    whole: bool = False  # the eye was seen open both before and after

    def to_dict(self) -> dict[str, Any]:
        return {"frame": self.frame, "start": round(self.start, 4), "length": round(self.length, 4)}


@dataclass(slots=True)
class _History:
    """One eye so far. Each frame's state lasts until the next frame."""

    first: float
    side: str = ""
    seconds: float = 0.0
    closures: list[_Closure] = field(default_factory=list)
    shut: bool = False
    was_open: bool = False  # in the frame before the present closure

    def pass_time(self, elapsed: float) -> None:
        self.seconds += elapsed
        if self.shut:
            self.closures[-1].length += elapsed

    def see(self, eye: Eye, frame: int, seconds: float) -> None:
        if eye.open and self.shut:
            self.closures[-1].whole = self.was_open
        elif not eye.open and not self.shut:
            self.closures.append(_Closure(frame, seconds))
        self.side, self.shut, self.was_open = eye.side, not eye.open, eye.open or self.was_open

    def to_dict(self) -> dict[str, Any]:
        blinks: list[dict] = []
        others: list[dict] = []
        for closure in self.closures:
            (blinks if closure.whole and closure.length <= LONGEST_BLINK else others).append(closure.to_dict())
        shut = sum(closure.length for closure in self.closures)
        return {
            "side": self.side,
            "first_seen": round(self.first, 4),
            "seconds": round(self.seconds, 4),
            "blinks": blinks,
            "blink_rate": round(60 * len(blinks) / self.seconds, 2) if self.seconds else None,
            "perclos": round(shut / self.seconds, 4) if self.seconds else None,
            "other_closures": others,
        }


class BlinkCounter:
    """Give it what `EyeTracker.update` returns, frame by frame. It keeps a few numbers a blink, and none a frame."""

    def __init__(self) -> None:
        self._histories: dict[int, _History] = {}
        self._in_view: set[int] = set()
        self._frames = 0
        self._start = self._latest = 0.0

    def update(self, eyes: Eyes, seconds: float) -> None:
        """Count the next frame."""
        if self._frames == 0:
            self._start = seconds
        for number in self._in_view:
            self._histories[number].pass_time(max(seconds - self._latest, 0))
        listed = dict(zip(eyes.ids.tolist(), eyes, strict=True))
        for number in self._in_view - listed.keys():  # what an eye does out of sight is unknown
            self._histories[number].shut = self._histories[number].was_open = False
        for number, eye in listed.items():
            self._histories.setdefault(number, _History(seconds)).see(eye, self._frames, seconds)
        self._in_view, self._latest = set(listed), seconds
        self._frames += 1

    def summary(self) -> dict[str, Any]:
        """Plain values, as they stand in JSON: seconds, blinks a minute, and PERCLOS as a share from 0 to 1."""
        return {
            "frames": self._frames,
            "seconds": round(self._latest - self._start, 4),
            "eyes": [{"id": number, **history.to_dict()} for number, history in sorted(self._histories.items())],
        }
