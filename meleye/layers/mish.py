"""Mish, written for speed on a CPU."""

from collections.abc import Callable
from typing import Any

import keras

if keras.backend.backend() == "tensorflow":
    import tensorflow as tf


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


mish = tf.custom_gradient(_quick_mish) if keras.backend.backend() == "tensorflow" else keras.activations.mish


@keras.saving.register_keras_serializable("meleye")
class Mish(keras.layers.Layer):
    """The Mish activation."""

    def call(self, x: Any) -> Any:
        return mish(x)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return input_shape
