"""The open weights, and whatever is made from them, never run beside the research ones."""

import builtins
import io
import json
from pathlib import Path

import numpy as np
import pytest

import meleye
from meleye import InputError, models, samples, weights
from meleye.cli import main
from meleye.training.plan import plan_run
from meleye.training.settings import Settings


@pytest.fixture
def _without_research_weights(monkeypatch):
    plain = io.open

    def guarded(file, *arguments, **options):
        assert not isinstance(file, str | Path) or Path(file).parent != weights.FOLDER, f"{file} was opened"
        return plain(file, *arguments, **options)

    for module in (io, builtins):
        monkeypatch.setattr(module, "open", guarded)
    with pytest.raises(AssertionError):
        meleye.EyeDetector("research")


def finds_the_astronauts_eyes(eyes):
    centres = {eye.side: eye.landmarks[6] for eye in eyes}
    return len(eyes) == 2 and np.allclose([centres["right"], centres["left"]], [[204, 101], [247, 104]], atol=2)


@pytest.mark.usefixtures("_without_research_weights")
@pytest.mark.parametrize("name", ["open", "open/eye_finder", "open/mel_yolo_extended"])
def test_an_open_name_gives_both_open_networks(name):
    assert finds_the_astronauts_eyes(meleye.EyeDetector(name)(samples.PHOTOGRAPH))


@pytest.mark.usefixtures("_without_research_weights")
def test_a_model_stays_open_through_training_saving_and_export(tmp_path, capsys):
    pictures = meleye.datasets.synthetic_eyes(4)
    plan = plan_run(Settings("open"), pictures, 1)
    model = plan.starting_model(pictures)
    meleye.training.with_rehearsal(pictures)
    model.save(tmp_path / "mine.keras")
    assert main(["export", "--model", str(tmp_path / "mine.keras"), "--out", str(tmp_path / "mine.tflite")]) == 0
    capsys.readouterr()
    assert main(["detect", str(samples.PHOTOGRAPH), "--model", str(tmp_path / "mine.tflite")]) == 0
    assert (plan.stage.name, len(json.loads(capsys.readouterr().out)["eyes"])) == ("fine-tune", 2)


def test_the_papers_network_has_open_weights_with_any_anchors():
    model = meleye.build_mel_yolo(weights="open", anchors=[(40, 20), (200, 90)])
    images = meleye.io.images.read_image(samples.PHOTOGRAPH)[None]
    assert finds_the_astronauts_eyes(meleye.decode_predictions(model(images).numpy(), images)[0])
    assert models.graph.describe(model).free_weights


def test_research_names_the_default_and_a_folder_does_not_hide_a_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("research").mkdir()
    named, default = (meleye.EyeDetector(name)(samples.PHOTOGRAPH) for name in ("research", None))
    np.testing.assert_array_equal(named.landmarks, default.landmarks)


def test_what_has_no_open_weights_says_so():
    with pytest.raises(InputError, match="face_yolo has no open weights"):
        models.build("face_yolo", weights="open")
    with pytest.raises(InputError, match="would discard the weights"):
        plan_run(Settings("open", "scratch"), meleye.datasets.synthetic_eyes(1), 1)
