"""One eye's iris and pupil over time: when to measure them, and when not to believe a pupil."""

import math
import statistics
from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from meleye.core import landmarks
from meleye.core.measurements import Ellipse
from meleye.core.results import Eye
from meleye.geometry.gaze import gaze_angles
from meleye.inference.lid_watch import TrackedSighting, lid_heights
from meleye.inference.sighting import describe
from meleye.inference.smoothing import OneEuro

_REFRESH = 0.5  # seconds between measurements of rims that are not measured in every frame
_PATIENCE = 5.0  # seconds for which a pupil that was followed is looked for in every frame
# A lid is lowered, or moving, when the gap differs by this share from its recent widest, or its recent mean.
_LID_CHANGE, _WIDEST_MEMORY, _MEAN_MEMORY = 0.1, 20.0, 0.08
# Such a lid and its blurred lashes make a pupil seem smaller, if they come within this many radii of its centre.
_LOWERED_REACH, _MOVING_REACH = 1.25, 1.6
_PUPIL_NOISE, _PUPIL_SPEED = 0.02, 1.0  # shares of its size: from frame to frame, and at most in a second
_IRIS_CHANGE, _IRIS_MEMORY = 1.15, 90  # a factor, and a count of measurements
_EYEBALL = np.array(landmarks.EYEBALL)
_GAZE_POINTS = (landmarks.INNER_CORNER, landmarks.OUTER_CORNER, landmarks.PUPIL_CENTRE)


@dataclass(frozen=True)
class _Rims:
    """A measurement, and where the network had the eyeball at that time."""

    seconds: float
    anchor: np.ndarray  # (2,) the network's pupil centre
    eyeball: np.ndarray  # (13, 2) the measured landmarks of iris and pupil, in image order
    iris: Ellipse | None


class RimWatch:
    """Snapping the rims to the picture costs more than the network does.

    So only an eye that shows its pupil is measured in every frame. Another's iris, which keeps its size, is measured
    twice a second and rides on the network's pupil centre in between.
    """

    def __init__(self) -> None:
        self._rims: _Rims | None = None
        self._smooth: OneEuro | None = None
        self._followed_at = -math.inf  # when a pupil last showed
        self._widest, self._mean_gap, self._gap_at = 0.0, 0.0, -math.inf  # between the lids
        self._pupil: float | None = None  # the last diameter believed
        self._previous = 0.0  # and the last one measured
        self._pupil_at = self._tried_at = -math.inf
        self._irises: deque[tuple[float, float]] = deque(maxlen=_IRIS_MEMORY)  # diameters, each with its pupil's

    def forget(self) -> None:
        """The eye has jumped or come back, so it is measured afresh."""
        self._rims = self._smooth = None

    def describe(self, picture: np.ndarray, sighting: TrackedSighting, id: int, seconds: float) -> Eye:
        """As `sighting.describe`, for the frame at `seconds`."""
        reach = self._lid_reach(landmarks.openness(sighting.points), seconds)
        if sighting.open < 0.5:
            self._tried_at = seconds
            return describe(picture, sighting, id)
        rims, closely = self._rims, seconds - self._followed_at < _PATIENCE
        if rims and not closely and seconds - rims.seconds < (2 if reach else 1) * _REFRESH:  # best not in a blink
            return _carry(picture, sighting, id, rims)
        eye = describe(picture, sighting, id)
        step, self._tried_at = seconds - self._tried_at, seconds
        if eye.pupil:
            self._followed_at = seconds
        if eye.pupil and eye.iris and not self._believe_iris(eye.iris.diameter, eye.pupil.diameter):
            eye = replace(eye, iris=None, gaze=None)
        if eye.pupil and (_lid_is_within(reach, eye) or not self._believe(eye.pupil.diameter, seconds, step)):
            eye = replace(eye, pupil=None)
        # Snapping brings its own noise into the landmarks. The ellipses stay this frame's own.
        points = landmarks.renumber(eye.landmarks, eye.side).copy()
        if rims and self._smooth:
            points[_EYEBALL] = self._smooth(points[_EYEBALL], max(seconds - rims.seconds, 1e-3), max(sighting.width, 1))
        else:
            self._smooth = OneEuro(points[_EYEBALL])
        self._rims = _Rims(seconds, sighting.points[landmarks.PUPIL_CENTRE], points[_EYEBALL], eye.iris)
        return replace(eye, landmarks=landmarks.renumber(points, eye.side))

    def _lid_reach(self, gap: float, seconds: float) -> float:
        """How near the lid may come to a pupil, in its radii. 0 where the lid rests as this eye usually holds it."""
        elapsed, self._gap_at = seconds - self._gap_at, seconds
        self._widest = max(gap, self._widest * math.exp(-elapsed / _WIDEST_MEMORY))
        self._mean_gap = gap + (self._mean_gap - gap) * math.exp(-elapsed / _MEAN_MEMORY)
        if abs(gap - self._mean_gap) > _LID_CHANGE * gap:
            return _MOVING_REACH
        return _LOWERED_REACH if gap < (1 - _LID_CHANGE) * self._widest else 0.0

    def _believe_iris(self, iris: float, pupil: float) -> bool:
        """An iris keeps its size. When the head comes nearer it does grow, but then the pupil grows with it."""
        self._irises.append((iris, pupil))
        usual_iris, usual_pupil = map(statistics.median, zip(*self._irises, strict=True))
        growth = iris / usual_iris
        return any(1 / _IRIS_CHANGE < change < _IRIS_CHANGE for change in (growth, growth * usual_pupil / pupil))

    def _believe(self, diameter: float, seconds: float, step: float) -> bool:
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


def _carry(picture: np.ndarray, sighting: TrackedSighting, id: int, rims: _Rims) -> Eye:
    """This frame's lids, with the earlier iris moved to where the eyeball is now."""
    shift, points = sighting.points[landmarks.PUPIL_CENTRE] - rims.anchor, sighting.points.copy()
    points[_EYEBALL] = rims.eyeball + shift
    # Described as shut, an eye gets everything but its rims.
    shut = TrackedSighting(
        sighting.box, sighting.score, sighting.left, sighting.glasses, points, open_over_time=1 - sighting.open
    )
    eye = describe(picture, shut, id)
    x, y = shift.tolist()
    iris = rims.iris and replace(rims.iris, centre=(rims.iris.centre[0] + x, rims.iris.centre[1] + y))
    first, last, centre = (points[n].tolist() for n in _GAZE_POINTS)
    gaze = gaze_angles(first, last, centre, eye.side) if iris else None
    return replace(eye, open=True, iris=iris, gaze=gaze)


def _lid_is_within(reach: float, eye: Eye) -> bool:
    """Whether the upper lid is within `reach` radii of the pupil's centre."""
    if not reach or eye.pupil is None:
        return False
    _, lid, pupil = lid_heights(landmarks.renumber(eye.landmarks, eye.side))
    return (lid - pupil) * landmarks.eye_width(eye.landmarks) < reach * eye.pupil.diameter / 2
