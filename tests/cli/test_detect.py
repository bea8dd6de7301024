import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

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


@pytest.mark.parametrize("workers", ["1", "2"])
def test_each_page_of_a_stack_has_a_line_and_a_drawing(folder, capsys, workers):
    face = Image.open(samples.PHOTOGRAPH)
    face.save("stack.tif", save_all=True, append_images=[Image.new("L", (64, 48)), face.copy()])
    assert main(["detect", "stack.tif", "in/a.jpg", "--draw", "out", "--workers", workers]) == 0
    found = [(line.get("page"), line["width"], len(line["eyes"])) for line in records(capsys)]
    assert found == [(0, 512, 2), (1, 64, 0), (2, 512, 2), (None, 512, 2)]
    assert sorted(os.listdir("out")) == ["in", "stack_0000.png", "stack_0001.png", "stack_0002.png"]
    assert main(["detect", "stack.tif", "--format", "csv"]) == 0
    assert [row["page"] for row in csv.DictReader(io.StringIO(capsys.readouterr().out))] == list("00122")


def test_a_picture_too_large_for_the_memory_has_its_own_line(folder, capsys, monkeypatch):
    def draw(picture, eyes):
        return np.empty(2**60, np.uint8) if len(eyes) == 1 else picture

    monkeypatch.setattr("meleye.cli.detect.draw_eyes", draw)
    assert main(["detect", str(samples.CLOSE_UP), "in/a.jpg", "--draw", "out"]) == 1
    large, other = records(capsys)
    assert "infrared_style.png needs more memory" in large["error"]
    assert len(other["eyes"]) == 2


def test_a_table_is_utf_8_whatever_the_code_page(folder, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(io.BytesIO(), "cp1252"))
    assert main(["detect", "in/Sánchez 眼.JPG", "--format", "csv"]) == 0
    assert "\nin/Sánchez 眼.JPG," in sys.stdout.buffer.getvalue().decode("utf-8")


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize(("name", "to_group"), [("SIGTERM", False), ("SIGTERM", True), ("SIGKILL", False)])
def test_no_worker_or_draft_outlives_the_command(folder, name, to_group):
    for number in range(400):
        os.link("in/a.jpg", f"in/{number}.jpg")
    command = [sys.executable, "-m", "meleye", "detect", "in", "--workers", "2", "--draw", "out"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True) as process:
        process.stdout.readline()
        (os.killpg if to_group else os.kill)(process.pid, getattr(signal, name))
        _, err = process.communicate(timeout=120)  # the workers hold the pipe open while they live
    assert (process.returncode, err) == (143 if name == "SIGTERM" else -9, b"")
    assert not list(folder.parent.glob("out/.*"))
