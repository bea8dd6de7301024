import keras
import numpy as np
import pytest

from meleye import weights
from meleye.core.anchors import Predicted, cell_anchors
from meleye.core.errors import InputError
from meleye.export import cut_at_grid
from meleye.inference.face_detector import FaceDetector
from meleye.layers import AnchorClassifier, Centers, CReLU, FaceAnchors, freeze_normalisation
from meleye.losses import FaceYoloLoss
from meleye.models import build_face_sandglass, build_face_yolo
from meleye.runtime.loading import load_network
from meleye.training import cosine_adam

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("options", "name", "anchors", "millions"),
    [
        ({}, "face_yolo", 21824, 0.57),
        ({"widths": "faceboxes", "center_loss": False}, "faceboxes", 21824, 1.01),
        ({"densify": False}, "face_yolo_no_densification", 3 * 32**2 + 16**2 + 8**2, None),
        ({"mscl": False, "rdcl": False}, "face_yolo_no_rdcl_no_mscl", 23 * 32**2, None),
    ],
)
def test_published_sizes(options, name, anchors, millions):
    model = build_face_yolo((1024, 1024, 3), **options)
    assert (model.name, model.output_shape[1]) == (name, anchors)
    assert millions is None or model.count_params() / 1e6 == pytest.approx(millions, abs=0.006)


@pytest.mark.parametrize("side", [32, 64, 128])
def test_densified_anchors_are_evenly_a_quarter_of_their_side_apart(side):
    places = sorted({cell * 32 + x for cell in range(3) for x, _, _ in cell_anchors([side], 32)})
    assert set(np.diff(places)) == {side / 4}
    assert np.mean(places) == 32


def test_crelu():
    np.testing.assert_array_equal(CReLU()(np.array([[2.0, -3.0]])), [[2, 0, 0, 3]])


def test_each_anchor_is_classified_and_centred_by_its_own_features():
    level = RNG.normal(size=(1, 2, 3, 4 * 5)).astype(np.float32)
    own = level.reshape(1, 2, 3, 4, 5).swapaxes(3, 4)
    classifier, centers = AnchorClassifier(4), Centers(4)
    scores = classifier(level).numpy().reshape(1, 2, 3, 2, 5).swapaxes(3, 4)
    np.testing.assert_allclose(scores, own @ classifier.kernel.numpy(), atol=1e-5)
    centers.build([level.shape])
    centers.set_weights([centres := RNG.normal(size=(2, 4))])
    np.testing.assert_allclose(centers([level])[0], np.square(own.reshape(-1, 1, 4) - centres).sum(-1), rtol=1e-5)


def test_parts_are_the_whole():
    layer = FaceAnchors(cell_anchors([64], 32))
    branches = [keras.ops.array(RNG.normal(size=(1, 2, 2, 4 * planes)), "float32") for planes in (4, 2)]
    np.testing.assert_allclose(np.concatenate(layer.parts(branches), axis=-1), layer(branches), atol=1e-5)


def test_untrained_boxes_are_the_anchors_at_any_size():
    rows = build_face_yolo()(np.zeros((1, 75, 130, 3), np.float32)).numpy()[0]
    assert len(rows) == 21 * 3 * 5 + 2 * 3 + 1 * 2
    np.testing.assert_allclose(rows[:, Predicted.BOX], rows[:, [5, 6, 7, 7]], rtol=1e-5)
    assert rows[0, Predicted.ANCHOR].tolist() == [4, 4, 32]
    assert rows[-1, Predicted.ANCHOR].tolist() == [192, 64, 512]


def test_plain_fit_teaches_face_yolo_what_the_detector_then_finds():
    keras.utils.set_random_seed(0)
    picture = np.zeros((128, 128, 3), np.uint8)
    picture[20:70, 64:104] = 255
    inputs = ((picture - picture.mean()) / (picture.std() + 0.5))[None]
    model = build_face_yolo()
    freeze_normalisation(model)  # one picture has no statistics worth learning
    model.compile(cosine_adam(60, 1e-3), FaceYoloLoss(), jit_compile=False)
    model.fit(np.repeat(inputs, 60, 0), np.tile([[[84.0, 45, 40, 50, 1]]], (60, 1, 1)), batch_size=1, verbose=0)
    np.testing.assert_allclose(FaceDetector(model)(picture).boxes[0], [64, 20, 104, 70], atol=2)
    assert np.ptp(model.get_layer("centers").centres.numpy(), axis=0).max() > 0.01


def test_the_shipped_detector_is_the_shipped_weights():
    pixels = RNG.normal(size=(64, 96, 3)).astype(np.float32)
    levels = cut_at_grid(build_face_sandglass(weights="pretrained"))(pixels[None])
    for exported, level in zip(load_network(weights.FACES)(pixels), levels, strict=True):
        np.testing.assert_allclose(exported, level[0], atol=2e-3)


def test_wrong_arguments():
    with pytest.raises(InputError, match="faceboxes"):
        build_face_yolo(widths="wide")
    with pytest.raises(InputError, match="no shipped weights"):
        build_face_yolo(weights="pretrained", densify=False)
