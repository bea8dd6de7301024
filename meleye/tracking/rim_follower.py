"""Fitting one eye's ellipses in each frame from where they were in the last, which saves the search."""

import math

import numpy as np

from meleye.core import landmarks
from meleye.geometry.ellipses import Ring, as_complex
from meleye.geometry.measure import Rims, find_rims, follow_rims
from meleye.geometry.rims import Ellipses
from meleye.geometry.settings import RimSettings

_IRIS_INTERVAL = 0.5  # seconds between measurements of an iris
# It is fitted sooner when its pupil has moved by the first share of its radius, or has grown by the second.
_PUPIL_MOVE, _PUPIL_GROWTH = 0.5, 0.03
# A wrong edge is as easy to follow as the right one. So the rims are searched for anew after this many seconds:
# soon while two searches running have not agreed on the iris, and seldom once they have.
_SEARCH_UNCONFIRMED, _SEARCH_CONFIRMED = 0.2, 2.0
_SAME_IRIS = 0.08  # a share of its radius
_SACCADE = 0.75  # in pupil radii. After a longer move, the last ellipses are a poor start.
_WORSE = 0.65  # a fit with less of the last one's confidence has gone astray
_JITTER = 0.25  # in pupil radii. A smaller move of the network's pupil is more likely its own noise.


class RimFollower:
    """`find_rims` for the frames of a video. An eye that gets circles or no pupil is measured as in a still."""

    def __init__(self, settings: RimSettings) -> None:
        self.settings = settings
        self.confirmed = False  # the iris
        self._last: Ellipses | None = None
        self._anchor = 0j  # the network's pupil centre at that time
        self._confidence = 0.0
        self._searched_at = self._iris_at = -math.inf
        self._pupil_at_iris = Ring(0j, 0.0, 0j)  # when the iris was last fitted

    def __call__(self, picture: np.ndarray, points: np.ndarray, seconds: float, knows_iris: bool) -> Rims:
        """The rims of the open eye at (29, 2) `points`, in the frame at `seconds`.

        A caller that `knows_iris` needs no new fit of it when the pupil changes.
        """
        anchor, last, rims = as_complex(points).item(landmarks.PUPIL_CENTRE), self._last, None
        shift, interval = anchor - self._anchor, _SEARCH_CONFIRMED if self.confirmed else _SEARCH_UNCONFIRMED
        if last and seconds - self._searched_at < interval and abs(shift) < _SACCADE * last.pupil.radius:
            start = last.moved(shift) if abs(shift) > _JITTER * last.pupil.radius else last
            fit_iris = seconds - self._iris_at >= _IRIS_INTERVAL
            fit_iris = fit_iris or (not knows_iris and _has_changed(self._pupil_at_iris, last.pupil))
            rims = follow_rims(picture, points, self.settings, start, fit_iris, may_search=True)
        # No pupil is to be lost or spoilt that a still would get.
        if not (rims and rims.pupil) or rims.confidence < _WORSE * self._confidence:
            rims, fit_iris, self._searched_at = find_rims(picture, points, self.settings), True, seconds
            old, new = (ellipses.iris if ellipses else None for ellipses in (last, rims.ellipses))
            self.confirmed = bool(old and new and abs(new.radius / old.radius - 1) < _SAME_IRIS)
        self._last, self._anchor, self._confidence = rims.ellipses, anchor, rims.confidence
        if rims.ellipses and fit_iris:
            self._iris_at, self._pupil_at_iris = seconds, rims.ellipses.pupil
        return rims


def _has_changed(old: Ring, new: Ring) -> bool:
    return abs(new.centre - old.centre) > _PUPIL_MOVE * old.radius or abs(new.radius / old.radius - 1) > _PUPIL_GROWTH
