"""Feature extractors. Each takes (batch, h, w, channels) and returns its stages, each at twice the last stride."""

from collections.abc import Sequence
from typing import Any

import keras

from meleye.layers import ConvNorm, ConvSandglass, DSSandglass

# MEL-YOLO's table: first block, blocks, reduction, channels.
_SANDGLASS = (
    (ConvSandglass, 1, 4, 16),
    (DSSandglass, 2, 6, 32),
    (DSSandglass, 4, 4, 64),
    (DSSandglass, 4, 4, 128),
    (DSSandglass, 2, 4, 256),
)
# The reduction and channels of each block after the stem. The last one of the classifier, to 1,280, is left out.
_MOBILENEXT = (
    [(2, 96), (6, 144)],
    [(6, 192)] * 3,
    [(6, 288)] * 3 + [(6, 384)] * 4,
    [(6, 576)] * 4 + [(6, 960)] * 3,
)
# Each block's expanded and output channels, and whether it has squeeze-and-excitation.
_MOBILENET_V3 = (
    [(32, 16, False), (32, 16, False)],
    [(64, 24, False), (72, 24, False)],
    [(96, 40, True), (120, 40, True)],
    [(160, 64, True), (160, 64, True)],
)
_MOBILENET = ((128, 2), (256, 2), (512, 6), (1024, 2))  # channels, separable convolutions
_RESNET152 = ((64, 3), (128, 8), (256, 36), (512, 3))  # the channels of a block's waist, blocks
_DARKNET19 = ((32, 1), (64, 1), (128, 3), (256, 3), (512, 5), (1024, 5))  # channels, convolutions
_RESIDUAL_GAIN = 0.3  # as in the sandglass blocks, so that no backbone starts with an advantage


def sandglass(x: Any, activation: str) -> list[Any]:
    """MEL-YOLO's own."""
    stages = []
    for stage, (first_block, count, reduction, filters) in enumerate(_SANDGLASS, 1):
        x = first_block(filters, reduction, 2, activation, name=f"stage{stage}_block1")(x)
        for block in range(2, count + 1):
            x = DSSandglass(filters, reduction, 1, activation, name=f"stage{stage}_block{block}")(x)
        stages.append(x)
    return stages


def bottlenecks(x: Any, activation: str, stem: int, stages: Sequence[tuple[int, Sequence[int]]]) -> list[Any]:
    """The quickest on a CPU: a stem of stride 4, then depthwise, expanding and reducing convolutions with a skip.

    Args:
        stages: from stride 8 on, each one's channels and the kernel sizes of its blocks.
    """
    levels = [x := ConvNorm(stem, 5, 4, activation)(x)]
    for number, (filters, kernels) in enumerate(stages):
        # A full 3×3 convolution is cheap only while there are few channels.
        x = (
            ConvNorm(filters, 1, 1, activation)(ConvNorm(None, 3, 2)(x))
            if number
            else ConvNorm(filters, 3, 2, activation)(x)
        )
        for kernel in kernels:
            branch = ConvNorm(2 * filters, activation=activation)(ConvNorm(None, kernel)(x))
            x = keras.layers.Add()([x, ConvNorm(filters, initial_gain=_RESIDUAL_GAIN)(branch)])
        levels.append(x)
    return levels


