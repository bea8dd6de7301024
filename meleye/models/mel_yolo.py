"""MEL-YOLO (Wu, Shen and Liu): boxes, side, glasses and 29 landmarks in one pass."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import keras

from meleye import weights as shipped
from meleye.core import grid, landmarks
from meleye.layers import AnchorDecoder, ConvNorm, ConvSandglass, DSSandglass, GridDecoder, Upsample
from meleye.models.inputs import Shape, accept_any_size, picture_input

# The paper's table: first block, blocks, reduction, channels. Each stage halves the grid.
STAGES = (
    (ConvSandglass, 1, 4, 16),
    (DSSandglass, 2, 6, 32),
    (DSSandglass, 4, 4, 64),
    (DSSandglass, 4, 4, 128),
    (DSSandglass, 2, 4, 256),
)
_BOX_BIAS = [0.0, 0.0, 0.0, 0.0, -4.0, 0.0, 0.0, 0.0, 0.0]  # nearly every cell is background


def build_mel_yolo(
    input_shape: Shape = (288, 384, 3),
    weights: str | Path | None = None,
    anchors: Sequence[tuple[float, float]] = grid.ANCHORS,
    activation: str = "mish",
) -> keras.Model:
    """The paper's network, from standardised pictures to (batch, cells, 67) predictions (see `core.grid.Predicted`).

    Args:
        input_shape: height, width and channels. The sides are multiples of 32, or `None`. They set the
            shapes that `summary` shows; the model runs and trains on any such size.
        weights: `None` for random weights, `"pretrained"` for the shipped ones, or a weights file.
        anchors: width and height in pixels, at stride 16 and at stride 32.
        activation: the paper's `"mish"`, or `"hard_swish"` for `mel_yolo_fast`. Either loads the other's weights.
    """
    x = image = picture_input(input_shape)
    stages = []
    for stage, (first_block, count, reduction, filters) in enumerate(STAGES, 1):
        x = first_block(filters, reduction, 2, activation, name=f"stage{stage}_block1")(x)
        for block in range(2, count + 1):
            x = DSSandglass(filters, reduction, 1, activation, name=f"stage{stage}_block{block}")(x)
        stages.append(x)

    fine, coarse = stages[-2:]
    top_down = Upsample(name="upsample")(ConvNorm(fine.shape[-1], activation=activation, name="neck")(coarse))
    fine = keras.layers.Add(name="pyramid")([fine, top_down])
    heads = [_head(*level) for level in zip((fine, coarse), grid.STRIDES, anchors, strict=True)]
    name = "mel_yolo" if activation == "mish" else "mel_yolo_fast"
    model = keras.Model(image, keras.layers.Concatenate(axis=1, name="eyes")(heads), name=name)
    if weights is not None:
        model.load_weights(shipped.FOLDER / f"{name}.weights.h5" if weights == "pretrained" else weights)
    return accept_any_size(model)


def _head(features: Any, stride: int, anchor: tuple[float, float]) -> Any:
    bias = keras.initializers.Constant(_BOX_BIAS)
    box = keras.layers.Conv2D(len(_BOX_BIAS), 1, kernel_initializer="zeros", bias_initializer=bias, name=f"box{stride}")
    points = keras.layers.Conv2D(2 * landmarks.COUNT, 1, kernel_initializer="zeros", name=f"landmarks{stride}")
    scaled = AnchorDecoder(anchor, name=f"anchor{stride}")([box(features), points(features)])
    return GridDecoder(stride, name=f"grid{stride}")(scaled)
