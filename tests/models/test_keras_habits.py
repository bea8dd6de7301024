"""What Keras users do with any model: predict on plain pictures, change precision, save, wrap, and add heads."""

from importlib.util import find_spec

import keras
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import meleye
from meleye import InputError, datasets, export, models, samples
from meleye.core import boxes
from meleye.core.view import standardise
from meleye.io.images import read_image
from meleye.layers import ConvNorm, ConvSandglass, Standardise, freeze_normalisation
from meleye.losses import MelYoloLoss
from meleye.models.eyes import build_on_backbone
from meleye.training import cosine_adam

PORTRAIT = read_image(samples.PHOTOGRAPH)[30:231, 120:335]  # no multiple of 32
COLOURS = {"iris_colour": ["blue", "green", "brown"]}


@pytest.fixture(scope="module")
def pretrained():
    return meleye.build_mel_yolo(weights="pretrained")


@pytest.fixture(scope="module")
def batches():
    """Frames and crops of several sizes."""
    return list(datasets.eye_pipeline(datasets.synthetic_eyes(4), 2, 3, frame_size=(64, 64)).as_numpy_iterator())


def tiny(**options):
    def backbone(x, activation):
        fine = ConvNorm(8, 3, 16, activation)(x)
        return [fine, ConvSandglass(8, 2, 2, activation)(fine)]

    keras.utils.set_random_seed(0)
    return build_on_backbone("tiny", backbone, "mish", **options)


def eyes_of(model, picture):
    (eyes,) = meleye.decode_predictions(model(picture[None]), picture[None])
    return eyes[np.argsort(eyes.boxes[:, 0])]


@pytest.mark.parametrize("scale", [1, 1 / 255, 257])
def test_pixels_of_any_range_are_standardised_as_the_detector_does_and_padded(scale):
    result = Standardise()(PORTRAIT[None] * np.float32(scale)).numpy()[0]
    np.testing.assert_allclose(result, np.pad(standardise(PORTRAIT), ((0, 23), (0, 9), (0, 0))), atol=0.03)


def test_training_batches_pass_unchanged(batches):
    for inputs, _ in batches:
        np.testing.assert_array_equal(Standardise()(inputs), inputs)


@pytest.mark.parametrize("picture", [PORTRAIT, PORTRAIT / 255, PORTRAIT * 1.0, standardise(PORTRAIT)])
def test_predictions_decode_to_the_detectors_eyes(pretrained, picture):
    eyes, expected = eyes_of(pretrained, picture), sorted(meleye.EyeDetector()(PORTRAIT), key=lambda eye: eye.box[0])
    assert (eyes.sides.tolist(), eyes.size) == (["right", "left"], (215, 201))
    assert np.abs(eyes.landmarks - [eye.landmarks for eye in expected]).mean() < 1.5


@pytest.mark.parametrize("name", ["face_sandglass", "face_yolo"])
def test_predictions_decode_to_the_detectors_faces(name):
    pictures = np.stack([PORTRAIT, np.zeros_like(PORTRAIT)])
    faces, none = meleye.decode_predictions(models.build(name, weights="pretrained")(pictures), pictures)
    assert not none
    assert boxes.iou(faces.boxes, meleye.FaceDetector()(PORTRAIT).boxes).item() > 0.5


def test_a_single_pixel_decodes_and_the_wrong_pictures_do_not(pretrained):
    assert not eyes_of(pretrained, PORTRAIT[:1, :1])
    with pytest.raises(InputError, match="the same images"):
        meleye.decode_predictions(np.zeros((1, 60, 67)), PORTRAIT[None])
    with pytest.raises(InputError, match="finder's proposals"):
        meleye.decode_predictions(np.zeros((1, 60, 14)), PORTRAIT[None])


def test_shipped_weights_give_the_same_with_other_anchors_one_channel_and_attributes(pretrained):
    grey = PORTRAIT[None, ..., :1]
    model = meleye.build_mel_yolo((None, None, 1), "pretrained", [(30, 30), (100, 50)], attributes=COLOURS)
    np.testing.assert_allclose(model(grey)[..., :67], pretrained(grey.repeat(3, -1)), atol=0.02, rtol=1e-3)


@pytest.mark.parametrize("policy", ["mixed_float16", "mixed_bfloat16"])
def test_mixed_precision_trains_and_exports_as_float32(policy, batches, tmp_path):
    keras.config.set_dtype_policy(policy)
    try:
        model = tiny()
        model.compile(cosine_adam(8, 1e-2), MelYoloLoss(), run_eagerly=True)
        losses = [model.train_on_batch(*batches[0]) for _ in range(8)]
        assert losses[-1] < losses[0]
        assert model(batches[0][0]).dtype == "float32"
        assert export.save(model, tmp_path / "mixed.tflite").error < 1e-3
    finally:
        keras.config.set_dtype_policy("float32")


