"""One eye's iris and pupil over time: when to measure them, and which measurements to reject."""

import math
from collections import deque
from statistics import median
from typing import NamedTuple

import numpy as np

from meleye.core import landmarks
from meleye.core.measurements import Ellipse, Measurements, PupilMissing
from meleye.geometry.ellipses import as_complex, as_pairs
from meleye.geometry.measure import Rims, measure_landmarks
from meleye.geometry.settings import DEFAULT_SETTINGS, RimSettings
from meleye.tracking.lids import lid_heights
from meleye.tracking.rim_follower import IRIS_INTERVAL, RimFollower
from meleye.tracking.smoothing import OneEuro

_PATIENCE = 5.0  # seconds for which a pupil that was followed is looked for in every frame
# A lid is lowered, or moving, when the gap differs by this share from its recent widest, or its recent mean.
_LID_CHANGE, _WIDEST_MEMORY, _MEAN_MEMORY = 0.1, 20.0, 0.08
# Such a lid and its blurred lashes make a pupil seem smaller, if they come within this many radii of its centre.
_LOWERED_REACH, _MOVING_REACH = 1.25, 1.6
_PUPIL_NOISE, _PUPIL_SPEED = 0.02, 1.0  # shares of its size: from frame to frame, and at most in a second
_IRIS_CHANGE, _IRIS_MEMORY = 1.15, 90  # a factor, and a count of measurements
_EYEBALL = np.array(landmarks.EYEBALL)


class _Measured(NamedTuple):
    """The latest measurement."""

    seconds: float
    anchor: complex  # the network's pupil centre at that time
    eyeball: np.ndarray  # (13,) complex landmarks of iris and pupil, in image order
    iris: Ellipse | None
    missing: PupilMissing


