"""Whole rendered recordings, whose gaze, pupil and lids are known."""

import itertools
import json
from fractions import Fraction

import cv2
import numpy as np
import pandas as pd
import pytest

import meleye
from meleye.cli import main
from meleye.datasets import EyeScene, render_eye
from meleye.io.video import writing_video

RATE, DWELL = 30, 8
PLACES = np.array(list(itertools.product((-0.35, 0, 0.35), (-0.25, 0, 0.25))))  # on a screen 1 away
YAWS, PITCHES = np.degrees([np.arctan(PLACES[:, 0]), np.arctan(PLACES[:, 1] / np.hypot(1, PLACES[:, 0]))])


def picture(**scene):
    return render_eye(EyeScene(width=180, **scene)).pixels


OPEN, SHUT = picture(), picture(closure=1)


@pytest.fixture(scope="module")
def looks():
    return [picture(yaw=yaw, pitch=pitch) for yaw, pitch in zip(YAWS, PITCHES, strict=True)]


def timed(pictures):
    return [(one, n / RATE) for n, one in enumerate(pictures)]


def test_gaze_size_events_and_calibration_on_nine_targets(looks, tmp_path):
    targets = {"time": np.arange(9) * DWELL / RATE, "x": 960 + 2000 * PLACES[:, 0], "y": 540 - 2000 * PLACES[:, 1]}
    targets["use"] = ["calibrate", "validate"] * 4 + ["calibrate"]
    result = meleye.analyse(timed(look for look in looks for _ in range(DWELL)), targets=targets, stimuli=[1])
    fixations, saccades = (result.events[result.events["event"] == kind] for kind in ("fixation", "saccade"))
    assert fixations[["yaw", "pitch"]].to_numpy() == pytest.approx(np.c_[YAWS, PITCHES], abs=2)
    assert saccades["onset"].to_numpy() == pytest.approx(targets["time"][1:] - 1 / RATE)
    assert result.samples["pupil_mm"].to_numpy() == pytest.approx(0.4 * 11.7, rel=0.05)
    (eye,) = result.summary["eyes"]
    assert (eye["camera"], len(eye["calibration"]["left_out"])) == ("head", 4)
    assert eye["calibration"]["worst_error_degrees"] < 1
    assert result.samples["screen_x"][DWELL - 1 :: DWELL].to_numpy() == pytest.approx(targets["x"], abs=35)
    result.save(tmp_path)
    assert "Targets left out" in (tmp_path / "report.html").read_text("utf-8")


def test_a_head_that_moves_gets_no_eyeball():
    result = meleye.analyse(timed(np.roll(OPEN, 6 * n - 30, 1) for n in range(10)))
    assert [(eye["camera"], eye["eyeball"]) for eye in result.summary["eyes"]] == [("remote", None)]
    assert np.ptp(result.samples["yaw"]) < 4


def test_a_mirror_image_gives_the_same_gaze(looks):
    plain = meleye.analyse(timed(looks), camera="head")
    mirrored = meleye.analyse(
        timed(one[:, ::-1] for one in looks), camera="head", tracker=meleye.EyeTracker(mirrored=True)
    )
    assert mirrored.samples["yaw"].to_numpy() == pytest.approx(plain.samples["yaw"], abs=2)


