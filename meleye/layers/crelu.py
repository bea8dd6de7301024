"""Concatenated ReLU."""

from typing import Any

import keras
from keras import ops


@keras.saving.register_keras_serializable("meleye")
class CReLU(keras.layers.Layer):
    """ReLU of x and of -x, side by side. Early filters come in opposite pairs, so half of them need not be computed."""

    def call(self, x: Any) -> Any:
        return ops.relu(ops.concatenate([x, -x], axis=-1))

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return *input_shape[:-1], 2 * input_shape[-1]
