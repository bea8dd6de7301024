"""Nearest-neighbour doubling that exports well."""

from typing import Any

import keras


@keras.saving.register_keras_serializable("meleye")
class Upsample(keras.layers.Layer):
    """(batch, h, w, c) to (batch, 2h, 2w, c).

    `UpSampling2D` writes the input's size into an exported graph and leaves LiteRT's fast kernels. This does neither,
    so one file serves every input size.
    """

    def call(self, x: Any) -> Any:
        if keras.backend.backend() != "tensorflow":
            return keras.ops.repeat(keras.ops.repeat(x, 2, axis=1), 2, axis=2)
        import tensorflow as tf

        return tf.nn.depth_to_space(tf.concat([x] * 4, axis=-1), 2)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        batch, height, width, channels = input_shape
        return batch, height and 2 * height, width and 2 * width, channels
