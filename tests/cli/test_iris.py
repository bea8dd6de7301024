import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from meleye.cli import main
from meleye.datasets import EyeScene, render_eye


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
    assert set(map(Path, eye["files"].values())) == set((folder.parent / "out").iterdir())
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
