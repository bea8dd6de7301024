import json
from dataclasses import replace

import pytest

import meleye
from meleye.cli import main
from meleye.io.images import read_image


@pytest.fixture(scope="module")
def labels(tmp_path_factory):
    images = meleye.datasets.synthetic_eyes(6)
    images[0] = replace(images[0], path=images[0].path.with_name("$^^$ 眼.png"))
    folder = tmp_path_factory.mktemp("data") / "labels"
    meleye.datasets.save(images, folder)
    return folder


@pytest.mark.parametrize(
    ("options", "settings"), [([], {}), (["--single-pass", "--threshold", "0.1"], {"refine": False, "threshold": 0.1})]
)
def test_json_holds_the_detectors_scores(labels, capsys, options, settings):
    images, detector = meleye.datasets.load(labels), meleye.EyeDetector(**settings)
    expected = meleye.evaluation.evaluate_eyes(images, [detector(image.path) for image in images])
    assert main(["evaluate", str(labels), "--json", *options]) == 0
    assert json.loads(capsys.readouterr().out) == expected.to_dict()


@pytest.mark.filterwarnings("error::UserWarning")
def test_tables_and_figures(labels, tmp_path, capsys):
    command = ["evaluate", str(labels), "--out", str(tmp_path)]
    assert main(command) == 0
    printed = capsys.readouterr().out
    assert all(words in printed for words in ("6 pictures", "box + side + glasses", "IoU 0.8", "pupil centre"))
    figures = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert figures.keys() == {"precision_recall.png", "classes.png", "errors.png", "confusion.png", "worst.png"}
    assert all(read_image(tmp_path / name).std() > 10 for name in figures)

    assert main([*command, "--single-pass"]) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == figures
