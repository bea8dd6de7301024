"""YOLOv3 (Redmon and Farhadi 2018) for one class: the baselines of the face paper."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import keras

from meleye.core.anchors import cell_anchors
from meleye.layers import ConvNorm, Upsample
from meleye.models.face_head import Level, face_head
from meleye.models.inputs import Shape, accept_any_size, picture_input
from meleye.models.loading import with_weights

# By stride: the neck's channels, and square anchors of about the areas of YOLOv3's nine.
_LEVELS = {32: (512, (102, 176, 349)), 16: (256, (43, 53, 84)), 8: (128, (11, 22, 28))}


def build_yolov3(
    name: str,
    backbone: Callable[[Any, str], list[Any]],
    input_shape: Shape = (None, None, 3),
    weights: str | Path | None = None,
) -> keras.Model:
    """YOLOv3's neck on one of `backbones`, ending in the face models' head, so that it shares their loss and files."""
    image = picture_input(input_shape)
    levels: list[Level] = []
    coarser = None
    for x, (stride, (filters, sides)) in zip(backbone(image, "leaky")[::-1], _LEVELS.items(), strict=False):
        if coarser is not None:
            x = keras.layers.Concatenate()([Upsample()(ConvNorm(filters, activation="leaky")(coarser)), x])
        for _ in range(3):
            coarser = ConvNorm(filters, activation="leaky")(x)
            x = ConvNorm(2 * filters, 3, activation="leaky")(coarser)
        levels.insert(0, Level(x, stride, cell_anchors(sides, stride, densify=False)))
    return with_weights(accept_any_size(keras.Model(image, face_head(levels, 1), name=name)), weights)
