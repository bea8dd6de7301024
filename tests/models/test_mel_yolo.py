import os
import subprocess
import sys

import keras
import numpy as np
import pytest

import meleye
from meleye import InputError, models


@pytest.fixture(scope="module")
def pretrained():
    return meleye.build_mel_yolo(weights="pretrained")


def pictures(height, width, channels=3):
    return np.random.default_rng(0).normal(size=(1, height, width, channels)).astype(np.float32)


def test_the_stages_are_the_papers_table(pretrained):
    last_blocks = {layer.name.split("_")[0]: layer for layer in pretrained.layers if layer.name.startswith("stage")}
    assert [(layer.name[-1], *layer.output.shape[1:]) for layer in last_blocks.values()] == [
        ("1", 144, 192, 16),
        ("2", 72, 96, 32),
        ("4", 36, 48, 64),
        ("4", 18, 24, 128),
        ("2", 9, 12, 256),
    ]
    assert (pretrained.input_shape, pretrained.output_shape) == ((None, None, None, 3), (None, 24 * 18 + 12 * 9, 67))


def test_flops_are_twice_the_multiply_adds(pretrained):
    total, channels, cells = 0, 3, 384 * 288
    for blocks, reduction, filters in [(1, 4, 16), (2, 6, 32), (4, 4, 64), (4, 4, 128), (2, 4, 256)]:
        cells //= 4
        entry = 27 * filters if channels == 3 else 9 * channels + channels * filters
        waist = 2 * filters * (filters // reduction) + 9 * filters
        total, channels = total + cells * (entry + blocks * waist + (blocks - 1) * 9 * filters), filters
    total += cells * 256 * (128 + 67) + 4 * cells * 128 * 67
    assert models.count_flops(pretrained, (384, 288)) == 2 * total


@pytest.mark.parametrize("shape", [(288, 384, 1), (416, 416, 3), (None, None, 3)])
def test_other_inputs_and_the_zoomed_size(shape):
    model = meleye.build_mel_yolo(shape, landmark_coding="sigmoid")
    assert model.output_shape == (None, shape[0] and shape[0] * shape[1] * 5 // 32**2, 67)
    assert model(pictures(96, 128, shape[2])).shape == (1, 60, 67)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"input_shape": (300, 400, 3)}, "multiples of 32"),
        ({"input_shape": (288, 384)}, "height, width, channels"),
        ({"anchors": [(50, 20)]}, "two .* pairs"),
        ({"activation": "relu"}, "'mish' or 'hard_swish'"),
        ({"weights": "missing.weights.h5"}, "missing.weights.h5 does not exist"),
        ({"weights": "pretrained", "input_shape": (288, 384, 2)}, "RGB or grey pictures, not 2"),
        ({"weights": "pretrained", "landmark_coding": "sigmoid"}, "de-normalised"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(InputError, match=message):
        meleye.build_mel_yolo(**options)


def test_a_model_without_shipped_weights_says_so():
    with pytest.raises(InputError, match="el_yolo has no shipped weights"):
        models.build("el_yolo", weights="pretrained")


def test_the_fast_model_takes_the_mish_weights(pretrained, tmp_path):
    pretrained.save_weights(tmp_path / "mish.weights.h5")
    fast = models.build("mel_yolo_fast", weights=tmp_path / "mish.weights.h5")
    assert all(map(np.array_equal, fast.get_weights(), pretrained.get_weights()))


def test_a_saved_model_opens_in_a_new_process(pretrained, tmp_path):
    loss = meleye.losses.MelYoloLoss()
    pretrained.compile(meleye.training.cosine_adam(10), loss, metrics=loss.metrics())
    pretrained.save(tmp_path / "mine.keras")
    np.save(tmp_path / "in.npy", pictures(96, 128))
    code = "import meleye, numpy as np; np.save('out.npy', meleye.load_model('mine.keras')(np.load('in.npy')))"
    subprocess.run([sys.executable, "-c", code], cwd=tmp_path, check=True, capture_output=True)
    np.testing.assert_allclose(np.load(tmp_path / "out.npy"), pretrained(pictures(96, 128)), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("gone.keras", None, "does not exist"),
        ("empty.keras", b"", "damaged"),
        ("text.keras", b"not a zip", "damaged"),
        ("eyes.tflite", b"x", "not a .keras file"),
        ("old.h5", b"x", "not a .keras file"),
        ("mine.weights.h5", b"x", "only weights"),
    ],
)
def test_the_wrong_kind_of_file_is_named(tmp_path, name, content, message):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        meleye.load_model(tmp_path / name)


def test_another_keras_model_is_no_detector(tmp_path):
    keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)]).save(tmp_path / "dense.keras")
    with pytest.raises(InputError, match=r"dense.keras is a Keras model, but no meleye detector"):
        meleye.load_model(tmp_path / "dense.keras")


def test_code_in_a_model_is_not_run(tmp_path):
    layer = keras.layers.Lambda(lambda x: [__import__("os").environ.update(LAMBDA_RAN="1"), x][1])
    keras.Sequential([keras.Input((4,)), layer]).save(tmp_path / "lambda.keras")
    assert os.environ.pop("LAMBDA_RAN")
    with pytest.raises(InputError, match=r"lambda.keras cannot be opened"):
        meleye.load_model(tmp_path / "lambda.keras")
    assert "LAMBDA_RAN" not in os.environ
