"""Convolution with batch normalisation and an activation: the unit that the networks are made of."""

from collections.abc import Callable
from functools import partial
from typing import Any

import keras
from keras import ops

_TENSORFLOW = keras.backend.backend() == "tensorflow"
if _TENSORFLOW:
    import tensorflow as tf

_MOMENTUM = 0.98
_EPSILON = 1e-3


def _quick_mish(x: Any) -> tuple[Any, Callable[[Any], Any]]:
    """x · tanh(softplus(x)), as x · (1 - s²) / (1 + s²) with s = sigmoid(-x).

    That takes one transcendental function where the definition takes three, and cannot overflow.
    """
    s = tf.sigmoid(-x)
    ratio = 2 / (1 + tf.square(s))
    gate = ratio - 1

    def gradient(upstream: Any) -> Any:
        # The gate's slope is ratio² · s · s(1 - s), and SigmoidGrad multiplies by s(1 - s) in one pass.
        return upstream * (gate + tf.raw_ops.SigmoidGrad(y=s, dy=x * s * tf.square(ratio)))

    return x * gate, gradient


mish = tf.custom_gradient(_quick_mish) if _TENSORFLOW else keras.activations.mish
_ACTIVATIONS = {"mish": mish, "leaky": partial(ops.leaky_relu, negative_slope=0.1)}  # beside Keras's own


class Float32Layer(keras.layers.Layer):
    """A layer that stays in float32 under mixed precision. Half floats would round pixels' places to whole ones."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs | {"dtype": "float32"})


@keras.saving.register_keras_serializable("meleye")
class Mish(keras.layers.Layer):
    """The Mish activation."""

    def call(self, x: Any) -> Any:
        return mish(x)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape


@keras.saving.register_keras_serializable("meleye")
class ConvNorm(keras.layers.Layer):
    """A padded convolution, batch normalisation and an optional activation. `filters=None` makes it depthwise.

    On TensorFlow, training uses its fused normalisation, which Keras's own layer does not. In inference, and
    when `frozen_statistics` is set, the normalisation is folded into the kernel and costs nothing.
    """

    def __init__(
        self,
        filters: int | None,
        kernel_size: int = 1,
        strides: int = 1,
        activation: str | None = None,
        initial_gain: float = 1.0,
        frozen_statistics: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filters = filters
        self.kernel_size = kernel_size
        self.strides = strides
        self.activation = activation
        self.initial_gain = initial_gain
        self.frozen_statistics = frozen_statistics

    def build(self, input_shape: tuple) -> None:
        shape = (self.kernel_size, self.kernel_size, input_shape[-1], self.filters or 1)
        channels = (self.filters or input_shape[-1],)
        add_weight = partial(self.add_weight, autocast=False)  # statistics need float32 under mixed precision too
        self.kernel = add_weight(shape, "glorot_uniform", name="kernel")
        self.gamma = add_weight(channels, keras.initializers.Constant(self.initial_gain), name="gamma")
        self.beta = add_weight(channels, "zeros", name="beta")
        self.mean = add_weight(channels, "zeros", trainable=False, aggregation="mean", name="mean")
        self.variance = add_weight(channels, "ones", trainable=False, aggregation="mean", name="variance")

    def call(self, x: Any, training: bool = False) -> Any:
        if training and self.trainable and not self.frozen_statistics:
            x, mean, variance = self._normalise(self._convolve(x, self.kernel))
            self.mean.assign(_MOMENTUM * self.mean + (1 - _MOMENTUM) * mean)
            self.variance.assign(_MOMENTUM * self.variance + (1 - _MOMENTUM) * variance)
        else:
            gain = self.gamma * ops.rsqrt(self.variance + _EPSILON)
            kernel = self.kernel * (gain if self.filters else gain[:, None])
            x, shift = self._convolve(x, kernel), ops.cast(self.beta - self.mean * gain, x.dtype)
            # With oneDNN, TensorFlow's graph optimiser fails on a depthwise convolution, BiasAdd and a skip's Add.
            x = tf.nn.bias_add(x, shift) if _TENSORFLOW and (self.filters or self.activation) else x + shift
        return keras.activations.get(_ACTIVATIONS.get(self.activation or "", self.activation))(x)

    def _convolve(self, x: Any, kernel: Any) -> Any:
        return (ops.conv if self.filters else ops.depthwise_conv)(x, ops.cast(kernel, x.dtype), self.strides, "same")

    def _normalise(self, x: Any) -> tuple[Any, Any, Any]:
        """`x` normalised by the batch's own statistics, and those: (channels,) means and variances."""
        if _TENSORFLOW:
            return tf.compat.v1.nn.fused_batch_norm(x, self.gamma.value, self.beta.value, epsilon=_EPSILON)
        x = ops.cast(x, self.variable_dtype)
        mean, variance = ops.moments(x, axes=[0, 1, 2])
        x = ops.batch_normalization(x, mean, variance, -1, self.beta, self.gamma, _EPSILON)
        return ops.cast(x, self.compute_dtype), ops.stop_gradient(mean), ops.stop_gradient(variance)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        batch, *sides, channels = input_shape
        return batch, *(side and -(-side // self.strides) for side in sides), self.filters or channels

    def get_config(self) -> dict[str, Any]:
        names = ("filters", "kernel_size", "strides", "activation", "initial_gain", "frozen_statistics")
        return super().get_config() | {name: getattr(self, name) for name in names}


def freeze_normalisation(model: keras.Model) -> None:
    """Make `model` train with its stored statistics, as it infers. Call it before `compile`.

    Steps get a fifth faster, and a few pictures cannot drag the statistics away from what the weights expect.
    """
    for layer in model._flatten_layers():
        if isinstance(layer, ConvNorm):
            layer.frozen_statistics = True


class FreezeStatistics(keras.callbacks.Callback):
    """After `epochs`, trains with the stored normalisation statistics. For an eye model's last epochs from scratch.

    Crops and frames have different statistics, and a detector uses one set for both. This fits the weights to it.
    """

    def __init__(self, epochs: int) -> None:
        super().__init__()
        self.epochs = epochs
        self._frozen = False

    def on_train_begin(self, logs: Any = None) -> None:
        self._frozen = False

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        if epoch >= self.epochs and not self._frozen:
            freeze_normalisation(self.model)
            self.model.make_train_function(force=True)
            self._frozen = True
