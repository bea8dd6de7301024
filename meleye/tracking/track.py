"""One eye, followed from frame to frame."""

import cmath
import math
from functools import partial

import numpy as np

from meleye.core import grid, landmarks
from meleye.core.results import Eye
from meleye.geometry.ellipses import as_complex
from meleye.inference.detection import Detection, Window, describe, logit, sigmoid
from meleye.inference.eye_detector import EyeDetector
from meleye.tracking.anatomy import Anatomy
from meleye.tracking.lids import LidWatch
from meleye.tracking.rims import RimWatch
from meleye.tracking.settings import TrackerSettings
from meleye.tracking.smoothing import OneEuro
from meleye.tracking.template import Template

_JUMP = 0.2  # box widths in one frame
_STRONGEST_VOTE = 4.0  # log odds
_WINDOW_GAIN = 0.3  # the share of a change in width or roll that the window takes up in a frame
_TREMOR = 0.05  # box widths. A window that took up all of so small a shift would make the network's points swing.
# Smoothing makes up for what a smaller crop loses. A growing eye keeps it a little longer, or its points would twitch.
_WIDEST_IN_TINY_CROP, _HYSTERESIS = 48, 1.15


class Track:
    """What is remembered of one eye. `latest` is how it is reported, and is `None` while it is out of view."""

    def __init__(
        self, id: int, found: Detection, seconds: float, detector: EyeDetector, settings: TrackerSettings
    ) -> None:
        self.id, self.settings = id, settings
        self.person: int | None = None
        self.latest: Detection | None = None
        self.window: Window = found  # where the next crop is cut
        self.seen_at = self.confirmed_at = seconds
        self._left, self._glasses = _Vote(settings.memory), _Vote(settings.glasses_memory)
        self._threshold = detector.threshold
        self._tiny = False
        self._template: Template | None = None
        self.lids = LidWatch(settings, found.open >= 0.5)
        self.anatomy = Anatomy(settings)
        self._rims = RimWatch(self.anatomy, detector.settings.rims)
        self._smooth = OneEuro(found.points)

    @property
    def left(self) -> float:
        """The probability that it is a left eye, by the votes so far."""
        return self._left.probability

    def follow(self, detector: EyeDetector, picture: np.ndarray, seconds: float) -> Detection | None:
        """The eye in this frame, if it has only shifted or a crop still finds it where it was."""
        window, template, settings = self.window, self._template if self.latest else None, self.settings
        shifted = template and template.follow(picture, settings.most_change)
        if template and shifted and seconds - template.seconds < settings.crop_interval:
            return shifted
        self._tiny = window.width <= _WIDEST_IN_TINY_CROP * (_HYSTERESIS if self._tiny else 1)
        size = grid.TINY_ZOOM_SIZE if self._tiny else grid.SMALL_ZOOM_SIZE
        seen = detector.zoom(picture, window, size)
        if self._jumped(seen):  # the points are best when the eye is in the middle of the crop
            seen = detector.zoom(picture, Window(seen.centre, window.width, window.roll, 0, window.prior), size)
        self._template = None
        if seen.score >= detector.threshold:
            self.confirmed_at = seconds
            if settings.crop_interval:
                self._template = Template(picture, seen, seconds, template.velocity if template else 0j)
        is_recent = self.latest and seconds - self.confirmed_at <= self.settings.holding_time
        return seen if seen.score >= (self.settings.holding_share if is_recent else 1) * detector.threshold else None

    def restart(self, found: Detection, seconds: float) -> None:
        """A search of the whole frame has found the eye again, perhaps elsewhere or at another size."""
        self.window, self.confirmed_at, self._template = found, seconds, None
        self._forget_motion(found)

    def update(self, picture: np.ndarray, seen: Detection, seconds: float) -> None:
        """Take in this frame's detection. It is not reported if it cannot be told from a hidden eye."""
        elapsed, has_landmarks = max(seconds - self.seen_at, 1e-3), landmarks.are_known(seen.points)
        is_open = self.lids(picture, seen, elapsed, seen.score >= self._threshold) if has_landmarks else seen.open
        if is_open is None:
            return
        if self._jumped(seen):
            self._forget_motion(seen)
        weight = is_open + 0.01  # a shut eye shows little
        self._left.add(seen.left, weight, elapsed)
        self._glasses.add(seen.glasses, weight, elapsed)
        points, box = seen.points, seen.box
        if has_landmarks:
            points = self._smooth(points, elapsed, self.window.width)
            box, place = landmarks.eye_box(points), as_complex(points).item
            if is_open >= 0.5:
                self.anatomy.update(picture, place(landmarks.INNER_CORNER), place(landmarks.OUTER_CORNER), seconds)
        self.window = self.latest = Detection(
            *self._aim(seen, is_open),
            seen.score,
            seen.prior,
            self.left,
            box=box,
            points=points,
            glasses=self._glasses.probability,
            open=is_open,
            attributes=seen.attributes,
            outputs=seen.outputs,
        )
        self.seen_at = seconds

    def measure(self, picture: np.ndarray, latest: Detection) -> Eye:
        """The result for the frame in which the eye was `latest` seen."""
        return describe(picture, latest, self.id, partial(self._rims.measure, seconds=self.seen_at), self.person)

    def _aim(self, seen: Detection, is_open: float) -> tuple[complex, float, float]:
        """The centre, width and roll of the next crop."""
        window, width, roll = self.window, seen.width, seen.roll
        if self.anatomy.is_still:
            first, last = self.anatomy.corners
            width, roll = (1 + 2 * landmarks.BOX_MARGIN) * abs(last - first), cmath.phase(last - first)
        shift = seen.centre - window.centre
        return (
            window.centre + (_WINDOW_GAIN * shift if abs(shift) < _TREMOR * window.width else shift),
            # A shut eye looks small, and a window that shrinks sees a smaller one yet.
            window.width + _WINDOW_GAIN * max(is_open, 0.1) * (width - window.width),
            window.roll + _WINDOW_GAIN * math.remainder(roll - window.roll, math.tau),
        )

    def _forget_motion(self, seen: Detection) -> None:
        self._smooth = OneEuro(seen.points)
        self._rims.forget()

    def _jumped(self, seen: Detection) -> bool:
        return abs(seen.centre - self.window.centre) > _JUMP * self.window.width


class _Vote:
    """A weighted mean of log odds over about the last `memory` seconds."""

    def __init__(self, memory: float) -> None:
        self.probability = 0.5
        self._memory, self._sum, self._weight = memory, 0.0, 0.0

    def add(self, probability: float, weight: float, elapsed: float) -> None:
        fade = math.exp(-elapsed / self._memory)
        self._sum = fade * self._sum + weight * max(-_STRONGEST_VOTE, min(_STRONGEST_VOTE, logit(probability)))
        self._weight = fade * self._weight + weight
        self.probability = sigmoid(self._sum / self._weight)
