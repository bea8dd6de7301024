"""Fitting one eye's ellipses in each frame from where they were in the last, which saves the search."""

import math

import numpy as np

from meleye.core import landmarks
from meleye.geometry.ellipses import Ring, as_complex
from meleye.geometry.measure import Rims, find_rims
from meleye.geometry.rims import Rings, Start
from meleye.geometry.settings import RimSettings

IRIS_INTERVAL = 0.5  # seconds between measurements of an iris
# It is fitted sooner when its pupil has moved by the first share of its radius, or has grown by the second.
_PUPIL_MOVE, _PUPIL_GROWTH = 0.5, 0.03
# A wrong edge is as easy to follow as the right one. So the rims are searched for anew after this many seconds:
# soon while two searches running have not agreed on the iris, and seldom once they have.
_SEARCH_UNCONFIRMED, _SEARCH_CONFIRMED = 0.2, 2.0
_SAME_IRIS = 0.08  # a share of its radius
_JITTER = 0.25  # in pupil radii. A smaller move of the network's pupil is more likely its own noise.


class RimFollower:
    """`find_rims` for the frames of a video. An eye that gets circles or no pupil is measured as in a still."""

    def __init__(self, settings: RimSettings) -> None:
        self.settings = settings
        self.confirmed = False  # the iris
        self._rings = Rings(None, None)  # the last that had a pupil
        self._anchor = 0j  # the network's pupil centre at that time
        self._searched_at = self._iris_at = -math.inf
        self._pupil_at_iris = Ring(0j, 0.0, 0j)  # when the iris was last fitted

    def __call__(self, picture: np.ndarray, points: np.ndarray, seconds: float, lid_is_near: bool) -> Rims:
        """The rims of the open eye at (29, 2) `points`, in the frame at `seconds`.

        While `lid_is_near`, a pupil's size would be rejected, so little is spent on finding it.
        """
        anchor, last = as_complex(points).item(landmarks.PUPIL_CENTRE), self._rings
        is_sure = lid_is_near or (self.confirmed and last.iris)
        if last.pupil and seconds - self._searched_at < (_SEARCH_CONFIRMED if is_sure else _SEARCH_UNCONFIRMED):
            shift = anchor - self._anchor if abs(anchor - self._anchor) > _JITTER * last.pupil.radius else 0j
            with_iris = seconds - self._iris_at >= IRIS_INTERVAL or _has_changed(self._pupil_at_iris, last.pupil)
            iris, pupil = last.iris and last.iris.moved(shift), last.pupil.moved(shift)
            rims = find_rims(
                picture, points, self.settings, start=Start(iris, pupil, last.polarity, with_iris, not lid_is_near)
            )
        else:
            rims, with_iris = find_rims(picture, points, self.settings), True
            self._searched_at, iris = seconds, rims.rings.iris if rims.rings else None
            self.confirmed = bool(iris and last.iris and abs(iris.radius / last.iris.radius - 1) < _SAME_IRIS)
            if rims.pupil and not rims.rings:  # circles
                self._rings = Rings(None, None)
        if rims.rings and rims.rings.pupil:
            self._rings, self._anchor = rims.rings, anchor
            if with_iris:
                self._iris_at, self._pupil_at_iris = seconds, rims.rings.pupil
        return rims


def _has_changed(old: Ring, new: Ring) -> bool:
    return abs(new.centre - old.centre) > _PUPIL_MOVE * old.radius or abs(new.radius / old.radius - 1) > _PUPIL_GROWTH
