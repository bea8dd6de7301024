"""One contract for every model in the zoo."""

from functools import partial

import keras
import numpy as np
import pytest

import meleye
from meleye import InputError, export, models
from meleye.models import backbones, faces
from meleye.pipelines.targets import eye_targets, finder_targets
from meleye.pipelines.tile import TrainingEye
from meleye.runtime.loading import load_network

SIDE = 128
PUBLISHED = {  # millions of parameters
    "mel_yolo": 0.2463,
    "mel_yolo_darknet": 1.53,
    "mel_yolo_mobilenext": 2.16,
    "el_yolo": 0.1199,
    "face_yolo": 0.57,
    "faceboxes": 1.01,
    "yolov3": 61.5,
}


def batch(task, name):
    pictures = np.random.default_rng(0).normal(size=(1, SIDE, SIDE, 3)).astype(np.float32)
    if task == "faces":
        return pictures, np.array([[[60, 70, 50, 64, 1]]], np.float32)
    eye = TrainingEye(np.array([30.0, 40, 90, 66]), np.linspace([35, 45], [85, 60], 29), "left", glasses=False)
    targets = finder_targets if name == "eye_finder" else eye_targets
    return pictures, targets([eye], np.zeros((0, 4)), (SIDE, SIDE))[None]


def slim_yolov3(name, monkeypatch):
    """The same layers at a sixteenth of the width: at full size, each copy of the weights takes 250 MB."""
    monkeypatch.setattr(
        faces, "_YOLOV3_LEVELS", {s: (filters // 16, sides) for s, (filters, sides) in faces._YOLOV3_LEVELS.items()}
    )
    monkeypatch.setattr(backbones, "_DARKNET19", [(filters // 16, count) for filters, count in backbones._DARKNET19])
    monkeypatch.setattr(backbones, "_RESNET152", [(waist // 16, 2) for waist, _ in backbones._RESNET152])
    others = {"yolov3_darknet19": backbones.darknet19, "yolov3_darknet152": backbones.resnet152}
    return faces.build_yolov3(name, others.get(name, partial(backbones.darknet, width=2)))


@pytest.mark.parametrize("name", models.list_models())
def test_contract(name, tmp_path, monkeypatch):
    monkeypatch.setattr("meleye.layers.conv._MOMENTUM", 0.0)  # so that the statistics suit the weights at once
    keras.utils.set_random_seed(0)
    entry = models.entry(name)
    model = slim_yolov3(name, monkeypatch) if name.startswith("yolov3_") else models.build(name)
    assert (model.name, models.task_of(model), type(model).__name__) == (name, entry.task, "Functional")
    if name in PUBLISHED:
        assert models.count_parameters(model) == pytest.approx(PUBLISHED[name] * 1e6, rel=0.05)
    if name == "yolov3":
        model = slim_yolov3(name, monkeypatch)

    pictures, targets = batch(entry.task, name)
    model.compile(keras.optimizers.SGD(0.01, global_clipnorm=1.0), entry.loss(), run_eagerly=True)
    before, after = (float(model.train_on_batch(pictures, targets)) for _ in range(2))
    assert after < before

    model.save(tmp_path / "model.keras")
    loaded = meleye.load_model(tmp_path / "model.keras")
    (tmp_path / "model.keras").unlink()
    assert [layer.get_config() for layer in loaded.layers] == [layer.get_config() for layer in model.layers]
    assert loaded.loss.get_config() == model.loss.get_config()
    rows = model(pictures).numpy()
    np.testing.assert_array_equal(loaded(pictures), rows)
    assert rows.shape[::2] == (1, model.output_shape[-1])

    network = load_network(loaded)
    for exported, level in zip(network(pictures[0]), export.cut_at_grid(model)(pictures), strict=True):
        np.testing.assert_allclose(exported, np.reshape(level, exported.shape), rtol=1e-3, atol=1e-3)
    if name == "eye_finder":  # it finds nothing by itself
        assert meleye.EyeDetector(network).finder is network
        return
    detector = (
        meleye.EyeDetector(network, 0.0, refine=False) if entry.task == "eyes" else meleye.FaceDetector(network, 0.0)
    )
    found = detector(np.random.default_rng(0).integers(256, size=(70, 90, 3), dtype=np.uint8))
    assert len(found)
    assert np.isfinite(found.boxes).all()
    if name == "el_yolo":
        assert {(eye.iris, eye.pupil, eye.gaze, eye.glasses) for eye in found} == {(None, None, None, False)}


@pytest.mark.parametrize(
    ("backbone", "reference"),
    [(backbones.mobilenet, keras.applications.MobileNet), (backbones.resnet152, keras.applications.ResNet152)],
)
def test_rival_backbones_have_the_kernels_of_keras_own(backbone, reference):
    def kernels(model):
        return sorted(tuple(weight.shape) for weight in model.weights if weight.name == "kernel")

    image = keras.Input((224, 224, 3))
    with keras.StatelessScope(initialize_variables=False):
        ours, theirs = (
            keras.Model(image, backbone(image, "relu")[-1]),
            reference(include_top=False, weights=None, input_tensor=image),
        )
    assert (kernels(ours), ours.output_shape) == (kernels(theirs), theirs.output_shape)


def test_names_by_task():
    assert models.list_models("eyes") + models.list_models("faces") == models.list_models()
    assert {*PUBLISHED, "yolov3_darknet19"} < set(models.list_models())
    with pytest.raises(InputError, match=r"'melyolo'.*mel_yolo, "):
        models.build("melyolo")
    with pytest.raises(InputError, match="'eyes' or 'faces'"):
        models.list_models("ears")
