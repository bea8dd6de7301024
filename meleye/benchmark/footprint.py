"""Whole commands and long runs: start-up, workers and memory."""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from meleye.benchmark import scenes
from meleye.core.errors import InputError
from meleye.inference.tracker import EyeTracker
from meleye.io.images import write_image

_FOLDER_SIZE, _LONG_RUN = 3000, 20_000
_RSS_PER_MB = 1e6 if sys.platform == "darwin" else 1e6 / 1024


def cold_start(model: Path) -> dict[str, float]:
    """`meleye detect` on one picture. Run it first: a child's peak memory starts from its parent's."""
    with tempfile.TemporaryDirectory() as folder:
        write_image(Path(folder, "one.jpg"), scenes.webcam_frames(1)[0])
        seconds = statistics.median(_detect(folder, model) for _ in range(5))
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / _RSS_PER_MB
    return {"cold_start_seconds": seconds, "cold_start_mb": peak}


def workers(model: Path) -> dict[str, float]:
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
    frames, tracker, figures = scenes.webcam_frames(), EyeTracker(model), {}
    for number in range(1, _LONG_RUN + 1):
        tracker.update(frames[number % len(frames)], number / 30)
        if number in (_LONG_RUN // 20, _LONG_RUN):
            figures[f"peak_mb_after_{number}_frames"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _RSS_PER_MB
    return figures


def _detect(folder: str, model: Path, count: int = 1) -> float:
    """Seconds that the command takes."""
    command = [sys.executable, "-m", "meleye", "detect", folder, "--model", str(model), "--workers", str(count)]
    start = time.perf_counter()
    done = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        raise InputError(done.stderr.strip().removeprefix("meleye: "))
    return time.perf_counter() - start
