"""Processor time from an array to its result, on one core."""

import copy
import itertools
import time
from collections.abc import Callable, Iterable, Sized
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from meleye.benchmark import scenes
from meleye.benchmark.peers import Peer
from meleye.benchmark.scenes import Clip
from meleye.inference.eye_detector import EyeDetector
from meleye.inference.face_detector import FaceDetector
from meleye.tracking.tracker import EyeTracker

Call = Callable[[np.ndarray], Sized]
_VGA, _HD, _FULL_HD = (640, 480), (1280, 720), (1920, 1080)
_SIZES = ((640, 480), (1280, 960), (2000, 1500), (4000, 3000), (5656, 4242))
_CROWDS = (1, 5, 10, 25)


class Row(NamedTuple):
    """What one row of the table times."""

    job: str  # "still", "video", "infrared" or "faces"
    source: str  # which of the user's inputs: "people", "large", "nobody" or "infrared"
    size: tuple[int, int] = _VGA
    max_people: int | None = None


ROWS = {
    "still 640x480": Row("still", "people"),
    "still 1280x720, one person": Row("still", "people", _HD, max_people=1),
    "still 1920x1080, one person": Row("still", "large", _FULL_HD, max_people=1),
    "still 1280x720": Row("still", "people", _HD),
    "still 1920x1080": Row("still", "large", _FULL_HD),
    "still nobody": Row("still", "nobody"),
    "video 640x480": Row("video", "people"),
    "video 1280x720": Row("video", "people", _HD),
    "video 1920x1080": Row("video", "large", _FULL_HD),
    "video nobody": Row("video", "nobody"),
    "video infrared": Row("infrared", "infrared"),
    "faces 640x480": Row("faces", "people"),
}


@dataclass
class _Total:
    """Of one library, over the clips of a row."""

    seconds: float = 0.0
    found: int = 0

    def add(self, seconds: float, found: int) -> None:
        self.seconds += seconds
        self.found += found


def side_by_side(row: Row, clips: Iterable[Clip], model: Any, peer: Peer | None) -> dict[str, float]:
    """The mean milliseconds of a frame, and the percentage of frames in which something is found.

    meleye and the peer take turns at each clip, so a busy moment costs both alike.
    """
    start, ours, theirs, count = _starter(row, model), _Total(), _Total(), 0
    for clip in clips:
        count += len(clip.order) - 1
        ours.add(*play(start(), clip))
        if peer:
            theirs.add(*peer(row.job, clip))
    figures = {"ms": 1000 * ours.seconds / count, "found": 100 * ours.found / count}
    if peer:
        figures |= {"peer_ms": 1000 * theirs.seconds / count, "peer_found": 100 * theirs.found / count}
    if peer and ours.seconds:
        figures["times_as_fast"] = theirs.seconds / ours.seconds
    return figures


def play(call: Call, clip: Clip) -> tuple[float, int]:
    """The processor seconds that all threads spend on a clip, and the number of frames in which something is found."""
    call(clip.frames[clip.order[0]])
    start = time.process_time()
    found = sum(len(call(clip.frames[number])) > 0 for number in clip.order[1:])
    return time.process_time() - start, found


def growth(model: Any) -> dict[str, float]:
    """How a still's time grows with the picture, and with the eyes in a 1920×1080 one."""
    detector, figures, repeats = EyeDetector(model), {}, 9
    pictures = itertools.chain(
        ((f"{width}x{height}", scenes.webcam_frames(1, (width, height))[0]) for width, height in _SIZES),
        ((f"{2 * faces}_eyes", scenes.group(faces)) for faces in _CROWDS),
    )
    for name, picture in pictures:
        figures[f"{name}_found"] = float(len(detector(picture)))
        figures[f"{name}_ms"] = 1000 * play(detector, Clip(picture[None], [0] * (1 + repeats)))[0] / repeats
    return figures


def _starter(row: Row, model: Any) -> Callable[[], Call]:
    """Gives meleye's call for a row, with no memory of earlier clips."""
    if row.job in ("still", "faces"):
        detector: Call = FaceDetector() if row.job == "faces" else EyeDetector(model, max_people=row.max_people)
        return lambda: detector
    unused = EyeTracker(model)

    def start() -> Call:
        tracker, clock = copy.deepcopy(unused), itertools.count()  # a Keras file would be converted again
        return lambda frame: tracker.update(frame, next(clock) / scenes.RATE)

    return start
