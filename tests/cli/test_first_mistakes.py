"""What a newcomer types, and whether the answer says what to do next."""

import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

from meleye import EyeDetector, InputError, datasets, samples
from meleye.cli import main


@pytest.fixture(autouse=True)
def _beside_a_photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(samples.PHOTOGRAPH, "photo.jpg")
    Path("clip.mp4").write_bytes(b"\0\0\0\x18ftypmp42")


@pytest.mark.parametrize(
    ("line", "status", "advice"),
    [
        ("", 2, "Start with: meleye demo"),
        ("detect clip.mp4", 1, "meleye track"),
        ("detect phot.jpg --format csv", 1, "phot.jpg does not exist"),
        ("detect photo.jpg --draw out.png", 1, "Give a folder"),
        ("detect photo.jpg --model opne", 1, "open, research"),
        ("export --out eyes.tfl", 1, "End it in .tflite"),
        ("analyze clip.mov --out results", 1, "clip.mov does not exist"),
        ("track photo.jpg", 0, "meleye detect"),
        ("track photo.jpg --report eyes.csv", 1, "--format csv"),
        ("track photo.jpg --summary eyes.csv", 1, "end in .json"),
        ("iris photo.jpg", 0, "Eyes accepted: 0 of 2. For the rest: move closer (2)"),
        ("iris photo.jpg --format csv", 0, "move closer (2)"),
    ],
)
def test_the_answer_says_what_to_do(capsys, line, status, advice):
    assert main(line.split()) == status
    assert advice in capsys.readouterr().err
    assert sorted(path.name for path in Path().iterdir()) == ["clip.mp4", "photo.jpg"]


def test_an_unknown_option_shows_that_commands_own(capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["track", "clip.mp4", "--out", "eyes.csv"])
    assert "--format {json,csv}" in capsys.readouterr().err


def test_a_shipped_model_goes_by_its_name(capsys):
    assert main(["detect", "photo.jpg"]) == main(["detect", "photo.jpg", "--model", "mel_yolo_extended"]) == 0
    default, named = map(json.loads, capsys.readouterr().out.splitlines())
    assert named == default


@pytest.mark.parametrize(
    "command", ["detect", "track", "iris", "analyse --out results", "label --out labels", "evaluate"]
)
def test_every_command_for_eyes_takes_a_finder(capsys, command):
    datasets.save(datasets.synthetic_eyes(1), "rendered")
    given = "rendered" if command == "evaluate" else "photo.jpg"
    assert main([*command.split(), given, "--finder", "mel_yolo_fast"]) == 1
    assert "is no finder" in capsys.readouterr().err


def test_small_faces_are_one_option_away(capsys):
    picture = np.full((720, 1280, 3), 128, np.uint8)
    picture[300:454, 500:654] = cv2.resize(cv2.imread("photo.jpg"), (154, 154), interpolation=cv2.INTER_AREA)
    cv2.imwrite("far.png", picture)
    assert main(["detect", "far.png", "--small-faces"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert [eye["face"] for eye in found["eyes"]] == [0, 0]
    ((left, top, right, bottom),) = found["faces"]
    assert left < 567 < right < left + 40
    assert top < 336 < bottom


def test_a_folder_is_no_picture():
    with pytest.raises(InputError, match="is a folder"):
        EyeDetector()(Path.cwd())
