"""meleye's own face network: MEL-YOLO's sandglass blocks and pyramid, at strides fine enough for small faces."""

from pathlib import Path

import keras

from meleye.core.anchors import cell_anchors
from meleye.layers import ConvNorm, DSSandglass, Upsample
from meleye.models.face_head import Level, face_head
from meleye.models.inputs import Shape, accept_any_size, picture_input
from meleye.models.loading import with_weights

# Stride, channels, sandglass blocks. Stages open with an ordinary convolution: on a CPU, that trains several times
# faster for its arithmetic than a depthwise one.
_STAGES = ((16, 64, 3), (32, 128, 3))
_HEAD_WIDTHS = {8: 24, 16: 48, 32: 64}
_ANCHOR_STRIDES = 3  # an anchor's side


def build_face_sandglass(input_shape: Shape = (None, None, 3), weights: str | Path | None = None) -> keras.Model:
    """The network behind `FaceDetector`, from standardised pictures to a row a cell (see `core.anchors.Predicted`).

    Args:
        input_shape: height, width and channels. The sides are multiples of 32, or `None` for any such size.
        weights: `None` for random weights, `"pretrained"` for the shipped ones, or a weights file.
    """
    image = picture_input(input_shape)
    x = ConvNorm(16, 5, 4, "relu", name="stem")(image)
    x = ConvNorm(32, 3, 2, "relu", name="stage8_entry")(x)
    stages = {8: (x := ConvNorm(32, 3, 1, "relu", name="stage8_conv")(x))}
    for stride, filters, count in _STAGES:
        x = ConvNorm(filters, 3, 2, "relu", name=f"stage{stride}_entry")(x)
        for block in range(1, count + 1):
            x = DSSandglass(filters, 2, activation="relu", name=f"stage{stride}_block{block}")(x)
        stages[stride] = x

    levels: list[Level] = []
    for stride, x in reversed(stages.items()):
        filters = x.shape[-1]
        if levels:
            context = ConvNorm(filters, name=f"neck{stride}")(levels[0].features)
            x = keras.layers.Add(name=f"pyramid{stride}")([x, Upsample(name=f"upsample{stride}")(context)])
        x = ConvNorm(_HEAD_WIDTHS[stride], 3, activation="relu", name=f"head{stride}")(x)
        levels.insert(0, Level(x, stride, cell_anchors([_ANCHOR_STRIDES * stride], stride, densify=False)))
    return accept_any_size(with_weights(keras.Model(image, face_head(levels, 1), name="face_sandglass"), weights))
