"""`meleye benchmark` in a process of its own, since it pins itself to a core. No test depends on how long it takes."""

import json
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import cv2
import numpy as np
import pytest

from meleye import samples
from meleye.benchmark import scenes
from meleye.io.images import read_image, write_image

AS_ON_WINDOWS = "import os, sys; sys.modules['resource'] = None; vars(os).pop('sched_setaffinity', None)\n"
# Stands in for the peer. Its clock gains 2 ms at each call, and it sees a pupil in bright frames.
PUPIL_DETECTORS = """
import time
calls = []
time.process_time = lambda: 0.002 * len(calls)
class Detector2D:
    def detect(self, frame):
        assert frame.shape == (120, 160)
        calls.append(frame)
        return {"confidence": frame.mean() / 255}
"""


def benchmark(*arguments, before=""):
    code = f"{before}import sys; from meleye.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", code, "benchmark", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def folder_of(folder, pictures):
    folder.mkdir()
    for number, picture in enumerate(pictures):
        write_image(folder / f"{number}.png", picture)
    return folder


@pytest.fixture
def peer(tmp_path):
    """The Python of a venv that has NumPy and the stand-in, and no MediaPipe."""
    venv.create(tmp_path / "venv")
    paths = sysconfig.get_paths("venv", {"base": tmp_path / "venv"})
    Path(paths["purelib"], "outer.pth").write_text(str(Path(np.__file__).parents[1]))
    Path(paths["purelib"], "pupil_detectors.py").write_text(PUPIL_DETECTORS)
    Path(paths["purelib"], "mediapipe.py").write_text("raise ImportError")
    return Path(paths["scripts"], "python")


def test_a_users_folders_are_what_is_timed(tmp_path):
    blank = np.full((90, 70, 3), 128, np.uint8)
    people = folder_of(tmp_path / "people", [read_image(samples.PHOTOGRAPH), blank])
    done = benchmark(
        people,
        "--nobody",
        folder_of(tmp_path / "walls", [blank]),
        "--rows",
        "640x480",
        "--rows",
        "still nobody",
        "--json",
    )
    found = {name: row["found"] for name, row in json.loads(done.stdout)["speed"].items()}
    assert found == {"still 640x480": 50, "still nobody": 0, "video 640x480": 100, "faces 640x480": 50}


def test_the_ratio_is_of_the_peers_own_processor_time(tmp_path, peer):
    frames = folder_of(tmp_path / "frames", [np.full((120, 160), level, np.uint8) for level in (255, 0, 0, 0) * 10])
    done = benchmark("--infrared", frames, "--pupil-detectors", peer, "--rows", "infrared", "--json")
    (row,) = json.loads(done.stdout)["speed"].values()
    assert (row["peer_ms"], row["peer_found"], row["found"]) == (2, 25, 0)
    assert row["ms"] * row["times_as_fast"] == pytest.approx(2, abs=0.006 * (row["ms"] + row["times_as_fast"]))


def test_a_whole_run_needs_nothing_that_windows_lacks():
    shorter = (
        "from meleye.benchmark import footprint, latency, scenes\n"
        "footprint._FOLDER_SIZE, footprint._LONG_RUN, scenes._LEAST_STILLS, scenes._SWAY_FRAMES = 2, 20, 1, 2\n"
        "latency._SIZES, latency._CROWDS = [(640, 480)], [1]\n"
    )
    done = benchmark(before=AS_ON_WINDOWS + shorter)
    assert done.returncode == 0, done.stderr
    assert all(name in done.stdout for name in ("video 1920x1080", "one person", "cold start seconds", "2 eyes found"))
    assert "mb" not in done.stdout


def test_mistakes_get_a_remedy(tmp_path, peer):
    mixed = folder_of(tmp_path / "mixed", [np.zeros((side, side), np.uint8) for side in (20, 30)])
    for arguments, advice in (
        ([folder_of(tmp_path / "empty", [])], "no pictures in"),
        (["--rows", "nobody"], "need --nobody"),
        (["--count", "0"], "Give 1 or more"),
        (["--infrared", mixed, "--rows", "infrared"], "frames of one recording"),
        (["--quick", "--mediapipe", tmp_path / "missing"], "cannot be run"),
        (["--rows", "video 640", "--mediapipe", peer], "in which mediapipe==0.10.21 is installed"),
    ):
        done = benchmark(*arguments)
        assert (done.returncode, advice in done.stderr, "Traceback" in done.stderr) == (1, True, False), done.stderr


def test_a_picture_keeps_its_shape_at_each_size_and_sways_in_small_steps(tmp_path):
    disc = cv2.circle(np.zeros((200, 100), np.uint8), (50, 100), 20, 255, -1)
    (clip,) = scenes.swaying(scenes.choose_pictures(folder_of(tmp_path / "disc", [disc]), 5), (640, 480))
    boxes = np.array([cv2.boundingRect(np.uint8(clip.frames[number][..., 0] > 127)) for number in clip.order])
    assert boxes[:, 2:] == pytest.approx(41 * 480 / 200, abs=2)
    assert np.abs(np.diff(boxes[:, 0])).max() <= 2 < 15 < np.ptp(boxes[:, 0])
