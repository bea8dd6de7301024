"""Following eyes through the frames of a video."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from meleye.core.errors import InputError
from meleye.core.results import Eye, Eyes
from meleye.inference import pairs
from meleye.inference.eye_detector import THRESHOLD, EyeDetector
from meleye.inference.followed_eye import FollowedEye
from meleye.inference.sighting import Sighting, describe
from meleye.io.images import Source, as_picture

# Seconds between looks at the whole frame: while every eye has its partner, and while one is missing.
_SEARCH_SETTLED, _SEARCH_UNSETTLED = 2.0, 0.2
_REMEMBERED_FOR = 3.0  # seconds in which an eye that comes back gets its old id
_FURTHEST_JUMP = 8.0  # box widths
_DRIFT = 1.4  # a window whose width is out by this factor is put right


class EyeTracker:
    """Follows every eye from frame to frame with one zoomed pass each, and gives it a lasting id.

    Use one tracker for each video. It pickles with what it remembers.

    Args:
        model, threshold, channel_order: as for `EyeDetector`.
        mirrored: the frames are mirror images, as a selfie camera shows them. Sides and gaze are then still the
            person's own, and coordinates still those of the frame as given.
    """

    def __init__(
        self, model: Any = None, threshold: float = THRESHOLD, mirrored: bool = False, channel_order: str = "rgb"
    ) -> None:
        self.detector = EyeDetector(model, threshold, channel_order=channel_order)
        self.mirrored = mirrored
        self._eyes: list[FollowedEye] = []
        self._last_id = 0
        self._size = (0, 0)
        self._seconds = self._searched_at = -math.inf

    def update(self, frame: Source, seconds: float | None = None) -> Eyes:
        """The eyes in the next frame, in order of id. Through a blink an eye stays listed, with `open` false.

        `seconds` is the frame's time on any clock; leave it out for a live camera. When it runs backwards, or the
        frames change size, tracking starts afresh with new ids.
        """
        seconds = time.monotonic() if seconds is None else float(seconds)
        if not math.isfinite(seconds):
            raise InputError(f"seconds is {seconds}. Give the frame's time, such as its number over the frame rate.")
        picture = as_picture(frame, self.detector.channel_order)
        size = picture.shape[1], picture.shape[0]
        if size != self._size or seconds < self._seconds:
            self._eyes = []
        self._size, self._seconds = size, seconds
        self._follow(picture, seconds)
        eyes = [
            describe(picture, eye.latest, eye.id, partial(eye.rims.measure, seconds=seconds))
            for eye in self._eyes
            if eye.latest
        ]
        return Eyes(map(_unmirror, eyes) if self.mirrored else eyes, size)

    def _follow(self, picture: np.ndarray, seconds: float) -> None:
        self._eyes = [eye for eye in self._eyes if eye.latest or seconds - eye.seen_at <= _REMEMBERED_FOR]
        seen: dict[FollowedEye, Sighting] = {}
        in_view = [eye for eye in self._eyes if eye.latest]
        for eye in in_view:
            look = eye.look(self.detector, picture, seconds)
            if look and not any(look.is_same_eye(other) for other in seen.values()):
                seen[eye] = look
        for pair in pairs.find_pairs(list(seen.values())):
            pairs.agree(*pair)
        newcomers: list[Sighting] = []
        if not seen or len(seen) < len(in_view) or seconds - self._searched_at >= self._search_interval(in_view):
            seen, newcomers = self._search(picture, seen, seconds)
        for eye in self._eyes:
            if eye in seen:
                eye.see(picture, seen[eye], seconds)
            elif any(eye.window.is_same_eye(other) for other in seen.values()):
                eye.latest = None  # another eye has its place
            else:
                eye.miss(picture, seconds)
        for sighting in sorted(newcomers, key=lambda sighting: sighting.centre):
            self._last_id += 1
            self._eyes.append(FollowedEye(self._last_id, picture, sighting, seconds))

    def _search_interval(self, in_view: Sequence[FollowedEye]) -> float:
        close_up = any(eye.window.width > self._size[0] / 3 for eye in in_view)  # with no room for a partner
        paired = len(in_view) % 2 == 0 and len(in_view) == len(self._eyes)
        return _SEARCH_SETTLED if paired or close_up else _SEARCH_UNSETTLED

    def _search(
        self, picture: np.ndarray, looks: dict[FollowedEye, Sighting], seconds: float
    ) -> tuple[dict[FollowedEye, Sighting], list[Sighting]]:
        """Look at the whole frame. Gives the sighting of each known eye that has one, and the new eyes."""
        self._searched_at = seconds
        # Where both passes see an eye, the zoomed one stands, so that the points do not twitch at each search.
        sightings = list(looks.values())
        for fresh in self.detector.search(picture):
            eye = next((eye for eye, look in looks.items() if look.is_same_eye(fresh)), None)
            if eye is None:
                sightings.append(fresh)
            elif 1 / _DRIFT < fresh.width / max(eye.window.width, 1) < _DRIFT or fresh.score < looks[eye].score:
                eye.confirmed_at = seconds
            elif looks[eye] in sightings:
                sightings[sightings.index(looks[eye])] = fresh
        # All are matched anew, since after a jump one eye's window may have landed on the other eye.
        seen = _match(self._eyes, sightings)
        for eye, sighting in seen.items():
            if sighting is not looks.get(eye):
                eye.move(sighting, seconds)
        return seen, [sighting for sighting in sightings if sighting not in seen.values()]


def _match(eyes: Sequence[FollowedEye], sightings: Sequence[Sighting]) -> dict[FollowedEye, Sighting]:
    """The pairs with the least squared movement, which keeps two eyes in their order when both move alike."""
    limit = _FURTHEST_JUMP**2
    costs = np.reshape([min(_cost(eye, new), limit) for eye in eyes for new in sightings], (len(eyes), len(sightings)))
    rows, columns = linear_sum_assignment(costs)
    return {
        eyes[row]: sightings[column] for row, column in zip(rows, columns, strict=True) if costs[row, column] < limit
    }


def _cost(eye: FollowedEye, sighting: Sighting) -> float:
    width = max(eye.window.width, 1)
    cost = (math.dist(eye.window.centre, sighting.centre) / width) ** 2
    if not eye.window.is_same_eye(sighting):  # elsewhere, it must also be of the same side and size
        unlike = (eye.left - sighting.left) ** 2 + math.log(max(sighting.width, 1) / width) ** 2
        cost += 1.5 * _FURTHEST_JUMP**2 * unlike
    return cost


def _unmirror(eye: Eye) -> Eye:
    """A mirror swaps the person's left and right. The inner corner is still the one beside the nose."""
    gaze = eye.gaze and replace(eye.gaze, yaw=-eye.gaze.yaw)
    return replace(eye, side="left" if eye.side == "right" else "right", gaze=gaze)
