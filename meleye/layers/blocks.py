"""The blocks of the backbones and pyramids: sandglass, Inception, CReLU and upsampling."""

from typing import Any

import keras
from keras import ops

from meleye.layers.conv import ConvNorm


class _Block(keras.layers.Layer):
    """A layer made of `ConvNorm`s. Keras saves no settings of inner layers, so they take the block's."""

    def __init__(self, frozen_statistics: bool = False, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._starts_frozen = frozen_statistics

    def _conv(self, *args: Any, **kwargs: Any) -> ConvNorm:
        shared = {"dtype": self.dtype_policy, "trainable": self.trainable, "frozen_statistics": self._starts_frozen}
        return ConvNorm(*args, **kwargs | shared)

    def get_config(self) -> dict[str, Any]:
        frozen = all(layer.frozen_statistics for layer in self._flatten_layers(include_self=False))
        return super().get_config() | {"frozen_statistics": frozen}


@keras.saving.register_keras_serializable("meleye")
class DSSandglass(_Block):
    """Depthwise 3×3, 1×1 reduce, 1×1 expand, depthwise 3×3, and a skip.

    This is MobileNeXt's sandglass with the stride moved to the front, so that the skip survives it.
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
            self._conv(filters // reduction),
            self._conv(filters, activation=activation),
            self._conv(None, 3, initial_gain=0.3),  # a block that starts close to its skip trains faster
        ]

    def _entry(self) -> list[ConvNorm]:
        depthwise = self._conv(None, 3, self.strides, self.activation)
        return [depthwise] if self.strides == 1 else [depthwise, self._conv(self.filters, activation=self.activation)]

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
        return [self._conv(self.filters, 3, self.strides, self.activation)]


@keras.saving.register_keras_serializable("meleye")
class Inception(_Block):
    """Four branches of `filters / 4` channels: 1×1; average pool and 1×1; one 3×3 and two 3×3 behind a 1×1 `waist`."""

    def __init__(self, filters: int = 128, waist: int = 24, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.filters = filters
        self.waist = waist
        point, squeeze, spread = (filters // 4, 1), (waist, 1), (filters // 4, 3)
        self.branches = [
            [self._conv(*shape, activation="relu") for shape in branch]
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


@keras.saving.register_keras_serializable("meleye")
class CReLU(keras.layers.Layer):
    """ReLU of x and of -x, side by side. Early filters come in opposite pairs, so half of them need not be computed."""

    def call(self, x: Any) -> Any:
        return ops.relu(ops.concatenate([x, -x], axis=-1))

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return *input_shape[:-1], 2 * input_shape[-1]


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
