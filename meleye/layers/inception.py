"""FaceBoxes' Inception block."""

from typing import Any

import keras
from keras import ops

from meleye.layers.conv import ConvNorm


@keras.saving.register_keras_serializable("meleye")
class Inception(keras.layers.Layer):
    """Four branches of `filters / 4` channels: 1×1; average pool and 1×1; one 3×3 and two 3×3 behind a 1×1 `waist`."""

    def __init__(self, filters: int = 128, waist: int = 24, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters = filters
        self.waist = waist
        point, squeeze, spread = (filters // 4, 1), (waist, 1), (filters // 4, 3)
        self.branches = [
            [ConvNorm(*shape, activation="relu") for shape in branch]
            for branch in ([point], [point], [squeeze, spread], [squeeze, spread, spread])
        ]

    def build(self, input_shape: tuple) -> None:
        for branch in self.branches:
            shape = input_shape
            for layer in branch:
                layer.build(shape)
                shape = layer.compute_output_shape(shape)

    def call(self, x: Any, training: bool = False) -> Any:
        outputs = [x, ops.average_pool(x, 3, 1, "same"), x, x]
        for index, branch in enumerate(self.branches):
            for layer in branch:
                outputs[index] = layer(outputs[index], training=training)
        return ops.concatenate(outputs, axis=-1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return *input_shape[:-1], self.filters // 4 * 4

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"filters": self.filters, "waist": self.waist}
