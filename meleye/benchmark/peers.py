"""The libraries that meleye is timed beside. They need an older NumPy, so each runs in its own Python."""

import json
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from meleye.benchmark.scenes import Clip
from meleye.core.errors import InputError

# From a job's name and a clip, to the processor seconds and the number of frames in which something was found.
Peer = Callable[[str, Clip], tuple[float, int]]


@contextmanager
def start_peer(python: Path, requirement: str) -> Iterator[Peer]:
    """Runs `peer_timer` with `python`, whose venv holds `requirement`. The process inherits this one's core."""
    remedy = f"Give the Python of a venv in which {requirement} is installed."
    # Isolated, so that neither PYTHONPATH nor this folder hides the venv's own packages.
    command = [str(python), "-I", str(Path(__file__).with_name("peer_timer.py"))]
    pipe = subprocess.PIPE
    with tempfile.TemporaryDirectory() as folder:
        try:
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, bufsize=0)
        except OSError as error:
            raise InputError(f"{python} cannot be run ({error.strerror}). {remedy}") from None

        def play(job: str, clip: Clip) -> tuple[float, int]:
            assert process.stdin is not None and process.stdout is not None  # noqa: PT018
            path = Path(folder, "frames.npy")
            np.save(path, clip.frames)
            with suppress(OSError, ValueError):  # it has ended, or it is no Python
                process.stdin.write(f"{json.dumps([job, str(path), clip.order])}\n".encode())
                seconds, found = json.loads(process.stdout.readline())
                return seconds, found
            raise InputError(f"{python} cannot run {requirement}. {remedy}")

        with process:
            yield play