def test_a_saved_model_goes_on_as_the_same_run(batches, tmp_path):
    model = tiny()
    freeze_normalisation(model)
    model.compile(cosine_adam(10, 1e-2, weight_decay=5), MelYoloLoss(), run_eagerly=True)
    model.train_on_batch(*batches[0])
    model.optimizer.learning_rate = model.optimizer.learning_rate / 2
    model.save(tmp_path / "half.keras")
    loaded = keras.saving.load_model(tmp_path / "half.keras")
    for one in (model, loaded):
        one.train_on_batch(*batches[1])
    for resumed, unbroken in zip(loaded.get_weights(), model.get_weights(), strict=True):
        np.testing.assert_allclose(resumed, unbroken, atol=1e-6)


def test_a_plateau_scales_the_cosine():
    model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1, use_bias=False)])
    model.compile(cosine_adam(8, 1e-2, 0, warmup_steps=0), "mse")
    plateau = keras.callbacks.ReduceLROnPlateau("loss", factor=0.5, patience=1)
    model.fit(np.zeros((1, 1)), np.ones((1, 1)), epochs=4, callbacks=[plateau], verbose=0)
    assert float(model.optimizer.learning_rate) == pytest.approx(1e-2 / 2 * 0.5**3)  # half way down, and halved thrice


def test_an_added_head_trains_on_every_size_and_reaches_the_user(batches, tmp_path):
    detector = tiny()
    pooled = keras.layers.GlobalAveragePooling2D()(detector.get_layer("pyramid").output)
    age = keras.layers.Dense(1, kernel_initializer="zeros", name="age")(pooled)
    model = keras.Model(detector.input, [detector.output, age])
    model.compile("sgd", [MelYoloLoss(), "mae"], run_eagerly=True)
    for inputs, targets in batches:
        model.train_on_batch(inputs, (targets, np.full(len(inputs), 30.0)))
    assert not eyes_of(model, PORTRAIT)

    model.get_layer("age").set_weights([np.zeros((8, 1)), np.array([42.0])])
    export.save(model, tmp_path / "aged.tflite")
    assert "age" in Interpreter(str(tmp_path / "aged.tflite")).get_signature_list()["serving_default"]["outputs"]
    eyes = meleye.EyeDetector(tmp_path / "aged.tflite", threshold=0.0)(PORTRAIT)
    assert eyes[0].to_dict()["outputs"] == {"age": [42]}


@pytest.mark.parametrize("name", ["a.tflite", "int8.tflite", "a.onnx", "a.xml", "saved"])
def test_a_wrapped_model_exports_with_its_attributes_and_head_at_a_fixed_size(name, tmp_path):
    extra = {"a.onnx": "tf2onnx", "a.xml": "openvino"}.get(name)
    if extra and not find_spec(extra):
        pytest.skip(f"{extra} is not installed")
    image = keras.Input((None, None, 3))
    pixels = keras.layers.Rescaling(1 / 255)(image)
    brightness = keras.layers.Dense(2)(keras.layers.GlobalAveragePooling2D()(pixels))
    wrapped = keras.Model(image, {"eyes": tiny(attributes=COLOURS)(pixels), "brightness": brightness})
    calibrate = samples.PHOTOGRAPH.parent if "int8" in name else None
    agreement = export.save(wrapped, tmp_path / name, None if "." in name else "saved_model", calibrate, size=(96, 64))
    assert agreement.sizes == [(96, 64)]
    network = meleye.EyeDetector(tmp_path / name).network
    assert (network.description.outputs, network.description.size) == (("brightness",), (96, 64))
    assert [one.shape for one in network(np.ones((64, 96, 3), np.float32))] == [(4, 6, 70), (2, 3, 70), (2,)]


def test_a_wrapper_that_export_would_leave_out_is_refused(tmp_path):
    wrapped = keras.Sequential([keras.Input((None, None, 1)), keras.layers.Conv2D(3, 1), tiny()])
    with pytest.raises(InputError, match="changes its pictures before the detector"):
        export.save(wrapped, tmp_path / "a.tflite")


def test_an_attribute_is_learnt_from_the_labels_that_have_it_and_reported():
    pictures, model = datasets.synthetic_eyes(2), tiny(attributes=COLOURS)
    pictures[0].eyes[0].attributes = {"iris_colour": "green"}
    ((inputs, targets),) = datasets.eye_pipeline(pictures, training=False, attributes=COLOURS, frame_size=(96, 64))
    ((_, plain_targets),) = datasets.eye_pipeline(pictures, training=False, frame_size=(96, 64))
    loss = MelYoloLoss(class_weight=1)
    added = loss.terms(targets, model(inputs))["class"] - loss.terms(plain_targets, tiny()(inputs))["class"]
    np.testing.assert_allclose(added, [np.log(3), 0], atol=1e-5)  # an untrained head gives even odds
    with pytest.raises(InputError, match="the same `attributes`"):
        loss(plain_targets, model(inputs))

    model.compile(keras.optimizers.SGD(0.01), loss, run_eagerly=True)
    model.train_on_batch(inputs, targets)
    picture = pictures[0].pixels[None]
    (decoded,) = meleye.decode_predictions(model(picture), picture, 0.0, COLOURS)
    for eyes in (decoded, meleye.EyeDetector(model, 0.0, refine=False)(picture[0])):
        assert eyes[0].attributes == {"iris_colour": "green"}
        assert sum(eyes[0].attribute_probabilities["iris_colour"].values()) == pytest.approx(1)
