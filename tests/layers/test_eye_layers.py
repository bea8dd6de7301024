import keras
import numpy as np
import pytest
import tensorflow as tf
from scipy.signal import correlate2d
from scipy.special import expit

from meleye import InputError
from meleye.layers import (
    AnchorDecoder,
    ConvNorm,
    ConvSandglass,
    DSSandglass,
    GridDecoder,
    Mish,
    SideDecoder,
    Upsample,
    freeze_normalisation,
)


def noise(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def mish(x):
    return x * np.tanh(np.logaddexp(0, x))


def test_mish_and_its_gradient_follow_the_definition():
    x = np.concatenate([np.linspace(-12, 12, 241), [-1e4, -100, 100, 1e4]])
    tensor = tf.constant(x, tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(tensor)
        y = Mish()(tensor)
    np.testing.assert_allclose(y, mish(x), rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(tape.gradient(y, tensor), (mish(x + 1e-5) - mish(x - 1e-5)) / 2e-5, atol=1e-5)


@pytest.mark.parametrize(
    ("activation", "function"),
    [
        (None, lambda x: x),
        ("mish", mish),
        ("hard_swish", lambda x: x * np.clip(x + 3, 0, 6) / 6),
        ("leaky", lambda x: np.maximum(x, x / 10)),
    ],
)
@pytest.mark.parametrize("filters", [4, None])
def test_conv_norm_is_a_convolution_then_normalisation(filters, activation, function):
    x, layer = noise(1, 6, 7, 3), ConvNorm(filters, 3, activation=activation)
    layer.build(x.shape)
    count = filters or 3
    kernel, gamma, beta, mean = noise(*layer.kernel.shape), *noise(3, count, seed=1)
    variance = noise(count, seed=2) ** 2
    layer.set_weights([kernel, gamma, beta, mean, variance])

    def plane(source, target):
        return correlate2d(x[0, ..., source], kernel[..., source, target], "same")

    planes = [sum(plane(c, n) for c in range(3)) if filters else plane(n, 0) for n in range(count)]
    expected = function((np.stack(planes, -1) - mean) / np.sqrt(variance + 1e-3) * gamma + beta)
    np.testing.assert_allclose(layer(x)[0], expected, atol=1e-3)


def test_training_normalises_by_the_batch_and_moves_the_statistics():
    x, layer = 3 * noise(4, 8, 8, 2) + 5, ConvNorm(2)
    layer.build(x.shape)
    layer.kernel.assign(np.eye(2)[None, None])
    y = layer(x, training=True).numpy()
    np.testing.assert_allclose([y.mean((0, 1, 2)), y.std((0, 1, 2))], [[0, 0], [1, 1]], atol=1e-3)
    np.testing.assert_allclose(layer.mean, 0.02 * x.mean((0, 1, 2)), rtol=1e-4)


def test_frozen_normalisation_trains_as_it_infers():
    model, x = keras.Sequential([keras.Input((8, 8, 4)), DSSandglass(4, 2)]), noise(2, 8, 8, 4)
    before = model(x)
    freeze_normalisation(model)
    np.testing.assert_array_equal(model(x, training=True), before)
    np.testing.assert_array_equal(model(x), before)


@pytest.mark.parametrize(
    ("layer", "channels", "shape", "kernel_weights"),
    [
        (lambda: DSSandglass(32, 4), 32, (8, 12, 32), 9 * 32 + 2 * 32 * 8 + 9 * 32),
        (lambda: DSSandglass(32, 4, 2), 16, (4, 6, 32), 9 * 16 + 16 * 32 + 2 * 32 * 8 + 9 * 32),
        (lambda: ConvSandglass(16, 4, 2), 3, (4, 6, 16), 27 * 16 + 2 * 16 * 4 + 9 * 16),
    ],
)
def test_sandglasses_have_the_papers_layers_and_keep_their_skip(layer, channels, shape, kernel_weights):
    block, x = layer(), noise(1, 8, 12, channels)
    assert block(x).shape[1:] == block.compute_output_shape(x.shape)[1:] == shape
    assert sum(np.prod(weight.shape) for weight in block.weights if weight.name == "kernel") == kernel_weights
    block.waist[-1].gamma.assign(np.zeros(shape[-1]))
    skip = x if block.strides == 1 else keras.Sequential(block.entry)(x)
    np.testing.assert_allclose(block(x), skip, atol=1e-6)


def test_upsample_repeats_each_cell():
    x = noise(2, 3, 4, 5)
    np.testing.assert_array_equal(Upsample()(x), x.repeat(2, 1).repeat(2, 2))


@pytest.mark.parametrize(
    ("coding", "code"), [("denormalised", lambda x: 0.1 * x), ("sigmoid", lambda x: 2 * expit(x) - 1)]
)
def test_decoding_follows_the_papers_equations(coding, code):
    stride, anchor = 32, np.array([7.704, 3.303])  # in cells, as the paper works
    box, points = noise(1, 2, 3, 9), 4 * noise(1, 2, 3, 58)
    rows = GridDecoder(stride)(AnchorDecoder(anchor * stride, coding)([box, points])).numpy()[0]
    for row, (y, x) in zip(rows, np.ndindex(2, 3), strict=True):
        t, cell = box[0, y, x], np.array([x, y])
        places = anchor * code(points[0, y, x].reshape(29, 2)) + cell + 0.5
        np.testing.assert_allclose(row[:4] / stride, [*expit(t[:2]) + cell, *anchor * np.exp(t[2:4])], rtol=1e-5)
        np.testing.assert_allclose(row[4:9], t[4:])
        np.testing.assert_allclose(row[9:] / stride, places.ravel(), atol=1e-5)


def test_side_decoder_keeps_the_side_and_has_no_view_on_glasses():
    box = noise(1, 2, 2, 7)
    rows = GridDecoder(16)(SideDecoder((50, 20))(box)).numpy()[0]
    odds = np.exp(rows[:, 5:]) / np.exp(rows[:, 5:]).sum(1, keepdims=True)
    np.testing.assert_allclose(rows[:, 2:4], (50, 20) * np.exp(box.reshape(4, 7)[:, 2:4]), rtol=1e-5)
    np.testing.assert_allclose(odds[:, :2].sum(1), expit(box[..., 5] - box[..., 6]).ravel(), rtol=1e-5)
    np.testing.assert_allclose(odds[:, [1, 3]].sum(1), 0.45, atol=0.001)


def test_an_unknown_coding_is_refused():
    with pytest.raises(InputError, match=r"'tanh'.*'sigmoid'"):
        AnchorDecoder((1, 1), "tanh")