class RimWatch:
    """Fitting rims can cost more than the network does, so only an eye that shows its pupil is fitted in every frame.

    Another's iris, which keeps its size, is measured twice a second and moves with the network's pupil centre in
    between.
    """

    def __init__(self, settings: RimSettings = DEFAULT_SETTINGS) -> None:
        self._follower = RimFollower(settings)
        self._last: _Measured | None = None
        self._smooth: OneEuro | None = None
        self._followed_at = -math.inf  # when a pupil last showed
        self._widest, self._mean_gap, self._gap_at = 0.0, 0.0, -math.inf  # between the lids
        self._pupil: float | None = None  # the last diameter accepted
        self._previous = 0.0  # and the last one measured
        self._pupil_at = self._tried_at = -math.inf
        self._irises: deque[float] = deque(maxlen=_IRIS_MEMORY)  # diameters
        self._pupils: deque[float] = deque(maxlen=_IRIS_MEMORY)  # and their pupils'

    def forget(self) -> None:
        """The eye has jumped or come back, so it is measured afresh."""
        self._follower = RimFollower(self._follower.settings)
        self._last = self._smooth = None

    def measure(
        self, picture: np.ndarray, points: np.ndarray, side: str, is_open: bool, seconds: float
    ) -> tuple[np.ndarray, Measurements]:
        """As `geometry.measure.measure`, for the frame at `seconds`."""
        reach, last = self._lid_reach(landmarks.openness(points), seconds), self._last
        interval = (2 if reach else 1) * IRIS_INTERVAL  # best not in a blink
        if not is_open:
            self._tried_at, rims = seconds, Rims(points, missing="shut")
        elif last and seconds - self._followed_at >= _PATIENCE and seconds - last.seconds < interval:
            rims = Rims(*_carry(points, last), missing=last.missing)
        else:
            rims = self._follower(picture, points, seconds, _lid_is_within(reach, points, self._pupil or 0))
            rims = self._accept(rims, reach, seconds)
            anchor, points = as_complex(points).item(landmarks.PUPIL_CENTRE), self._steady(rims.points, seconds)
            self._last = _Measured(seconds, anchor, as_complex(points)[_EYEBALL], rims.iris, rims.missing)
            rims = Rims(points, *rims[1:])
        return rims.points, measure_landmarks(rims, side)

    def _steady(self, points: np.ndarray, seconds: float) -> np.ndarray:
        """Fitting brings its own noise into the (29, 2) landmarks. The ellipses stay this frame's own."""
        eyeball = points.take(_EYEBALL, 0)
        if not (self._last and self._smooth):
            self._smooth = OneEuro(eyeball)
            return points
        elapsed, places = max(seconds - self._last.seconds, 1e-3), as_complex(points).copy()
        places[_EYEBALL] = as_complex(self._smooth(eyeball, elapsed, max(landmarks.eye_width(points), 1)))
        return as_pairs(places)

    def _accept(self, rims: Rims, reach: float, seconds: float) -> Rims:
        """`rims`, less an iris or a pupil that cannot be right."""
        points, iris, pupil, ellipses, confidence, missing = rims
        step, self._tried_at = seconds - self._tried_at, seconds
        if pupil:
            self._followed_at = seconds
            if iris and not self._accept_iris(iris.diameter, pupil.diameter):
                iris, self._follower.confirmed = None, False
            if _lid_is_within(reach, points, pupil.diameter):
                pupil, missing = None, "occluded"
            elif not self._accept_pupil(pupil.diameter, seconds, step):
                pupil, missing = None, "unsteady"
        else:
            self._previous = 0.0
        return Rims(points, iris, pupil, ellipses, confidence, missing)

    def _lid_reach(self, gap: float, seconds: float) -> float:
        """How near the lid may come to a pupil, in its radii. 0 where the lid rests as this eye usually holds it."""
        elapsed, self._gap_at = seconds - self._gap_at, seconds
        self._widest = max(gap, self._widest * math.exp(-elapsed / _WIDEST_MEMORY))
        self._mean_gap = gap + (self._mean_gap - gap) * math.exp(-elapsed / _MEAN_MEMORY)
        if abs(gap - self._mean_gap) > _LID_CHANGE * gap:
            return _MOVING_REACH
        return _LOWERED_REACH if gap < (1 - _LID_CHANGE) * self._widest else 0.0

    def _accept_iris(self, iris: float, pupil: float) -> bool:
        """An iris keeps its size. When the head comes nearer it does grow, but then the pupil grows with it."""
        self._irises.append(iris)
        self._pupils.append(pupil)
        growth = iris / median(self._irises)
        if 1 / _IRIS_CHANGE < growth < _IRIS_CHANGE:
            return True
        return 1 / _IRIS_CHANGE < growth * median(self._pupils) / pupil < _IRIS_CHANGE

    def _accept_pupil(self, diameter: float, seconds: float, step: float) -> bool:
        """Not if it has changed faster than a pupil can. A change during a blink must show in two frames running.

        `step` is the seconds since the eye was last measured or seen shut.
        """
        previous, self._previous = self._previous, diameter
        if self._pupil is not None:
            confirmed = _can_become(self._pupil, diameter, step) or _can_become(previous, diameter, step)
            if not (confirmed and _can_become(self._pupil, diameter, seconds - self._pupil_at)):
                return False
        self._pupil, self._pupil_at = diameter, seconds
        return True


def _can_become(old: float, new: float, elapsed: float) -> bool:
    """For a pupil's diameters. Half a pixel is noise at any size."""
    return abs(new - old) <= 0.5 + old * (_PUPIL_NOISE + _PUPIL_SPEED * elapsed)


def _carry(points: np.ndarray, last: _Measured) -> tuple[np.ndarray, Ellipse | None]:
    """This frame's (29, 2) points, with the earlier iris moved to where the eyeball is now."""
    places, iris = as_complex(points).copy(), last.iris
    shift = places.item(landmarks.PUPIL_CENTRE) - last.anchor
    places[_EYEBALL] = last.eyeball + shift
    if iris:
        centre = iris.centre[0] + shift.real, iris.centre[1] + shift.imag
        iris = Ellipse(centre, iris.diameter, iris.minor_diameter, iris.angle)
    return as_pairs(places), iris


def _lid_is_within(reach: float, points: np.ndarray, diameter: float) -> bool:
    """Whether the upper lid among (29, 2) `points` is within `reach` radii of the centre of a pupil of `diameter`."""
    if not reach:
        return False
    _, lid, centre = lid_heights(points)
    return (lid - centre) * landmarks.eye_width(points) < reach * diameter / 2
