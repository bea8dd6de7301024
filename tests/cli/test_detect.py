import csv
import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest

from meleye import samples
from meleye.cli import main
from meleye.io.images import read_image


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in" / "sub").mkdir(parents=True)
    for name in ("a.jpg", "sub/a.jpg", "Sánchez 眼.JPG"):
        shutil.copy(samples.PHOTOGRAPH, tmp_path / "in" / name)
    return tmp_path / "in"


def records(capsys):
    return [json.loads(line) for line in capsys.readouterr().out.splitlines()]


def test_broken_pictures_get_error_lines_and_the_rest_are_done(folder, capsys):
    (folder / "empty.jpg").touch()
    (folder / "cut.jpg").write_bytes(samples.PHOTOGRAPH.read_bytes()[:20000])
    (folder / "Thumbs.db").write_bytes(b"x")
    (folder / "._a.jpg").write_bytes(b"x")
    assert main(["detect", "in", "missing.png"]) == 1
    lines = {line["image"]: line for line in records(capsys)}
    assert {name for name, line in lines.items() if name in line.get("error", "")} == {
        "in/empty.jpg",
        "in/cut.jpg",
        "missing.png",
    }
    assert [len(line["eyes"]) for line in lines.values() if "eyes" in line] == [2, 2, 2]
    assert (lines["in/a.jpg"]["width"], np.shape(lines["in/a.jpg"]["eyes"][0]["landmarks"])) == (512, (29, 2))


def test_csv_holds_what_json_holds(folder, capsys):
    shutil.copy(samples.CLOSE_UP, "=1+1.png")
    main(["detect", "=1+1.png"])
    ((eye,),) = (line["eyes"] for line in records(capsys))
    main(["detect", "=1+1.png", "--format", "csv"])
    (row,) = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert (row["image"], row["side"]) == ("'=1+1.png", eye["side"])
    assert float(row["pupil_diameter"]) == eye["pupil"]["diameter"]
    assert float(row["landmark_outer_corner_y"]) == eye["landmarks"][12][1]


def test_drawings_neither_collide_nor_overwrite(folder, capsys):
    shutil.copy(samples.CLOSE_UP, folder / "a.png")
    assert main(["detect", "in", "--draw", "out"]) == 0
    drawn = sorted(path.relative_to(folder.parent / "out").as_posix() for path in folder.parent.glob("out/**/*.png"))
    assert drawn == ["Sánchez 眼.png", "a-2.png", "a.png", "sub/a.png"]
    changed = np.argwhere((read_image("out/a.png") != read_image("in/a.jpg")).any(2))
    assert np.median(changed, axis=0) == pytest.approx([95, 235], abs=25)

    assert main(["detect", "in", "--draw", "out"]) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert main(["detect", "in", "--draw", "out", "--overwrite"]) == 0
    assert main(["detect", "in", "--draw", "in", "--overwrite"]) == 1
    assert (folder / "a.png").read_bytes() == samples.CLOSE_UP.read_bytes()


def test_workers_keep_the_order_and_print_no_banners(folder, capsys):
    main(["detect", "in"])
    done = subprocess.run([sys.executable, "-m", "meleye", "detect", "in", "--workers", "2"], capture_output=True)
    assert (done.stdout.decode(), done.stderr) == (capsys.readouterr().out, b"")


def test_the_demo_finds_three_eyes_and_keeps_an_earlier_run(folder, capsys):
    assert main(["demo"]) == main(["demo"]) == 0
    printed = capsys.readouterr().out
    assert "astronaut.jpg: 2 eyes" in printed
    assert "infrared_style.png: 1 eye," in printed
    assert len(list(folder.parent.glob("meleye-demo*/*.png"))) == 4
