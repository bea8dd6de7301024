"""The finder: a cheap pass over a whole picture, which says where MEL-YOLO should look and which way is up."""

from pathlib import Path

import keras

from meleye.core import finder
from meleye.layers import ConvNorm, FinderGrid
from meleye.models import backbones
from meleye.models.inputs import Shape, accept_any_size, picture_input
from meleye.models.loading import with_weights
from meleye.models.mel_yolo import feature_pyramid, head_branch

_STAGES = ((32, (3,)), (64, (3, 3, 3)), (128, (3, 3)))
_BIAS = [-5.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]  # nearly every cell is background


def build_eye_finder(input_shape: Shape = (224, 288, 3), weights: str | Path | None = None) -> keras.Model:
    """From standardised pictures to (batch, cells, 14) proposals at stride 16 (see `core.finder.Predicted`)."""
    image = picture_input(input_shape)
    features, _ = feature_pyramid(backbones.bottlenecks(image, "relu", 16, _STAGES), "relu")
    features = ConvNorm(96, activation="relu")(ConvNorm(None, 3)(features))
    head = head_branch(features, _BIAS * len(finder.KINDS), "head")
    model = keras.Model(image, FinderGrid(finder.STRIDE, name="proposals")(head), name="eye_finder")
    return with_weights(accept_any_size(model), weights)
