"""One eye, followed from frame to frame."""

import math

import cv2
import numpy as np

from meleye.core import grid, landmarks
from meleye.inference.eye_detector import EyeDetector
from meleye.inference.lid_watch import LidWatch, TrackedSighting
from meleye.inference.rim_watch import RimWatch
from meleye.inference.sighting import Sighting, logit, sigmoid
from meleye.inference.smoothing import OneEuro

_HOLDING_SHARE = 0.5  # of the detector's threshold: keeping an eye takes less than finding one
_DOUBTED_FOR = 2.0  # seconds that an eye may be held on less than the threshold
_UNSEEN_BLINK = 1.5  # seconds that an eye may be taken for shut without being recognised
_JUMP = 0.2  # box widths in one frame
_VOTE_MEMORY = 3.0  # seconds
_STRONGEST_VOTE = 4.0  # log odds
# The window's width follows the eye's slowly: a shut eye looks small, and a window that shrinks sees a smaller one yet.
_WIDTH_GAIN_OPEN, _WIDTH_GAIN_SHUT = 0.3, 0.03
_STICKINESS = 1.15  # a growing eye keeps the small window a little longer, or its points would twitch
_SAME_SURROUNDINGS = 0.7  # correlation


class FollowedEye:
    """What is remembered of one eye. `latest` is how it is reported, and is `None` while it is out of view."""

    def __init__(self, id: int, picture: np.ndarray, sighting: Sighting, seconds: float) -> None:
        self.id = id
        self.rims = RimWatch()
        self.latest: TrackedSighting | None = None
        self.window = sighting  # where the next zoomed pass looks
        self.seen_at = self.confirmed_at = seconds
        self._left = self._glasses = self._votes = 0.0
        self._small = False
        self._lid = LidWatch()
        self._smooth = OneEuro(sighting.points)
        self.see(picture, sighting, seconds)

    @property
    def left(self) -> float:
        """The probability that it is a left eye, by the votes so far."""
        return sigmoid(self._left / self._votes)

    def look(self, detector: EyeDetector, picture: np.ndarray, seconds: float) -> Sighting | None:
        """The eye in this frame, if a zoomed pass still finds it where it was."""
        self._small = self.window.width <= grid.WIDEST_IN_SMALL_ZOOM * (_STICKINESS if self._small else 1)
        size = grid.SMALL_ZOOM_SIZE if self._small else grid.ZOOM_SIZE
        seen = detector.zoom(picture, self.window, size)
        if self._jumped(seen):  # the points are best when the eye is in the middle of the window
            seen = detector.zoom(picture, _window(seen, self.window.width), size)
        if seen.score >= detector.threshold:
            self.confirmed_at = seconds
        held = seen.score >= _HOLDING_SHARE * detector.threshold and seconds - self.confirmed_at <= _DOUBTED_FOR
        return seen if held else None

    def move(self, found: Sighting, seconds: float) -> None:
        """A look at the whole frame has found the eye again, perhaps elsewhere or at another size."""
        self.window, self.confirmed_at = found, seconds
        self._start_afresh(found)

    def see(self, picture: np.ndarray, seen: Sighting, seconds: float) -> None:
        """Take in this frame's sighting."""
        elapsed, width = max(seconds - self.seen_at, 1e-3), max(self.window.width, 1)
        if self._jumped(seen):
            self._start_afresh(seen)
        is_open = self._lid(seen.points, seen.width / width, elapsed)
        self._vote(seen, is_open, elapsed)
        points = self._smooth(seen.points, elapsed, width)
        glasses = sigmoid(self._glasses / self._votes)
        self.latest = TrackedSighting(
            landmarks.eye_box(points), seen.score, self.left, glasses, points, open_over_time=is_open
        )
        gain = _WIDTH_GAIN_OPEN if self._lid.open else _WIDTH_GAIN_SHUT
        self.window = _window(seen, width + gain * (seen.width - width))
        self.seen_at = seconds
        self._region = _region(self.window)
        self._surroundings = picture[self._region].copy()

    def miss(self, picture: np.ndarray, seconds: float) -> None:
        """No eye was recognised. If the face around it is as it was, the eye has shut; if not, it has gone."""
        if self.latest is None or seconds - self.seen_at > _UNSEEN_BLINK or not self._in_place(picture):
            self.latest = None
            return
        last, points = self.latest, self.latest.points.copy()
        points[landmarks.UPPER_LID] = points[landmarks.LOWER_LID]
        self._lid.open = False
        self.latest = TrackedSighting(last.box.copy(), 0.0, last.left, last.glasses, points, open_over_time=0.25)

    def _start_afresh(self, seen: Sighting) -> None:
        self._smooth = OneEuro(seen.points)
        self.rims.forget()

    def _jumped(self, seen: Sighting) -> bool:
        return math.dist(seen.centre, self.window.centre) > _JUMP * self.window.width

    def _vote(self, seen: Sighting, is_open: float, elapsed: float) -> None:
        """A mean of log odds over the last seconds, in which a shut eye has little say."""
        fade, weight = math.exp(-elapsed / _VOTE_MEMORY), is_open + 0.01
        left, glasses = (max(-_STRONGEST_VOTE, min(_STRONGEST_VOTE, logit(p))) for p in (seen.left, seen.glasses))
        self._left = fade * self._left + weight * left
        self._glasses = fade * self._glasses + weight * glasses
        self._votes = fade * self._votes + weight

    def _in_place(self, picture: np.ndarray) -> bool:
        before, now = self._surroundings, picture[self._region]
        if not before.size or not before.std():
            return False
        return bool(cv2.matchTemplate(now.copy(), before, cv2.TM_CCOEFF_NORMED)[0, 0] > _SAME_SURROUNDINGS)


def _window(seen: Sighting, width: float) -> Sighting:
    """`seen` with a box of this width."""
    x, y = seen.centre
    box = np.array([x - width / 2, y - width / 4, x + width / 2, y + width / 4])
    return Sighting(box, seen.score, seen.left, seen.glasses, seen.points)


def _region(window: Sighting) -> tuple[slice, slice, int]:
    """An index that takes a coarse grid of green values from the eye and the face around it."""
    reach, step = 1.25 * window.width, max(1, int(window.width / 12))
    columns, rows = (slice(max(0, int(at - reach)), max(0, int(at + reach)), step) for at in window.centre)
    return rows, columns, 1
