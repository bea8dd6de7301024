"""One eye, followed from frame to frame."""

import math
from functools import partial

import numpy as np

from meleye.core import grid, landmarks
from meleye.core.results import Eye
from meleye.inference.detection import Detection, Window, describe, logit, sigmoid
from meleye.inference.eye_detector import EyeDetector
from meleye.tracking.lids import LidWatch
from meleye.tracking.rims import RimWatch
from meleye.tracking.smoothing import OneEuro

_HOLDING_SHARE = 0.3  # of the detector's threshold: keeping an eye takes less than finding one
_HELD_FOR = 2.0  # seconds that an eye may be kept on less than the threshold
_JUMP = 0.2  # box widths in one frame
_VOTE_MEMORY = 3.0  # seconds
_STRONGEST_VOTE = 4.0  # log odds
_WINDOW_GAIN = 0.3  # the share of a change in width or roll that the window takes up in a frame
# Smoothing makes up for what a smaller crop loses. A growing eye keeps it a little longer, or its points would twitch.
_WIDEST_IN_TINY_CROP, _HYSTERESIS = 48, 1.15


class Track:
    """What is remembered of one eye. `latest` is how it is reported, and is `None` while it is out of view."""

    def __init__(self, id: int, found: Detection, seconds: float, detector: EyeDetector) -> None:
        self.id = id
        self.latest: Detection | None = None
        self.window: Window = found  # where the next crop is cut
        self.seen_at = self.confirmed_at = seconds
        self._left = self._glasses = self._votes = 0.0
        self._tiny = False
        self._lids = LidWatch()
        self._rims = RimWatch(detector.settings.rims)
        self._smooth = OneEuro(found.points)

    @property
    def left(self) -> float:
        """The probability that it is a left eye, by the votes so far."""
        return sigmoid(self._left / self._votes)

    def follow(self, detector: EyeDetector, picture: np.ndarray, seconds: float) -> Detection | None:
        """The eye in this frame, if a crop still finds it where it was."""
        window = self.window
        self._tiny = window.width <= _WIDEST_IN_TINY_CROP * (_HYSTERESIS if self._tiny else 1)
        size = grid.TINY_ZOOM_SIZE if self._tiny else grid.SMALL_ZOOM_SIZE
        seen = detector.zoom(picture, window, size)
        if self._jumped(seen):  # the points are best when the eye is in the middle of the crop
            seen = detector.zoom(picture, Window(seen.centre, window.width, window.roll, 0, window.prior), size)
        if seen.score >= detector.threshold:
            self.confirmed_at = seconds
        held = seen.score >= _HOLDING_SHARE * detector.threshold and seconds - self.confirmed_at <= _HELD_FOR
        return seen if held else None

    def restart(self, found: Detection, seconds: float) -> None:
        """A search of the whole frame has found the eye again, perhaps elsewhere or at another size."""
        self.window, self.confirmed_at = found, seconds
        self._forget_motion(found)

    def update(self, seen: Detection, seconds: float) -> None:
        """Take in this frame's detection."""
        elapsed, window = max(seconds - self.seen_at, 1e-3), self.window
        if self._jumped(seen):
            self._forget_motion(seen)
        has_landmarks = landmarks.are_known(seen.points)
        is_open = self._lids(seen.points, elapsed) if has_landmarks else seen.open
        self._vote(seen, is_open, elapsed)
        points = self._smooth(seen.points, elapsed, window.width) if has_landmarks else seen.points
        # A shut eye looks small, and a window that shrinks sees a smaller one yet.
        width = window.width + _WINDOW_GAIN * max(is_open, 0.1) * (seen.width - window.width)
        roll = window.roll + _WINDOW_GAIN * math.remainder(seen.roll - window.roll, math.tau)
        self.window = self.latest = Detection(
            seen.centre,
            width,
            roll,
            seen.score,
            seen.prior,
            self.left,
            box=landmarks.eye_box(points) if has_landmarks else seen.box,
            points=points,
            glasses=sigmoid(self._glasses / self._votes),
            open=is_open,
        )
        self.seen_at = seconds

    def measure(self, picture: np.ndarray, latest: Detection) -> Eye:
        """The result for the frame in which the eye was `latest` seen."""
        return describe(picture, latest, self.id, partial(self._rims.measure, seconds=self.seen_at))

    def _forget_motion(self, seen: Detection) -> None:
        self._smooth = OneEuro(seen.points)
        self._rims.forget()

    def _jumped(self, seen: Detection) -> bool:
        return abs(seen.centre - self.window.centre) > _JUMP * self.window.width

    def _vote(self, seen: Detection, is_open: float, elapsed: float) -> None:
        """A mean of log odds over the last seconds, in which a shut eye has little weight."""
        fade, weight = math.exp(-elapsed / _VOTE_MEMORY), is_open + 0.01
        self._left = fade * self._left + weight * _bounded(logit(seen.left))
        self._glasses = fade * self._glasses + weight * _bounded(logit(seen.glasses))
        self._votes = fade * self._votes + weight


def _bounded(vote: float) -> float:
    return max(-_STRONGEST_VOTE, min(_STRONGEST_VOTE, vote))
