import json

import pytest

from meleye import models
from meleye.cli import main


def test_a_name_and_a_file_give_the_same_size_and_a_measured_time(tmp_path, capfd):
    models.build("faceboxes").save(tmp_path / "mine.keras")
    capfd.readouterr()  # TensorFlow has a banner if this test is the first to use it
    assert main(["summary", "faceboxes", str(tmp_path / "mine.keras"), "--size", "256x128", "--json"]) == 0
    printed = capfd.readouterr()
    named, saved = map(json.loads, printed.out.splitlines())
    assert printed.err == ""
    assert named["parameters"] == saved["parameters"] == pytest.approx(1.01e6, rel=0.01)
    assert (named["task"], named["input"], named["gflops"]) == ("faces", [256, 128], saved["gflops"])
    assert named["latency_ms"] > 0


def test_a_wrong_name_lists_the_right_ones_before_any_work(capsys):
    assert main(["summary", "mel_yolo", "melyolo"]) == 1
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "el_yolo, face_yolo" in printed.err


@pytest.mark.parametrize("size", ["100x100", "384", "0x32", "65536x65536"])
def test_a_wrong_size_is_wrong_usage(size, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["summary", "--size", size])
    assert "multiples of 32" in capsys.readouterr().err
