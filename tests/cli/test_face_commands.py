import csv
import json
import shutil
from pathlib import Path

import pytest

from meleye import samples
from meleye.cli import main
from meleye.io.images import image_size


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(Path(samples.__file__).with_name("astronaut.jpg"), "a.jpg")


def test_faces_prints_a_line_a_picture_and_draws(capsys):
    Path("broken.jpg").touch()
    assert main(["faces", "a.jpg", "broken.jpg", "--draw", "drawn"]) == 1
    good, bad = map(json.loads, capsys.readouterr().out.splitlines())
    assert (good["image"], good["width"], len(good["faces"])) == ("a.jpg", 512, 1)
    assert "broken.jpg" in bad["error"]
    assert image_size("drawn/a.png") == (512, 512)

    assert main(["faces", "a.jpg", "--format", "csv"]) == 0
    (row,) = csv.DictReader(capsys.readouterr().out.splitlines())
    assert [float(row[corner]) for corner in ("x1", "y1", "x2", "y2")] == good["faces"][0]["box"]


def test_evaluate_boxes_where_one_of_two_is_a_face(capsys):
    Path("labels.txt").write_text("a.jpg\n2\n178 66 92 111 0 0 0 0 0 0\n20 400 50 60 0 0 0 0 0 0\n")
    assert main(["evaluate", "labels.txt", "--json", "--out", "plots"]) == 0
    scores = json.loads(capsys.readouterr().out)
    assert [scores[name] for name in ("faces", "ap", "correct", "missed", "false")] == [2, 50, 50, 50, 0]
    assert {path.name for path in Path("plots").iterdir()} == {"precision_recall.png", "rates.png"}
    assert main(["evaluate", "labels.txt", "--out", "plots"]) == 1
    assert "exists already" in capsys.readouterr().err


def test_evaluate_ellipses_by_fddbs_protocol(capsys):
    Path("FDDB-fold-01-ellipseList.txt").write_text("a\n1\n66 47 1.57 224 116  1\n")
    assert main(["evaluate", ".", "--json", "--out", "plots"]) == 0
    roc = json.loads(capsys.readouterr().out)["fddb"]
    assert roc["discrete"] == {"at_100": 100, "at_1000": 100}
    assert 65 < roc["continuous"]["at_100"] < 90
    assert Path("plots/roc.png").exists()


def test_evaluate_finds_widers_lists(shared, capsys):
    assert main(["evaluate", str(shared / "corpus/faces/wider/WIDER_val"), "--json", "--max-side", "320"]) == 0
    ap = json.loads(capsys.readouterr().out)["wider"]["ap"]
    assert ap["easy"] > ap["medium"] > ap["hard"] > 0
