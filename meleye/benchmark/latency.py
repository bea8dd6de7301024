"""Milliseconds from an array to its result, on one core."""

import itertools
import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from meleye.benchmark import scenes
from meleye.core.errors import InputError
from meleye.inference.eye_detector import EyeDetector
from meleye.inference.face_detector import FaceDetector
from meleye.inference.runtime import Network
from meleye.inference.tracker import EyeTracker

_ROUNDS, _CALLS = 10, 120
_SIZES = ((640, 480), (1280, 960), (2000, 1500), (4000, 3000), (5656, 4242))
_RIVALS = {"still": "still", "tracking": "tracking", "faces": "still"}
_CROWDS = (1, 5, 10, 25)


class _TimedNetwork(Network):
    seconds = 0.0

    def __call__(self, pixels: np.ndarray) -> list[np.ndarray]:
        start = time.perf_counter()
        heads = super().__call__(pixels)
        self.seconds += time.perf_counter() - start
        return heads


def side_by_side(model: Any, mediapipe_python: Path | None) -> dict[str, float]:
    """A still and a tracked frame at 640×480. The rivals take turns, so a busy moment costs both alike.

    Each figure is the median over the rounds of a round's mean, which counts the tracker's looks at the whole frame.
    """
    frames, network = scenes.webcam_frames(), _TimedNetwork(model)
    detector, tracker, clock = EyeDetector(network), EyeTracker(model), itertools.count()
    ours: dict[str, Callable] = {"still": detector, "tracking": lambda frame: tracker.update(frame, next(clock) / 30)}
    ours["faces"] = FaceDetector()
    if len(detector(frames[0])) != 2:
        raise InputError("This model does not find the two eyes of the benchmark's picture. Time a trained one.")
    rounds: dict[str, list[float]] = {}
    network.seconds = 0.0
    with ExitStack() as stack:
        theirs = mediapipe_python and stack.enter_context(_mediapipe(mediapipe_python, frames))
        for _, (mode, call) in itertools.product(range(_ROUNDS), ours.items()):
            times = [_milliseconds(call, frames[number % len(frames)]) for number in range(_CALLS)]
            rounds.setdefault(f"{mode}_ms", []).append(statistics.mean(times))
            if theirs and mode != "faces":
                rounds.setdefault(f"mediapipe_{mode}_ms", []).append(statistics.mean(theirs(mode)))
    figures = {name: statistics.median(means) for name, means in rounds.items()}
    figures["still_percent_outside_network"] = 100 - 100_000 * network.seconds / (_CALLS * sum(rounds["still_ms"]))
    for mode, rival in _RIVALS.items() if theirs else ():
        figures[f"{mode}_times_as_fast"] = figures[f"mediapipe_{rival}_ms"] / figures[f"{mode}_ms"]
    return figures


def growth(model: Any) -> dict[str, float]:
    """How a still's time grows with the picture, and with the eyes in a 1920×1080 one."""
    detector, figures = EyeDetector(model), {}
    pictures = itertools.chain(
        ((f"{width}x{height}", scenes.webcam_frames(1, (width, height))[0]) for width, height in _SIZES),
        ((f"{2 * faces}_eyes", scenes.group(faces)) for faces in _CROWDS),
    )
    for name, picture in pictures:
        figures[f"{name}_found"] = float(len(detector(picture)))
        figures[f"{name}_ms"] = statistics.median(_milliseconds(detector, picture) for _ in range(9))
    return figures


def _milliseconds(call: Callable[[np.ndarray], Any], picture: np.ndarray) -> float:
    start = time.perf_counter()
    call(picture)
    return 1000 * (time.perf_counter() - start)


@contextmanager
def _mediapipe(python: Path, frames: np.ndarray) -> Iterator[Callable[[str], list[float]]]:
    """A function that times one round of a mode in MediaPipe's process, which inherits this one's core."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder, "frames.npy"), frames)
        command = [str(python), str(Path(__file__).with_name("mediapipe_timer.py")), str(Path(folder, "frames.npy"))]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True) as process:

            def answer(question: str = "") -> Any:
                assert process.stdin is not None and process.stdout is not None  # noqa: PT018
                print(question, end="", file=process.stdin, flush=True)
                if not (line := process.stdout.readline()):
                    raise InputError(f"{python} cannot run Face Mesh. Install mediapipe==0.10.21 in its venv.")
                return json.loads(line)

            answer()
            yield lambda mode: answer(f"{mode} {_CALLS}\n")
