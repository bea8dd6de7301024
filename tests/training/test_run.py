import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import h5py
import keras
import numpy as np
import pytest

import meleye
from meleye.cli import main
from meleye.core.anchors import cell_anchors
from meleye.core.grid import Target
from meleye.datasets.batches import paper_pipeline
from meleye.io.images import read_image, write_image
from meleye.layers import AnchorDecoder, ConvNorm
from meleye.models.faces import Level, face_head
from meleye.training import Settings, eye_anchors, train
from meleye.training.plan import plan_run
from meleye.training.stages import read_log, train_stage

FILES = {"settings.json", "model.keras", "model.tflite", "log.csv", "curves.png", "checkpoint.weights.h5", "previews"}


def command(labels, out, model, *more):
    short = ["--epochs", 2, "--steps-per-epoch", 5, "--batch-size", 8, "--learning-rate", 0.02]
    return list(map(str, ["train", labels, "--out", out, "--model", model, *short, *more]))


def contents(folder):
    return {path.name: path.is_file() and path.read_bytes() for path in folder.glob("[!.]*")}


def numbers_in(checkpoint):
    found = []
    with h5py.File(checkpoint) as file:
        file.visititems(lambda _, item: found.extend(np.ravel(item)) if isinstance(item, h5py.Dataset) else None)
    return np.array(found)


@pytest.fixture(scope="module")
def finished(labels, tiny_file, tmp_path_factory):
    out = tmp_path_factory.mktemp("runs") / "run"
    assert main(command(labels, out, tiny_file)) == 0
    return out


def test_a_run_leaves_its_files(finished, eyes):
    assert contents(finished).keys() == FILES
    start, first, second = read_log(finished / "log.csv")
    assert (start["epoch"], first["epoch"], second["epoch"]) == (0, 1, 2)
    assert second["landmark_loss"] < first["landmark_loss"]
    assert json.loads((finished / "settings.json").read_text())["recipe"] == "fine-tune"
    assert read_image(finished / "curves.png").std() > 10

    pixels = np.random.default_rng(0).normal(size=(64, 96, 3)).astype(np.float32)
    saved = meleye.callbacks.LiveNetwork(meleye.load_model(finished / "model.keras"))
    exported = meleye.EyeDetector(finished / "model.tflite").network
    assert exported(pixels)[0] == pytest.approx(saved(pixels)[0], abs=1e-3)


def test_a_finished_run_is_never_overwritten(finished, labels, tiny_file, capsys):
    before = contents(finished)
    assert main(command(labels, finished, tiny_file, "--epochs", 3)) == 1
    assert "holds another run: epochs was 2, not 3" in capsys.readouterr().err
    assert main(command(labels, finished, tiny_file)) == 0
    assert str(finished / "model.tflite") in capsys.readouterr().out
    assert contents(finished) == before


@pytest.mark.parametrize("changed", ["pictures", "model file"])
def test_a_run_is_no_result_for_changed_files(finished, labels, tiny_file, capsys, changed):
    path = next((labels / "images").iterdir()) if changed == "pictures" else tiny_file
    before = path.read_bytes()
    try:
        if changed == "pictures":
            write_image(path, 255 - read_image(path))
        else:
            model = meleye.load_model(path)
            model.weights[0].assign(2 * model.weights[0])
            model.save(path)
        assert main(command(labels, finished, tiny_file)) == 1
    finally:
        path.write_bytes(before)
    assert f"holds another run: its {changed} changed" in capsys.readouterr().err


def test_a_run_of_0_1_0_keeps_its_own_split(finished, eyes, tiny_file, tmp_path):
    shutil.copytree(finished, tmp_path / "run")
    stored = json.loads((path := tmp_path / "run/settings.json").read_text())
    path.write_text(json.dumps({key: stored[key] for key in stored.keys() - {"pictures", "model_file", "keeps_parts"}}))
    meleye.datasets.save(
        [replace(image, split="train" if n else "test") for n, image in enumerate(eyes)], tmp_path / "set"
    )
    for _ in range(2):
        assert main(command(tmp_path / "set", tmp_path / "run", tiny_file)) == 0
    assert main(command(tmp_path / "set", finished, tiny_file)) == 1


