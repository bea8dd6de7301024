"""One eye's iris and pupil over time: when to measure them, and how memory corrects the iris and the gaze."""

import cmath
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from meleye.core import landmarks
from meleye.core.measurements import Ellipse, Measurements, PupilMissing
from meleye.geometry.ellipses import as_complex, as_pairs
from meleye.geometry.measure import Rims, gaze_angles, measure_landmarks
from meleye.geometry.settings import DEFAULT_SETTINGS, RimSettings
from meleye.tracking.anatomy import Anatomy
from meleye.tracking.lids import lid_heights
from meleye.tracking.rim_follower import RimFollower
from meleye.tracking.smoothing import OneEuro

_PUPIL_NOISE, _PUPIL_SPEED = 0.02, 1.0  # shares of its size: from frame to frame, and at most in a second
_UNSTEADY = 0.5  # the share of its confidence that is left to a pupil that has changed faster
# A lid is lowered when the gap is below this share of its widest in about these seconds.
_LOWERED, _WIDEST_MEMORY = 0.85, 2.0
_RISING = 0.15  # and for these seconds after the eye was shut
# It cuts a pupil that it overlaps, or that has shrunk to this share in these seconds with the lid within these radii.
_CUT, _LONGEST_CUT, _LASHES = 0.975, 2.0, 1.5
_EYEBALL = np.array(landmarks.EYEBALL)


class _Measured(NamedTuple):
    """The latest measurement."""

    seconds: float
    anchor: complex  # the network's pupil centre at that time
    eyeball: np.ndarray  # (13,) complex landmarks of iris and pupil, in image order
    iris: Ellipse | None
    missing: PupilMissing | None


class RimWatch:
    """Fitting rims can cost more than the network does, so only an eye that shows its pupil is fitted in every frame.

    Another's iris, which keeps its size, is measured twice a second and moves with the network's pupil centre in
    between. A doubtful pupil is given with a lower confidence, unless it is only the part that a blink leaves.
    """

    def __init__(self, anatomy: Anatomy, settings: RimSettings = DEFAULT_SETTINGS) -> None:
        self._anatomy = anatomy
        self._follower = RimFollower(settings)
        self._last: _Measured | None = None
        self._smooth: OneEuro | None = None
        self._pupil, self._pupil_at = 0.0, -math.inf  # the last diameter
        self._shut_at = -math.inf
        self._widest, self._widest_at = 0.0, -math.inf  # gap between the lids

    def forget(self) -> None:
        """The eye has jumped or come back, so it is measured afresh."""
        self._follower = RimFollower(self._follower.settings)
        self._last = self._smooth = None

    def measure(
        self, picture: np.ndarray, points: np.ndarray, side: str, is_open: bool, seconds: float
    ) -> tuple[np.ndarray, Measurements]:
        """As `geometry.measure.measure`, for the frame at `seconds`."""
        last = self._last
        if not is_open:
            rims, self._shut_at = Rims(points, missing="shut"), seconds
        elif last and self._can_wait(points, seconds - last.seconds, seconds):
            rims = Rims(*_carry(points, last), missing=last.missing or "occluded")
        else:
            rims = self._fit(picture, points, seconds)
        measured = measure_landmarks(rims, side)
        if measured.gaze and self._anatomy.is_still:
            first, second = self._anatomy.corners
            gaze = gaze_angles(first, second, as_complex(rims.points).item(landmarks.PUPIL_CENTRE), side)
            measured = replace(measured, gaze=gaze, roll=math.degrees(cmath.phase(second - first)))
        return rims.points, measured

    def _can_wait(self, points: np.ndarray, age: float, seconds: float) -> bool:
        """Whether a fit that is `age` seconds old will do, as a new one would give no pupil."""
        settings = self._anatomy.settings
        if age >= settings.iris_interval:
            return False
        return seconds - self._pupil_at >= settings.pupil_patience or self._is_cut_by_lid(points, self._pupil, seconds)

    def _fit(self, picture: np.ndarray, points: np.ndarray, seconds: float) -> Rims:
        rims = self._follower(picture, points, seconds, self._anatomy.is_still)
        anchor = as_complex(points).item(landmarks.PUPIL_CENTRE)
        iris, (_, _, pupil, _, confidence, missing) = self._remembered_iris(rims, seconds), rims
        if pupil and self._pupil and not _can_become(self._pupil, pupil.diameter, seconds - self._pupil_at):
            confidence, self._follower.confirmed = _UNSTEADY * confidence, False
        if pupil and self._is_cut_by_lid(rims.points, pupil.diameter, seconds):
            pupil, missing = None, "occluded"
        if pupil:
            self._pupil, self._pupil_at = pupil.diameter, seconds
        points = self._steady(rims.points, seconds)
        self._last = _Measured(seconds, anchor, as_complex(points)[_EYEBALL], iris, None if pupil else missing)
        return Rims(points, iris, pupil, None, confidence, missing)

    def _is_cut_by_lid(self, points: np.ndarray, diameter: float, seconds: float) -> bool:
        """In a blink, the part of a pupil that shows can pass for a whole, smaller one."""
        gap, lid, centre = lid_heights(points)
        self._widest = max(gap, self._widest * math.exp((self._widest_at - seconds) / _WIDEST_MEMORY))
        self._widest_at = seconds
        has_shrunk = seconds - self._pupil_at <= _LONGEST_CUT and diameter < _CUT * self._pupil
        reach = _LASHES * self._pupil if has_shrunk else diameter
        is_lowered = gap < _LOWERED * self._widest or seconds - self._shut_at < _RISING
        return is_lowered and (lid - centre) * landmarks.eye_width(points) < reach / 2

    def _remembered_iris(self, rims: Rims, seconds: float) -> Ellipse | None:
        """The iris at its remembered size. Where its own fit has failed, it takes the pupil's place and shape."""
        iris, pupil = rims.iris, rims.pupil
        shape = iris or pupil
        diameter = shape and self._anatomy.iris_diameter(iris.diameter if iris else None, seconds)
        if not (shape and diameter):
            return None
        if iris and diameter == iris.diameter:
            return iris
        if pupil and pupil.diameter > self._follower.settings.max_pupil_ratio * diameter:
            return None
        if abs(shape.diameter / diameter - 1) > self._anatomy.settings.iris_tolerance:
            shape = pupil or shape
        return Ellipse(shape.centre, diameter, diameter * shape.minor_diameter / shape.diameter, shape.angle)

    def _steady(self, points: np.ndarray, seconds: float) -> np.ndarray:
        """Fitting brings its own noise into the (29, 2) landmarks. The ellipses stay this frame's own."""
        eyeball = points.take(_EYEBALL, 0)
        if not (self._last and self._smooth):
            self._smooth = OneEuro(eyeball)
            return points
        elapsed, places = max(seconds - self._last.seconds, 1e-3), as_complex(points).copy()
        places[_EYEBALL] = as_complex(self._smooth(eyeball, elapsed, max(landmarks.eye_width(points), 1)))
        return as_pairs(places)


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