def test_a_recording_without_eyes(tmp_path):
    result = meleye.analyse(timed([0 * OPEN] * 3), stimuli=[0.01])
    result.save(tmp_path)
    assert pd.read_csv(tmp_path / "samples.csv").empty
    assert (result.summary["persons"], result.summary["unseen_seconds"]) == ([], pytest.approx(2 / RATE, abs=1e-3))
    assert "No pupil was seen" in result.summary["warning"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, with a.mp4 in it: at ten frames a second, a blink, a long closure and a black stretch."""
    monkeypatch.chdir(tmp_path)
    with writing_video(tmp_path / "a.mp4", Fraction(10)) as writer:
        for number, state in enumerate("oooxxoo" + "x" * 12 + "oo----oo"):
            writer.write({"o": OPEN, "x": SHUT, "-": 0 * OPEN}[state], number / 10)
    return tmp_path


def test_the_command_on_an_outside_clock(folder, capsys):
    start = 1.8e9
    (folder / "t.csv").write_text("frame;time\n" + "".join(f"{n};{start + n / 10}\n" for n in range(27)))
    assert main(["analyse", "a.mp4", "--out", "out", "--times", "t.csv", "--mm-per-pixel", "0.1"]) == 0
    samples, events = pd.read_csv("out/samples.csv"), pd.read_csv("out/events.csv")
    assert "".join(samples["state"].str[0]) == "ooossoo" + "s" * 12 + "oouuuuoo"
    assert samples["pupil_mm"].to_numpy() == pytest.approx(samples["pupil_px"] / 10, abs=1e-3, nan_ok=True)
    events = events[events["eye"].isna()]
    assert events["event"].tolist() == ["blink", "long_closure", "gap"]
    assert np.c_[events["onset"] - start, events["duration"]].round(3).tolist() == [[0.3, 0.2], [0.7, 1.2], [2.1, 0.4]]
    (person,) = json.loads((folder / "out/summary.json").read_text())["persons"]
    assert [person[key] for key in ("unseen_seconds", "perclos_p80")] == pytest.approx([0.4, 14 / 22], abs=1e-3)
    assert "long closure" in capsys.readouterr().err


def test_several_recordings_and_one_that_is_broken(folder, capsys):
    (folder / "<script>").mkdir()
    for number in range(2):
        cv2.imwrite(f"<script>/{number}.png", OPEN)
    assert main(["analyse", "missing.mp4", "<script>", "--out", "out", "--fps", "10"]) == 1
    assert "missing.mp4" in capsys.readouterr().err
    page = (folder / "out/<script>/report.html").read_text("utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page


@pytest.mark.parametrize(
    ("arguments", "content", "words"),
    [
        (["--out", "."], "", "exists already"),
        (["--out", "samples.csv/below"], "", "file is in the way"),
        (["--out", ".", "--overwrite", "--stimuli", "samples.csv"], "1", "also an input"),
        (["--times", "samples.csv"], "0\n0.1\n", "2 times, and a.mp4 27 frames"),
        (["--times", "samples.csv"], "0\n33\n67\n", "in seconds"),
        (["--times", "samples.csv"], "0\n0.2\n0.1\n", "backwards"),
        (["--stimuli", "samples.csv"], "time\n1\nsoon\n", "samples.csv, line 3"),
        (["--stimuli", "none.csv"], "", "none.csv"),
        (["--targets", "samples.csv"], "time,x\n1,2\n", "column y"),
        (["--targets", "samples.csv"], "time;x;y\n0;960;540\n1;1.800;100\n2;100;900\n", "could be 1.8 or 1800"),
        (["--targets", "samples.csv"], "time,x,y\n0,0,0\n1,1,1\n2,2,2\n", "not in one line"),
        (["--iris-mm", "0"], "", "above 0"),
    ],
)
def test_refusals_change_nothing(folder, capsys, arguments, content, words):
    (folder / "samples.csv").write_text(content)
    assert main(["analyse", "a.mp4", "--out", "out", *arguments]) == 1
    assert words in capsys.readouterr().err
    assert sorted(path.name for path in folder.iterdir()) == ["a.mp4", "samples.csv"]
    assert (folder / "samples.csv").read_text() == content


def test_a_tracker_of_ones_own_measures_every_frame_too(looks):
    frames, tracker = [(look, n / 200) for n, look in enumerate(looks)], meleye.EyeTracker()
    pd.testing.assert_frame_equal(meleye.analyse(frames, tracker=tracker).samples, meleye.analyse(frames).samples)
    assert tracker.settings == meleye.TrackerSettings()


def test_the_results_say_how_they_were_made(tmp_path):
    result = meleye.analyse(timed([OPEN] * 3), iris_mm=12.2, tracker=meleye.EyeTracker("open"))
    result.save(tmp_path)
    method = json.loads((tmp_path / "summary.json").read_text())["method"]
    assert (method["version"], method["model"], method["iris_mm"]) == (meleye.__version__, "open", 12.2)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "an iris of 12.2 mm" in page
    assert "No eye was seen" not in page
    method = meleye.analyse(timed([OPEN] * 3), mm_per_pixel=0.1).summary["method"]
    assert (method["model"], method["finder"], method["iris_mm"]) == ("mel_yolo_extended", "eye_finder", None)