def test_a_run_that_0_1_0_stopped_resumes(tmp_path, monkeypatch, capsys):
    """That release stopped this command after its first epoch. The archive lacks only the run's pictures."""
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "stopped_run_0.1.0.zip", tmp_path)
    monkeypatch.chdir(tmp_path)
    before = read_log(Path("run/log.csv"))
    options = ["--model", "start.keras", "--epochs", "2", "--steps-per-epoch", "2", "--batch-size", "8"]
    assert main(["train", "labels", "--out", "run", *options]) == 0
    said = capsys.readouterr().err
    assert "epoch 1/2" not in said
    assert "epoch 2/2" in said
    assert read_log(Path("run/log.csv"))[:2] == before
    assert int(meleye.load_model("run/model.keras").optimizer.iterations) == 4


def test_a_run_keeps_the_model_that_was_the_default_when_it_began(eyes, tmp_path, monkeypatch):
    def stop(plan, *_):
        raise KeyboardInterrupt(plan.model)

    monkeypatch.setattr("meleye.training.run._fit", stop)
    for settings in (Settings("mel_yolo"), Settings()):
        with pytest.raises(KeyboardInterrupt, match=r"^mel_yolo$"):
            train(eyes, tmp_path, settings=settings)


def test_the_finder_trains_and_is_scored_beside_the_shipped_mel_yolo(tiny_finder, eyes, tmp_path):
    assert plan_run(Settings("eye_finder"), eyes, 1).task.name == "finder"
    tiny_finder().save(tmp_path / "tiny.keras")
    run = train(eyes[:5], tmp_path / "run", settings=Settings(tmp_path / "tiny.keras", None, 1, 2, batch_size=8))
    assert {"place_loss", "roll_loss", "val_found", "val_quality"} <= run.log[1].keys()
    assert meleye.EyeDetector(run.litert).finder.description.model == "tiny_finder"


def test_a_killed_run_resumes_to_the_same_weights(finished, labels, tiny_file, tmp_path, capsys):
    arguments = command(labels, tmp_path, tiny_file)
    with subprocess.Popen([sys.executable, "-m", "meleye", *arguments], stderr=subprocess.PIPE, text=True) as process:
        said = []
        for line in process.stderr:
            said.append(line)
            if line.startswith("epoch 2/2"):  # scored and saved, but not yet logged or checkpointed
                process.kill()
    assert said[0] == "training\n"  # no banner before it
    assert "pictures: 12, people: 3" in said[1]
    assert meleye.load_model(tmp_path / "model.keras").name == "tiny"
    (tmp_path / ".0123abcd.keras").write_text("half written")

    assert main(arguments) == 0
    assert "epoch 1/2" not in capsys.readouterr().err
    assert [row["epoch"] for row in read_log(tmp_path / "log.csv")] == [0, 1, 2]
    assert {path.name for path in tmp_path.iterdir()} - {".lock"} == FILES
    resumed, straight = (numbers_in(run / "checkpoint.weights.h5") for run in (tmp_path, finished))
    np.testing.assert_allclose(resumed, straight, rtol=1e-3, atol=1e-4)


def test_face_labels_train_a_face_model(eyes, tmp_path):
    image = keras.Input((None, None, 3))
    level = Level(ConvNorm(4, 32, 32, "relu")(image), 32, cell_anchors([96], 32, densify=False))
    keras.Model(image, face_head([level], 1), name="tiny_faces").save(tmp_path / "tiny.keras")
    faces = [replace(picture, eyes=[], faces=picture.eyes[0].box[None]) for picture in eyes]
    assert plan_run(Settings(), faces, 1).task.name == "faces"
    run = train(faces, tmp_path / "run", settings=Settings(tmp_path / "tiny.keras", None, 1, 2, batch_size=1))
    assert run.log[1]["val_quality"] == run.log[1]["val_ap"]
    assert meleye.FaceDetector(run.litert)(eyes[0].pixels).boxes.shape[1] == 4


