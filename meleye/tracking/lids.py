"""Whether a lid covers half the pupil, judged from how the same eye looked a moment ago."""

import math

import numpy as np

from meleye.core import landmarks
from meleye.geometry.ellipses import as_complex
from meleye.inference.detection import sigmoid

# Lengths are in eye widths.
_NARROW_SHARE, _NARROWEST_SHUT_GAP = 0.6, 0.1  # an eye that is always narrow is held to its own usual gap
_REOPENING = 0.02  # more is needed to open than to stay open, so that a wavering lid makes one blink
_SPREAD = 0.025
_PUPIL_MEMORY, _GAP_MEMORY = 0.3, 10.0  # seconds
_UPPER = [landmarks.INNER_CORNER, *landmarks.UPPER_LID, landmarks.OUTER_CORNER]
_LOWER = [landmarks.INNER_CORNER, *landmarks.LOWER_LID, landmarks.OUTER_CORNER]


class LidWatch:
    """As a lid falls, the network moves the hidden pupil down with it. The pupil's earlier place is the true one.

    That memory is short, because the pupil does move down with the lid when someone looks down.
    """

    def __init__(self) -> None:
        self.open = True
        self._pupil: float | None = None  # its centre's height above the lower lid
        self._usual_gap: float | None = None

    def __call__(self, points: np.ndarray, elapsed: float) -> float:
        """The probability that the eye is open, from unsmoothed (29, 2) points `elapsed` seconds after the last."""
        gap, lid, pupil = lid_heights(points)
        pupil *= gap / lid if lid > 0.01 else 1  # as if in the middle, since a sideways look is no closing
        earlier = pupil if self._pupil is None else self._pupil
        shut_gap = landmarks.HALF_OPEN  # below it, a pupil that the network places there is a guess
        if self._usual_gap is not None:
            shut_gap = min(shut_gap, max(_NARROWEST_SHUT_GAP, _NARROW_SHARE * self._usual_gap))
        margin = gap - max(shut_gap, pupil, earlier) - (0 if self.open else _REOPENING)
        self.open = margin >= 0
        self._pupil = _towards(earlier, pupil, elapsed / _PUPIL_MEMORY)
        if self.open:
            self._usual_gap = max(gap, _towards(self._usual_gap or gap, gap, elapsed / _GAP_MEMORY))
        return sigmoid(margin / _SPREAD)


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
