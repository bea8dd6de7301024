"""Nearest-neighbour doubling that exports well."""

from typing import Any

import keras
import tensorflow as tf


@keras.saving.register_keras_serializable("meleye")
class Upsample(keras.layers.Layer):
    """(batch, h, w, c) to (batch, 2h, 2w, c).

    `UpSampling2D` writes the input's size into an exported graph and leaves LiteRT's fast kernels. This does neither,
    so one file serves every input size.
    """

    def call(self, x: Any) -> Any:
        return tf.nn.depth_to_space(tf.concat([x] * 4, axis=-1), 2)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        batch, height, width, channels = input_shape
        return batch, height and 2 * height, width and 2 * width, channels
