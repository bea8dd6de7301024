"""Following eyes through the frames of a video."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from meleye.core.errors import InputError
from meleye.core.results import Eye, Eyes
from meleye.inference import people
from meleye.inference.detection import Detection, suppress
from meleye.inference.eye_detector import THRESHOLD, EyeDetector, Region
from meleye.io.images import Source, as_picture
from meleye.tracking.settings import TrackerSettings
from meleye.tracking.track import Track

_FURTHEST_JUMP = 8.0  # box widths
_INCUMBENT = 1.2  # how much nearer someone else must be to take a tracked person's place


class EyeTracker:
    """Follows every eye from frame to frame with one crop each, and gives it a lasting `id` and `person`.

    Use one tracker for each video. It pickles with what it remembers.

    Args:
        model, threshold, channel_order, max_people: as for `EyeDetector`.
        mirrored: the frames are mirror images, as a selfie camera shows them. Sides and gaze are then still the
            person's own, and coordinates still those of the frame as given.
        detector: one of your own, in place of the four options above.
        settings: the numbers that steer the tracking.

    Examples:
        >>> tracker = meleye.EyeTracker(max_people=1)
        >>> [tracker.update(meleye.samples.PHOTOGRAPH, n / 30).ids.tolist() for n in range(2)]
        [[1, 2], [1, 2]]
    """

    def __init__(
        self,
        model: Any = None,
        threshold: float = THRESHOLD,
        mirrored: bool = False,
        channel_order: str = "rgb",
        max_people: int | None = None,
        detector: EyeDetector | None = None,
        settings: TrackerSettings | None = None,
    ) -> None:
        self.settings = settings or TrackerSettings()
        self.detector = detector or EyeDetector(model, threshold, channel_order=channel_order, max_people=max_people)
        self.mirrored = mirrored
        self._last_id = self._last_person = 0
        self._size = (0, 0)
        self.reset()

    def reset(self) -> None:
        """Forget everybody. Eyes that are found afterwards get new ids."""
        self._tracks: list[Track] = []
        self._people: list[list[Track]] = []  # as paired at the last search
        self._seconds = self._searched_at = -math.inf

    def update(self, frame: Source, seconds: float | None = None, region: Region | None = None) -> Eyes:
        """The eyes in the next frame, in order of id. A shut eye has `open` false, and a hidden one is not listed.

        `seconds` is the frame's time on any clock; leave it out for a live camera. When it runs backwards, or the
        frames change size, tracking starts afresh with new ids. `region` is as for `EyeDetector`.
        """
        seconds = time.monotonic() if seconds is None else float(seconds)
        if not math.isfinite(seconds):
            raise InputError(f"seconds is {seconds}. Give the frame's time, such as its number over the frame rate.")
        picture = as_picture(frame, self.detector.channel_order)
        size = picture.shape[1], picture.shape[0]
        if size != self._size or seconds < self._seconds:
            self.reset()
        self._size, self._seconds = size, seconds
        self._follow(picture, seconds, region)
        eyes = [track.measure(picture, track.latest) for track in self._shown() if track.latest]
        return Eyes(map(_unmirror, eyes) if self.mirrored else eyes, size)

    def is_still(self, eye: Eye) -> bool:
        """Whether an eye of the latest frame is a close-up whose head has not moved against the camera."""
        return any(track.id == eye.id and track.anatomy.is_still for track in self._tracks)

    def _follow(self, picture: np.ndarray, seconds: float, region: Region | None) -> None:
        self._tracks = [one for one in self._tracks if one.latest or seconds - one.seen_at <= self.settings.lost_time]
        in_view = sum(track.latest is not None for track in self._tracks)
        # A lost eye gets a crop too, as it mostly comes back where it was.
        seen = {track: eye for track in self._tracks if (eye := track.follow(self.detector, picture, seconds))}
        eyes = [eye for eye in suppress(seen.values()) if region is None or eye.is_in(region)]
        is_same = len(eyes) == len(seen) == in_view and all(track.latest for track in seen)
        if not is_same or seconds - self._searched_at >= self._search_interval(in_view):
            seen = self._search(picture, seconds, region, eyes, seen)
            tracks = {eye: track for track, eye in seen.items()}
            self._people = [[tracks[eye] for eye in person] for person in people.group(list(tracks))]
            for person in self._people:
                self._number(person)
        for track in self._tracks:
            track.latest = None
        for person in self._people:
            if own := [track for track in person if track in seen]:
                people.agree(tuple(seen[track] for track in own), self.detector.settings)
                for track in own:
                    track.update(picture, seen[track], seconds)
                if own[0].lids.is_blurred or own[-1].lids.is_blurred:  # blur smears a whole head
                    own[0].latest = own[-1].latest = None

    def _number(self, person: list[Track]) -> None:
        """Give one person's eyes one number. They keep it when they no longer look like a pair, as in profile."""
        if person[0].person is not None and person[0].person == person[-1].person:
            return
        number = min((track.person for track in person if track.person is not None), default=None)
        if number is None:
            number = self._last_person = self._last_person + 1
        # A former partner has drifted off its eye. If it is on another, the next search finds that.
        self._tracks = [track for track in self._tracks if track.person != number or track in person]
        for track in person:
            track.person = number

    def _shown(self) -> list[Track]:
        """The tracks in view, less the far eye of a turned head."""
        in_view = [track for track in self._tracks if track.latest]
        least: dict[int | None, float] = {}
        for track in in_view:
            least[track.person] = max(least.get(track.person, 0), self.settings.narrowest_partner * track.window.width)
        return [track for track in in_view if track.window.width >= least[track.person]]

    def _search_interval(self, in_view: int) -> float:
        if in_view:
            return self.settings.search_interval if in_view == len(self._tracks) else self.settings.lost_search_interval
        return 0 if self._tracks else self.settings.empty_search_interval

    def _search(
        self,
        picture: np.ndarray,
        seconds: float,
        region: Region | None,
        eyes: list[Detection],
        seen: dict[Track, Detection],
    ) -> dict[Track, Detection]:
        """Each track's detection once the whole frame is searched, beside the `eyes` that were followed into it."""
        self._searched_at = seconds
        found = self.detector.search(picture, region, eyes)
        followed = set(eyes)
        everybody = people.group(suppress(dict.fromkeys([*eyes, *found])))
        # A face has two eyes. A third is a nostril or a brow, and would be followed for good.
        faces = [people.face_box(person).tolist() for person in everybody if len(person) == 2]
        everybody = [person for person in everybody if len(person) == 2 or not any(map(person[0].is_in, faces))]
        everybody.sort(key=lambda person: -people.nearness(person) * (1 if followed.isdisjoint(person) else _INCUMBENT))
        eyes = [eye for person in everybody[: self.detector.max_people] for eye in person]
        # All are matched anew, since after a jump one eye's crop may have landed on the other eye.
        matched = _match(self._tracks, eyes)
        for track, eye in matched.items():
            if eye is not seen.get(track):
                track.restart(eye, seconds)
        for eye in sorted(set(eyes) - set(matched.values()), key=lambda eye: (eye.centre.real, eye.centre.imag)):
            self._last_id += 1
            self._tracks.append(Track(self._last_id, eye, seconds, self.detector, self.settings))
            matched[self._tracks[-1]] = eye
        return matched


def _match(tracks: Sequence[Track], eyes: Sequence[Detection]) -> dict[Track, Detection]:
    """The pairs with the least squared movement, which keeps two eyes in their order when both move alike."""
    limit = _FURTHEST_JUMP**2
    costs = np.reshape([min(_cost(track, eye), limit) for track in tracks for eye in eyes], (len(tracks), len(eyes)))
    rows, columns = linear_sum_assignment(costs)
    return {tracks[row]: eyes[column] for row, column in zip(rows, columns, strict=True) if costs[row, column] < limit}


def _cost(track: Track, eye: Detection) -> float:
    window = track.window
    cost = (abs(window.centre - eye.centre) / window.width) ** 2
    if not window.is_same_eye(eye):  # elsewhere, it must also be of the same side and size
        cost += 1.5 * _FURTHEST_JUMP**2 * ((track.left - eye.left) ** 2 + math.log(eye.width / window.width) ** 2)
    return cost


def _unmirror(eye: Eye) -> Eye:
    """A mirror swaps the person's left and right. The inner corner is still the one beside the nose."""
    gaze = eye.gaze and replace(eye.gaze, yaw=-eye.gaze.yaw)
    return replace(eye, side="left" if eye.side == "right" else "right", gaze=gaze)
