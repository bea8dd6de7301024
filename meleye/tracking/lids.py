"""Whether an eye is open or shut, judged from how the same eye looked before."""

import math

import numpy as np

from meleye.core import landmarks
from meleye.geometry.ellipses import as_complex
from meleye.inference.detection import Detection, sigmoid
from meleye.tracking.settings import TrackerSettings
from meleye.tracking.thumbnail import Thumbnail

# Lengths are in eye widths.
_REOPENING = 0.02  # more is needed to open than to stay open, so that a wavering lid makes one blink
_THUMBNAIL_INTERVAL = 0.4  # seconds
_ASTRAY = 0.5  # how far blur may move the centre that the network gives
_LONGEST_FRAME = 0.25  # seconds for which one frame may count, as after time out of view
_SPREAD = 0.025
_UNSURE, _SURELY_OPEN = 0.7, 0.9  # of the network. It answers 0.56 for an eye that is too small or blurred to tell.
_UPPER = [landmarks.INNER_CORNER, *landmarks.UPPER_LID, landmarks.OUTER_CORNER]
_LOWER = [landmarks.INNER_CORNER, *landmarks.LOWER_LID, landmarks.OUTER_CORNER]


class LidWatch:
    """An eye is shut when the network says so or the lid has passed the pupil, and the lid was seen to move.

    As a lid falls, the network moves the hidden pupil down with it, so the pupil's earlier place is the true one.
    That memory is short, because the pupil does move down with the lid when someone looks down.
    """

    def __init__(self, settings: TrackerSettings, is_open: bool) -> None:
        self.settings = settings
        self.open = is_open
        self.is_blurred = False  # it seemed to shut in the last frame, for that reason
        self._pupil: float | None = None  # its centre's height above the lower lid
        self._gaps = {True: _Mean(), False: _Mean()}  # while open, and in this closure
        self._thumbnail: Thumbnail | None = None  # of the eye as it usually is in its present state
        self._thumbnail_age = 0.0
        self._centre = 0j  # in the last frame that showed the eye

    def __call__(self, picture: np.ndarray, seen: Detection, elapsed: float, is_sure: bool) -> float | None:
        """The probability that the eye is open, `elapsed` seconds after the last frame.

        `None` if it seems to shut in a blurred `picture`, or unless the network `is_sure` that this is an eye:
        whatever hides one looks much like a lid.
        """
        self.is_blurred = False
        gap, lid, pupil = lid_heights(seen.points)
        pupil *= gap / lid if lid > 0.01 else 1  # as if in the middle, since a sideways look is no closing
        earlier = pupil if self._pupil is None else self._pupil
        is_open, usual, settings = seen.open, self._gaps[self.open], self.settings
        if not (self.open and 0.5 <= is_open < _UNSURE):  # else its points are as unsure as its answer
            clearance = gap - max(pupil, earlier) - (0 if self.open else _REOPENING)
            is_open = min(is_open, sigmoid(clearance / _SPREAD))
        if (is_open >= 0.5) != self.open and self._thumbnail:
            least_travel = max(settings.lid_travel, settings.lid_travel_share * usual.value * self.open)
            travel = usual.value - gap if self.open else gap - usual.value
            has_moved = travel > least_travel and self._thumbnail.likeness(picture) < settings.most_likeness
            if not has_moved and is_open < _SURELY_OPEN:
                is_open = 0.51 if self.open else 0.49
            elif self.open:
                centre = self._centre if abs(seen.centre - self._centre) < _ASTRAY * seen.width else seen.centre
                self.is_blurred = self._thumbnail.sharpness(picture, centre) < settings.least_sharpness
                if self.is_blurred or not is_sure:
                    return None
        if (is_open >= 0.5) != self.open:
            self.open, self._thumbnail, self._gaps[False] = not self.open, None, _Mean()
        self._remember(picture, seen, gap, elapsed)
        self._pupil = _towards(earlier, pupil, elapsed / settings.pupil_memory)
        return is_open

    def _remember(self, picture: np.ndarray, seen: Detection, gap: float, elapsed: float) -> None:
        usual = self._gaps[self.open]
        usual.add(gap, min(elapsed, _LONGEST_FRAME), self.settings.memory)
        self._thumbnail_age += elapsed
        self._centre = seen.centre
        # A thumbnail that kept up with a slow lid would never show it to have moved.
        is_usual = (usual.value - gap if self.open else gap - usual.value) < _REOPENING
        if not self._thumbnail or (is_usual and self._thumbnail_age >= _THUMBNAIL_INTERVAL):
            self._thumbnail, self._thumbnail_age = Thumbnail(picture, seen.centre, seen.width), 0.0


class _Mean:
    """Over time, of all so far, and then of about the last `memory` seconds."""

    value = seconds = 0.0

    def add(self, value: float, elapsed: float, memory: float) -> None:
        self.seconds = min(self.seconds, memory) + elapsed
        self.value += (value - self.value) * elapsed / self.seconds


def _towards(old: float, new: float, time_constants: float) -> float:
    return new + (old - new) * math.exp(-time_constants)


def lid_heights(points: np.ndarray) -> tuple[float, float, float]:
    """In eye widths above the lower lid: the upper lid's middle, the upper lid over the pupil, the pupil's centre."""
    place = as_complex(points).item
    first = place(landmarks.INNER_CORNER)
    axis = place(landmarks.OUTER_CORNER) - first or 1
    pupil = place(landmarks.PUPIL_CENTRE)
    # The lids' points lie at each eighth of the axis.
    eighths = 8 * min(max(((pupil - first) / axis).real, 0.15), 0.85)
    before, share = int(eighths), eighths % 1
    upper = (1 - share) * place(_UPPER[before]) + share * place(_UPPER[before + 1])
    lower = (1 - share) * place(_LOWER[before]) + share * place(_LOWER[before + 1])
    gap = place(_LOWER[4]) - place(_UPPER[4])
    return (gap / axis).imag, ((lower - upper) / axis).imag, ((lower - pupil) / axis).imag
