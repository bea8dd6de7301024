import csv
import json
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from meleye.cli import main
from meleye.datasets import EyeScene, load, render_eye
from meleye.io.video import writing_video


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    picture = render_eye(EyeScene(size=(480, 360), width=280, closure=-0.2)).pixels
    Image.fromarray(picture).save(tmp_path / "in/eye.png")
    return tmp_path / "in"


def iris(capsys, *arguments):
    status = main(["iris", *map(str, arguments)])
    return status, capsys.readouterr().out.splitlines()


def test_it_writes_four_pictures_and_names_them(folder, capsys):
    status, [line] = iris(capsys, folder, "--out", folder.parent / "out")
    [eye] = json.loads(line)["eyes"]
    assert (status, eye["verdict"], eye["reasons"]) == (0, "accept", [])
    verdicts = folder.parent / "out/eye.json"
    assert {verdicts, *map(Path, eye["files"].values())} == set((folder.parent / "out").iterdir())
    assert json.loads(verdicts.read_text())["eyes"] == [eye]
    pictures = {name: np.asarray(Image.open(path)) for name, path in eye["files"].items()}
    assert pictures["unwrapped"].shape == pictures["mask"].shape == (64, 512)
    assert set(np.unique(pictures["mask"])) <= {0, 255}
    assert pictures["periocular"].shape[1] > pictures["iris"].shape[1] > eye["iris_diameter"]


def test_outputs_are_replaced_only_when_asked(folder, capsys):
    arguments = (folder, "--out", folder.parent / "out")
    iris(capsys, *arguments)
    status, [line] = iris(capsys, *arguments)
    assert status == 1
    assert "--overwrite" in json.loads(line)["error"]
    assert iris(capsys, *arguments, "--overwrite")[0] == 0


def test_csv_has_the_reasons_and_a_row_for_a_broken_file(folder, capsys):
    (folder / "broken.jpg").touch()
    status, lines = iris(capsys, folder, "--format", "csv", "--min-diameter", 200)
    broken, eye = csv.DictReader(lines)
    assert status == 1
    assert "broken.jpg" in broken["error"]
    assert (eye["verdict"], eye["reasons"]) == ("reject", "move closer")
    assert float(eye["dilation"]) == pytest.approx(0.4, rel=0.05)
    assert [name for name, cell in eye.items() if not cell and not name.startswith("files_")] == ["error"]


def test_a_picture_without_an_eye_gets_a_verdict(tmp_path, capsys):
    Image.new("L", (320, 240), 90).save(tmp_path / "blank.png")
    _, lines = iris(capsys, tmp_path / "blank.png", "--format", "csv", "--out", tmp_path / "out")
    [row] = csv.DictReader(lines)
    assert (row["verdict"], row["reason_codes"]) == ("reject", "no_eye")
    assert json.loads((tmp_path / "out/blank.json").read_text())["reason_codes"] == ["no_eye"]


def test_contours_and_the_pictures_mask_agree_and_can_be_given_back_as_rims(folder, capsys):
    out = folder.parent / "out"
    _, [line] = iris(capsys, folder, "--out", out, "--segmentation", "--strip", "256x32", "--anticlockwise")
    [eye] = json.loads(line)["eyes"]
    files = {name: Path(path) for name, path in eye["files"].items()}
    assert Image.open(files["unwrapped"]).size == (256, 32)
    rows, columns = np.nonzero(Image.open(files["picture_mask"]))
    x, y = eye["iris"]["centre"]
    assert np.hypot(columns + 0.5 - x, rows + 0.5 - y).max() == pytest.approx(eye["iris_diameter"] / 2, abs=2)

    pupil_count, iris_count, *numbers = map(float, files["osiris"].read_text().split())
    column, row, angle = np.reshape(numbers, (int(pupil_count + iris_count), 3))[int(pupil_count) :].T
    assert np.exp(1j * angle) * eye["iris_diameter"] / 2 == pytest.approx(column - x + 1j * (y - row), abs=3)

    for name in ("inner", "outer", "upper", "lower"):
        files[f"usit_{name}"].rename(folder / f"eye.{name}.txt")
    assert load(folder)[0].eyes[0].pupil.centre == pytest.approx(eye["pupil"]["centre"], abs=0.1)
    np.savetxt(folder / "eye.outer.txt", np.loadtxt(folder / "eye.outer.txt") + np.array([3, 0]))
    Image.new("L", (9, 9)).save(folder / "other.png")
    status, [line, other] = iris(capsys, folder, "--rims", folder, "--side", "right")
    [known] = json.loads(line)["eyes"]
    assert (known["iris"]["centre"], known["side"]) == (pytest.approx([x + 3, y], abs=0.5), "right")
    assert (status, "no rims" in json.loads(other)["error"]) == (1, True)


def test_limits_can_be_changed(folder, capsys):
    _, [line] = iris(capsys, folder, "--preset", "verification", "--limit", "min_quality=99.9")
    assert json.loads(line)["reason_codes"] == ["low_quality"]
    assert iris(capsys, folder, "--limit", "sharp=1")[0] != 0


def test_of_a_video_the_sharpest_frame_is_kept(tmp_path, capsys):
    with writing_video(tmp_path / "eye.mp4", Fraction(10)) as video:
        for number, blur in enumerate((3, 2.5, 2, 0.6, 2, 3)):
            video.write(render_eye(EyeScene(size=(400, 300), width=260, blur=blur)).pixels, number / 10)
    (tmp_path / "cut.avi").touch()
    status, [line, cut] = iris(capsys, tmp_path / "eye.mp4", tmp_path / "cut.avi", "--out", tmp_path / "out")
    [eye] = json.loads(line)["eyes"]
    assert (eye["frame"], eye["time"], eye["verdict"]) == (3, 0.3, "accept")
    assert len(list((tmp_path / "out").iterdir())) == 5
    assert (status, "cut.avi" in json.loads(cut)["error"]) == (1, True)
