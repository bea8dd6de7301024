"""Blinks, long closures and PERCLOS from tracked eyes. Only the time in which an eye was seen counts."""

import math
from collections import deque
from dataclasses import dataclass, field
from statistics import median_low
from typing import Any

from meleye.core.results import Eyes

LONGEST_BLINK = 1.0  # seconds
LONGEST_STEP = 0.25  # seconds
_USUAL_STEPS = 2.5  # a slow camera's frames are no gaps
_FIRST_STEP = 2.0  # seconds that the first step may take, when no usual one is known
_BRIDGE = 0.15  # seconds out of sight that do not break a closure. No lid opens and shuts again so soon.


@dataclass(slots=True)
class _Closure:
    """A run of frames that are shut."""

    frame: int
    start: float
    length: float = 0.0
    whole: bool = False  # seen open both before and after
    wink: bool = True  # the person's other eye was open throughout

    def to_dict(self) -> dict[str, Any]:
        return {"frame": self.frame, "start": round(self.start, 4), "length": round(self.length, 4)}


@dataclass(slots=True)
class _History:
    """One eye or person so far. Each frame's state lasts until the next frame."""

    first: float
    about: dict[str, Any] = field(default_factory=dict)
    seconds: float = 0.0
    closures: list[_Closure] = field(default_factory=list)
    shut: bool = False
    was_open: bool = False  # just before the present closure
    seen_until: float = -math.inf

    def pass_time(self, elapsed: float) -> None:
        self.seconds += elapsed
        self.seen_until += elapsed
        if self.shut:
            self.closures[-1].length += elapsed

    def see(self, shut: bool, all_shut: bool, frame: int, seconds: float) -> None:
        if seconds - self.seen_until > _BRIDGE:  # what an eye does out of sight is unknown
            self.shut = self.was_open = False
        if self.shut and not shut:
            self.closures[-1].whole = self.was_open
        elif shut and not self.shut:
            self.closures.append(_Closure(frame, seconds))
        if all_shut:
            self.closures[-1].wink = False
        self.shut, self.was_open, self.seen_until = shut, self.was_open or not shut, seconds

    def to_dict(self, longest_blink: float, total: float) -> dict[str, Any]:
        closures = [closure for closure in self.closures if not closure.wink]
        blinks = [closure.to_dict() for closure in closures if closure.whole and closure.length <= longest_blink]
        others = [closure for closure in closures if not closure.whole or closure.length > longest_blink]
        return {
            **self.about,
            "first_seen": round(self.first, 4),
            "seconds": round(self.seconds, 4),
            "unseen_seconds": round(max(total - self.seconds, 0), 4),
            "blinks": blinks,
            "blink_rate": round(60 * len(blinks) / self.seconds, 2) if self.seconds else None,
            "perclos": round(sum(closure.length for closure in closures) / self.seconds, 4) if self.seconds else None,
            "long_closures": [closure.to_dict() for closure in others if closure.length > longest_blink],
            "other_closures": [closure.to_dict() for closure in others],
        }


class FrameClock:
    """Says how long each frame lasted: until the next one, unless there is a gap in the stamps."""

    def __init__(self, longest_step: float = LONGEST_STEP) -> None:
        self.longest_step = longest_step
        self._steps: deque[float] = deque(maxlen=9)

    def __call__(self, step: float) -> float:
        """The part of the `step` to the next frame that counts as seen."""
        seen = step
        if step > self.longest_step:
            usual = median_low(self._steps) if self._steps else 0
            if step > (_USUAL_STEPS * usual if self._steps else _FIRST_STEP):
                seen = usual
        if step:
            self._steps.append(step)
        return seen


class BlinkCounter:
    """Give it what `EyeTracker.update` returns, frame by frame. It keeps a few numbers a blink, and none a frame.

    A person's eyes are shut when all of those in view are. Time out of view and gaps in the stamps count for nothing.

    Args:
        longest_blink: seconds. A longer closure is a long closure.
        longest_step: seconds between two frames. A longer step is a gap, unless the steps before it were as long.
    """

    def __init__(self, longest_blink: float = LONGEST_BLINK, longest_step: float = LONGEST_STEP) -> None:
        self.longest_blink = longest_blink
        self._clock = FrameClock(longest_step)
        self._eyes: dict[int, _History] = {}
        self._persons: dict[int, _History] = {}
        self._in_view: list[_History] = []
        self._frames = 0
        self._start = self._latest = self._seen = 0.0

    def update(self, eyes: Eyes, seconds: float) -> None:
        """Count the next frame."""
        self.count([(eye.id or -1, eye.person, eye.side, eye.open) for eye in eyes], seconds)

    def count(self, eyes: list[tuple[int, int | None, str, bool]], seconds: float) -> None:
        """As `update`, from each eye's id, person, side and whether it is open."""
        if self._frames == 0:
            self._start = self._latest = seconds
        elapsed = self._clock(max(seconds - self._latest, 0))
        self._seen += elapsed if self._in_view else 0
        for history in self._in_view:
            history.pass_time(elapsed)
        self._in_view, self._latest = [], seconds
        awake = {person for _, person, _, is_open in eyes if is_open and person is not None}
        for number, person, side, is_open in eyes:
            history = self._see(self._eyes, number, not is_open, not is_open and person not in awake)
            history.about = {"id": number, "person": person, "side": side}
        for person in {person for _, person, _, _ in eyes if person is not None}:
            self._see(self._persons, person, person not in awake, person not in awake).about = {"person": person}
        self._frames += 1

    def _see(self, histories: dict[int, _History], number: int, shut: bool, all_shut: bool) -> _History:
        history = histories.get(number) or histories.setdefault(number, _History(self._latest))
        history.see(shut, all_shut, self._frames, self._latest)
        self._in_view.append(history)
        return history

    def summary(self) -> dict[str, Any]:
        """Plain values, as they stand in JSON: seconds, blinks a minute, and PERCLOS as a share from 0 to 1."""
        total = self._latest - self._start
        return {
            "frames": self._frames,
            "seconds": round(total, 4),
            "unseen_seconds": round(max(total - self._seen, 0), 4),
            "persons": [history.to_dict(self.longest_blink, total) for _, history in sorted(self._persons.items())],
            "eyes": [
                history.to_dict(self.longest_blink, total)
                | {"winks": [closure.to_dict() for closure in history.closures if closure.wink]}
                for _, history in sorted(self._eyes.items())
            ],
        }
