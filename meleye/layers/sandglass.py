"""MEL-YOLO's two blocks: MobileNeXt's sandglass with the stride moved to the front, so the skip survives it."""

from typing import Any

import keras

from meleye.layers.conv import ConvNorm


@keras.saving.register_keras_serializable("meleye")
class DSSandglass(keras.layers.Layer):
    """Depthwise 3×3, 1×1 reduce, 1×1 expand, depthwise 3×3, and a skip.

    With `strides=2` the first layer is a depthwise-separable 3×3 to `filters` channels, and the skip starts after it.
    """

    def __init__(self, filters: int, reduction: int, strides: int = 1, activation: str = "mish", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters = filters
        self.reduction = reduction
        self.strides = strides
        self.activation = activation
        self.entry = self._entry()
        self.waist = [
            ConvNorm(filters // reduction),
            ConvNorm(filters, activation=activation),
            ConvNorm(None, 3, initial_gain=0.3),  # a block that starts close to its skip trains faster
        ]

    def _entry(self) -> list[ConvNorm]:
        depthwise = ConvNorm(None, 3, self.strides, self.activation)
        return [depthwise] if self.strides == 1 else [depthwise, ConvNorm(self.filters, activation=self.activation)]

    def build(self, input_shape: tuple) -> None:
        for layer in [*self.entry, *self.waist]:
            layer.build(input_shape)
            input_shape = layer.compute_output_shape(input_shape)

    def call(self, x: Any, training: bool = False) -> Any:
        branch = x
        for layer in self.entry:
            branch = layer(branch, training=training)
        skip = x if self.strides == 1 else branch
        for layer in self.waist:
            branch = layer(branch, training=training)
        return skip + branch

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return *self.entry[0].compute_output_shape(input_shape)[:-1], self.filters

    def get_config(self) -> dict[str, Any]:
        names = ("filters", "reduction", "strides", "activation")
        return super().get_config() | {name: getattr(self, name) for name in names}


@keras.saving.register_keras_serializable("meleye")
class ConvSandglass(DSSandglass):
    """The sandglass whose first layer is an ordinary 3×3 convolution, for the picture's few channels."""

    def _entry(self) -> list[ConvNorm]:
        return [ConvNorm(self.filters, 3, self.strides, self.activation)]