def test_the_papers_recipe(tiny, eyes, monkeypatch):
    plan = plan_run(Settings(recipe="paper"), eyes, 1)
    assert (plan.model, plan.stage.epochs, plan.stage.steps_per_epoch) == ("mel_yolo", 50, 2)
    monkeypatch.setattr(meleye.models, "build", tiny)  # it takes no `weights`
    model = plan.starting_model(eyes)
    train_stage(model, plan.stage, plan.loss(model), None, fit=lambda *_: None)
    assert [layer.anchor for layer in model.layers if isinstance(layer, AnchorDecoder)] == eye_anchors(eyes)
    assert model.loss.get_config() == meleye.losses.MelYoloLoss.paper().get_config()
    assert float(model.optimizer.learning_rate) == pytest.approx(1e-4)
    stock, own = keras.optimizers.Adam().get_config(), model.optimizer.get_config()
    assert {name for name in stock if stock[name] != own[name]} <= {"name", "learning_rate"}
    model.optimizer.iterations.assign(100)
    assert float(model.optimizer.learning_rate) == pytest.approx(1e-6, rel=1e-3)
    assert next(iter(plan.batches(eyes, model)(0)))[0].shape == (8, 288, 384, 3)


def test_the_augmentation_that_is_set_reaches_the_batches(tiny, eyes):
    left_only = [image for image in eyes if image.eyes[0].side == "left"]
    sides = []
    for augmentation in (None, meleye.datasets.Augmentation(mirror=0)):
        plan = plan_run(Settings(recipe="scratch", augmentation=augmentation), left_only, 1)
        sides.append(set(next(plan.batches(left_only, tiny())(0).as_numpy_iterator())[1][..., Target.LEFT].flat))
    assert sides == [{-1, 0, 1}, {-1, 1}]
    assert plan.to_dict()["augmentation"] == {"mirror": 0}


def test_a_model_for_grey_pictures_gets_them(tiny, eyes):
    model = tiny(channels=1)
    boxes_only = [replace(image, eyes=[meleye.datasets.EyeLabel(image.eyes[0].box)]) for image in eyes]
    batches = plan_run(Settings(batch_size=8), eyes, 1).batches(boxes_only, model)(0)
    assert next(iter(batches))[0].shape == (8, 96, 128, 1)
    assert meleye.callbacks.DetectionMetrics(eyes[:1]).measure(model)["val_found"] == 0


def test_the_papers_brightness_and_contrast_reach_the_network(eyes):
    pixels = np.random.default_rng(0).integers(100, 150, (288, 384, 3), np.uint8)  # too dull to clip
    inputs, _ = next(paper_pipeline([replace(eyes[0], pixels=pixels)], 24, 1).as_numpy_iterator())
    middles = inputs[:, 100:200, 100:300]
    assert np.ptp(middles.mean((1, 2, 3))) > 0.5
    assert np.ptp(middles.std((1, 2, 3))) > 0.4


def test_the_papers_augmentation_moves_labels_with_the_picture(eyes):
    pixels = np.zeros((120, 160, 3), np.uint8)
    pixels[50:60, 70:90] = 255
    image = replace(eyes[0], pixels=pixels, eyes=[meleye.datasets.EyeLabel(np.array([70.0, 50, 90, 60]))])
    inputs, targets = next(paper_pipeline([image], 8, 1).as_numpy_iterator())
    centres = [cells[cells[:, Target.OBJECT] == 1][0, Target.CENTRE] for cells in targets]
    bright = [np.argwhere(picture[..., 0] > picture.max() / 2).mean(0)[::-1] + 0.5 for picture in inputs]
    np.testing.assert_allclose(centres, bright, atol=0.6)
    assert np.ptp(centres, axis=0).min() > 10


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--epochs", "0"], "epochs is 0"),
        (["--learning-rate", "nan"], "learning_rate is nan"),
        (["--batch-size", "2"], "at least 8"),
        (["--model", "mel_yoyo"], "no model called 'mel_yoyo'"),
        (["--model", "absent.keras"], "absent.keras does not exist"),
        (["--model", "absent.keras", "--recipe", "paper"], "would discard the weights"),
        (["--model", "face_yolo"], "finds faces, and the labels have none"),
        (["--model", "el_yolo", "--recipe", "fine-tune"], "no shipped weights"),
        (["--kmeans-anchors"], "recipe scratch"),
        (["--model", "eye_finder", "--recipe", "paper"], "in neither paper"),
        (["--recipe", "paper", "--augmentation", "none"], "augmentation of their own"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(labels, tmp_path, capsys, options, message):
    assert main(["train", str(labels), "--out", str(tmp_path / "run"), *options]) == 1
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
