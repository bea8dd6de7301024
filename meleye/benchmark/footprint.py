"""Whole commands and long runs: start-up, workers and memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from meleye.benchmark import scenes
from meleye.core.errors import InputError
from meleye.io.images import write_image
from meleye.tracking.tracker import EyeTracker

_FOLDER_SIZE, _LONG_RUN = 3000, 20_000
_RSS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


def cold_start(model: str | None) -> dict[str, float]:
    """`meleye detect` on one picture. Run it first: a child's peak memory starts from its parent's."""
    with tempfile.TemporaryDirectory() as folder:
        write_image(Path(folder, "one.jpg"), scenes.webcam_frames(1)[0])
        seconds = statistics.median(_detect(folder, model) for _ in range(5))
    return {"cold_start_seconds": seconds} | _peak_memory("cold_start_mb", of_children=True)


def workers(model: str | None) -> dict[str, float]:
    """`meleye detect` on a folder of 640×480 JPEG files, start-up included."""
    with tempfile.TemporaryDirectory() as folder:
        write_image(Path(folder, "0.jpg"), scenes.webcam_frames(1)[0])
        for number in range(1, _FOLDER_SIZE):
            os.link(Path(folder, "0.jpg"), Path(folder, f"{number}.jpg"))
        one, two = (_FOLDER_SIZE / _detect(folder, model, count) for count in (1, 2))
    return {
        "one_worker_pictures_per_second": one,
        "two_workers_pictures_per_second": two,
        "two_workers_gain": two / one,
    }


def memory(model: Any) -> dict[str, float]:
    """The process's peak while tracking. Run it before anything that needs more."""
    frames, tracker = scenes.webcam_frames(), EyeTracker(model)
    figures: dict[str, float] = {}
    for number in range(1, _LONG_RUN + 1):
        tracker.update(frames[number % len(frames)], number / scenes.RATE)
        if number in (_LONG_RUN // 20, _LONG_RUN):
            figures |= _peak_memory(f"peak_mb_after_{number}_frames")
    return figures


def _peak_memory(name: str, of_children: bool = False) -> dict[str, float]:
    """A figure in MB under `name`; none on Windows, where Python does not tell it."""
    try:
        import resource
    except ImportError:
        return {}
    usage = resource.getrusage(resource.RUSAGE_CHILDREN if of_children else resource.RUSAGE_SELF)
    return {name: usage.ru_maxrss / _RSS_PER_MB}


def _detect(folder: str, model: str | None, count: int = 1) -> float:
    """Seconds that the command takes."""
    command = [sys.executable, "-m", "meleye", "detect", folder, "--workers", str(count)]
    if model is not None:
        command += ["--model", model]
    start = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise InputError(done.stderr.strip().removeprefix("meleye: "))
    return time.perf_counter() - start