def darknet(x: Any, activation: str, width: int = 32, blocks: Sequence[int] = (1, 2, 8, 8, 4)) -> list[Any]:
    """DarkNet-53 (Redmon and Farhadi 2018), whose first convolution has `width` channels."""
    x = ConvNorm(width, 3, activation=activation)(x)
    stages = []
    for count in blocks:
        filters = 2 * x.shape[-1]
        x = ConvNorm(filters, 3, 2, activation)(x)
        for _ in range(count):
            branch = ConvNorm(filters // 2, activation=activation)(x)
            x = keras.layers.Add()([x, ConvNorm(filters, 3, 1, activation, _RESIDUAL_GAIN)(branch)])
        stages.append(x)
    return stages


def darknet19(x: Any, activation: str) -> list[Any]:
    """DarkNet-19 (Redmon and Farhadi 2017): pooling between the stages, and no skips."""
    stages: list[Any] = []
    for filters, count in _DARKNET19:
        x = keras.layers.MaxPool2D(2)(x) if stages else x
        for number in range(count):
            x = ConvNorm(filters // 2, 1, 1, activation)(x) if number % 2 else ConvNorm(filters, 3, 1, activation)(x)
        stages.append(x)
    return stages[1:]


def resnet152(x: Any, activation: str) -> list[Any]:
    """ResNet-152 (He et al. 2016), the one network of that depth that comes with DarkNet."""
    stages = [x := ConvNorm(_RESNET152[0][0], 7, 2, activation)(x)]
    x = keras.layers.MaxPool2D(3, 2, "same")(x)
    for stage, (waist, count) in enumerate(_RESNET152):
        for number in range(count):
            strides = 2 if stage and not number else 1
            branch = ConvNorm(waist, 3, strides, activation)(ConvNorm(waist, activation=activation)(x))
            skip = x if number else ConvNorm(4 * waist, 1, strides)(x)
            x = keras.layers.Add()([skip, ConvNorm(4 * waist, initial_gain=_RESIDUAL_GAIN)(branch)])
            x = keras.layers.ReLU(negative_slope=0.1 * (activation == "leaky"))(x)
        stages.append(x)
    return stages


def mobilenext(x: Any, activation: str) -> list[Any]:
    """MobileNeXt (Zhou et al. 2020). Its sandglass strides in its last layer, and then has no skip."""
    stages = [x := ConvNorm(32, 3, 2, activation)(x)]
    for blocks in _MOBILENEXT:
        for number, (reduction, filters) in enumerate(blocks):
            branch = ConvNorm(None, 3, activation=activation)(x)
            branch = ConvNorm(filters, activation=activation)(ConvNorm(x.shape[-1] // reduction)(branch))
            if number and filters == x.shape[-1]:
                x = keras.layers.Add()([x, ConvNorm(None, 3, initial_gain=_RESIDUAL_GAIN)(branch)])
            else:
                x = ConvNorm(None, 3, 1 if number else 2)(branch)
        stages.append(x)
    return stages


def mobilenet(x: Any, activation: str) -> list[Any]:
    """The first MobileNet (Howard et al. 2017), at width 1.0."""
    x = ConvNorm(None, 3, 1, activation)(ConvNorm(32, 3, 2, activation)(x))
    stages = [x := ConvNorm(64, activation=activation)(x)]
    for filters, count in _MOBILENET:
        for number in range(count):
            x = ConvNorm(filters, activation=activation)(ConvNorm(None, 3, 1 if number else 2, activation)(x))
        stages.append(x)
    return stages


def mobilenet_v3(x: Any, activation: str) -> list[Any]:
    """MobileNetV3's blocks (Howard et al. 2019), as wide as EL-YOLO's size allows. The early ones use ReLU."""
    stages = [x := ConvNorm(16, 3, 2, activation)(x)]
    for blocks in _MOBILENET_V3:
        for number, (expanded, filters, excite) in enumerate(blocks):
            nonlinear = activation if excite else "relu"
            branch = ConvNorm(expanded, activation=nonlinear)(x)
            branch = ConvNorm(None, 5 if excite else 3, 1 if number else 2, nonlinear)(branch)
            branch = _excite(branch) if excite else branch
            branch = ConvNorm(filters, initial_gain=_RESIDUAL_GAIN if number else 1.0)(branch)
            x = keras.layers.Add()([x, branch]) if number else branch
        stages.append(x)
    return stages


def _excite(x: Any) -> Any:
    gate = keras.layers.GlobalAveragePooling2D(keepdims=True)(x)
    gate = keras.layers.Conv2D(x.shape[-1] // 4, 1, activation="relu")(gate)
    return keras.layers.Multiply()([x, keras.layers.Conv2D(x.shape[-1], 1, activation="hard_sigmoid")(gate)])
