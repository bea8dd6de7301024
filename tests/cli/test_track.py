import csv
import errno
import io
import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import cv2
import pytest

from meleye.cli import main
from meleye.datasets import EyeScene, render_eye
from meleye.io.video import VideoFile, VideoWriter, writing_video

SCENE = EyeScene(size=(320, 240), width=150, side="left")
OPEN, SHUT = (render_eye(replace(SCENE, closure=closure)).pixels for closure in (0, 1))
TIMES = [0, 0.04, 0.08, 0.2, 0.24, 0.3, 0.4, 0.6, 0.8]
OUTPUTS = ["--summary", "s.json", "--report", "r.html", "--draw", "d.mp4"]


def film(path, pictures, times):
    with writing_video(path, Fraction(25)) as writer:
        for picture, seconds in zip(pictures, times, strict=True):
            writer.write(picture, seconds)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with a.mp4 in it: an eye that is shut from 0.2 s to 0.4 s."""
    monkeypatch.chdir(tmp_path)
    film(tmp_path / "a.mp4", [OPEN] * 3 + [SHUT] * 3 + [OPEN] * 3, TIMES)
    return tmp_path


def test_a_line_a_frame_and_every_output(folder, capfd):
    assert main(["track", "a.mp4", *OUTPUTS]) == 0
    out, err = capfd.readouterr()
    lines = [json.loads(line) for line in out.splitlines()]
    assert [(line["frame"], line["time"]) for line in lines] == list(enumerate(TIMES))
    assert [[(eye["id"], eye["open"]) for eye in line["eyes"]] for line in lines] == [
        [(1, not 3 <= frame < 6)] for frame in range(9)
    ]
    (eye,) = json.loads((folder / "s.json").read_text())["eyes"]
    assert (eye["blinks"], eye["blink_rate"], eye["perclos"]) == ([{"frame": 3, "start": 0.2, "length": 0.2}], 75, 0.25)
    assert err.splitlines() == [
        "9 frames, 0.8 s",
        "person 1: 0.8 s seen, 0.0 s not seen, 1 blink, 75.0 a minute, PERCLOS 25.0%",
        "  at 0.20 s (200 ms)",
    ]
    assert "25.0%" in (folder / "r.html").read_text("utf-8")
    drawn = list(VideoFile("d.mp4"))
    assert [frame.seconds for frame in drawn] == pytest.approx(TIMES)
    assert cv2.absdiff(drawn[0].picture, OPEN).max() > 100


def test_csv_and_mirrored(folder, capsys):
    film(folder / "b.mp4", [OPEN[:, ::-1].copy(), 0 * OPEN], [0, 0.04])
    assert main(["track", "b.mp4"]) == 0
    seeming = json.loads(capsys.readouterr().out.splitlines()[0])["eyes"][0]["side"]
    own = {"left": "right", "right": "left"}[seeming]
    assert main(["track", "b.mp4", "--format", "csv", "--mirrored"]) == 0
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    assert [(row["frame"], row["id"], row["side"]) for row in rows] == [("0", "1", own), ("1", "", "")]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["a.mp4", "--summary", "old.json"], "exists already"),
        (["a.mp4", "--draw", "a.mp4", "--overwrite"], "also an input"),
        (["a.mp4", "--summary", "x", "--report", "x"], "same file"),
        (["a.mp4", "--report", "old.json/r.html"], "cannot be written"),
        (["a.mp4", "--report", ".", "--overwrite"], "cannot be written"),
        (["a.mp4", "--draw", "d.txt"], ".mp4"),
        (["a.mp4", "--fps", "0"], "frames a second"),
        (["a.mp4", "--size", "640x480"], "no camera"),
        (["old.json", *OUTPUTS], "old.json"),
        (["missing.mp4", *OUTPUTS], "missing.mp4"),
    ],
)
def test_refusals_come_first_and_change_nothing(folder, capfd, arguments, words):
    (folder / "old.json").write_text("mine")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert main(["track", *arguments]) == 1
    out, err = capfd.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert words in err
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.skipif(sys.platform == "win32", reason="makes a named pipe")
def test_only_an_ordinary_file_is_replaced(folder, capsys):
    os.mkfifo("pipe")
    assert main(["track", "a.mp4", "--summary", "pipe", "--overwrite"]) == 1
    assert "cannot be written" in capsys.readouterr().err
    assert (folder / "pipe").is_fifo()


def test_a_cut_off_file_gives_its_frames_and_a_warning(folder, capsys):
    film(folder / "b.mkv", [OPEN, SHUT[::-1].copy()] * 30, [n / 25 for n in range(60)])
    (folder / "cut.mkv").write_bytes((whole := (folder / "b.mkv").read_bytes())[: len(whole) * 8 // 10])
    assert main(["track", "cut.mkv", "--summary", "s.json"]) == 0
    out, err = capsys.readouterr()
    summary = json.loads((folder / "s.json").read_text())
    assert 0 < len(out.splitlines()) == summary["frames"] < 60
    assert "cut off" in summary["warning"]
    assert summary["warning"] in err


def test_ctrl_c_ends_a_camera(folder, capsys, monkeypatch):
    class Capture:
        frames = 0

        def __init__(self, number):
            self.release, self.isOpened, self.get = lambda: None, lambda: True, lambda setting: 30

        def read(self):
            self.frames += 1
            if self.frames == 4:
                for _ in range(2):  # as under `timeout`, which signals the process and then its group
                    signal.raise_signal(signal.SIGINT)
                return False, None  # as a read that is interrupted does
            return True, OPEN[..., ::-1].copy()

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    assert main(["track", "0", *OUTPUTS]) == 130
    summary = json.loads((folder / "s.json").read_text())
    assert (summary["video"], summary["frames"], summary["warning"]) == ("camera 0", 4, None)
    assert len(capsys.readouterr().out.splitlines()) == len(list(VideoFile("d.mp4"))) == 4


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
@pytest.mark.parametrize("how", ["SIGINT", "SIGTERM", "SIGHUP", "closed pipe"])
def test_stopping_early_keeps_what_there_is(folder, how):
    film(folder / "long.mp4", [OPEN] * 200, [n / 25 for n in range(200)])  # more lines than a pipe holds
    command = [sys.executable, "-m", "meleye", "track", "long.mp4", *OUTPUTS]
    number, heed = getattr(signal, how, None), lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, preexec_fn=heed
    ) as process:
        lines = [process.stdout.readline()]
        if number:
            process.send_signal(number)
            lines += process.stdout.readlines()
        process.stdout.close()
        err = process.stderr.read()
    assert process.returncode == (128 + number if number else 0)
    assert err.startswith("meleye: Stopped before the end")
    frames = json.loads((folder / "s.json").read_text())["frames"]
    assert len(lines) <= frames == len(list(VideoFile("d.mp4"))) < 200
    assert json.loads(lines[-1])["frame"] == (frames - 1 if number else 0)
    assert "Stopped before the end" in (folder / "r.html").read_text("utf-8")


def test_a_stack_is_tracked_at_the_rate_given(folder, capsys):
    cv2.imwritemulti("a.tif", [picture[..., ::-1] for picture in [OPEN] * 3 + [SHUT] * 3 + [OPEN] * 3])
    assert main(["track", "a.tif"]) == 1
    assert "--fps" in capsys.readouterr().err
    assert main(["track", "a.tif", "--fps", "20", "--summary", "s.json"]) == 0
    (eye,) = json.loads((folder / "s.json").read_text())["eyes"]
    assert [(blink["start"], blink["length"]) for blink in eye["blinks"]] == [(0.15, 0.15)]


def test_without_room_for_the_drawing_the_tracking_goes_on(folder, capsys, monkeypatch):
    def write(writer, picture, seconds, real=VideoWriter.write):
        if seconds > 0.1:
            raise OSError(errno.ENOSPC, "No space left on device")
        real(writer, picture, seconds)

    monkeypatch.setattr(VideoWriter, "write", write)
    assert main(["track", "a.mp4", *OUTPUTS]) == 1
    assert capsys.readouterr().err.count("d.mp4 cannot be written") == 1
    assert json.loads((folder / "s.json").read_text())["frames"] == len(TIMES)
    assert sorted(os.listdir()) == ["a.mp4", "r.html", "s.json"]


@pytest.mark.parametrize(("number", "status"), [(errno.EINVAL, 0), (errno.EIO, 1)], ids=["windows pipe", "terminal"])
def test_the_outputs_are_kept_when_standard_output_goes(folder, monkeypatch, number, status):
    class Closing(io.StringIO):
        def flush(self):
            if self.getvalue().count("\n") == 3:
                raise OSError(number, os.strerror(number))

    monkeypatch.setattr(sys, "stdout", Closing())
    assert main(["track", "a.mp4", *OUTPUTS]) == status
    assert json.loads((folder / "s.json").read_text())["frames"] == len(list(VideoFile("d.mp4"))) == 3
