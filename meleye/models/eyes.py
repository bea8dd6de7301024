"""The eye networks: MEL-YOLO (Wu, Shen and Liu), its rivals in that paper, and the finder that says where to look."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import keras
import numpy as np

from meleye.core import finder, grid, landmarks
from meleye.core.attributes import Attributes, checked
from meleye.core.errors import InputError
from meleye.layers import AnchorDecoder, AttributeHead, ConvNorm, FinderGrid, GridDecoder, SideDecoder, Upsample
from meleye.models import backbones
from meleye.models.loading import Shape, copy_weights, picture_input, with_weights
from meleye.weights import SETS

_PAPER_SHAPE = (288, 384, 3)
_NAMES = {"mish": "mel_yolo", "hard_swish": "mel_yolo_fast"}
_BOX_BIAS = [0.0, 0.0, 0.0, 0.0, -4.0]  # nearly every cell is background
_FINDER_STAGES = ((32, (3,)), (64, (3, 5, 5, 5)))  # the wide kernels let a cell see all of a large eye
_FINDER_BIAS = [-5.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]  # nearly every cell is background


def build_mel_yolo(
    input_shape: Shape = _PAPER_SHAPE,
    weights: str | Path | None = None,
    anchors: Sequence[tuple[float, float]] = grid.ANCHORS,
    activation: str = "mish",
    landmark_coding: str = "denormalised",
    attributes: Attributes | None = None,
) -> keras.Model:
    """The paper's network, from pictures to (batch, cells, 67) predictions (see `core.grid.Predicted`).

    It takes pixels of any range from 0 up, or standardised ones. `meleye.decode_predictions` reads its output.

    Args:
        input_shape: height, width and channels. The sides are multiples of 32, or `None`. They set the shapes that
            `summary` shows; the model runs on any size. Shipped weights serve 3 channels or 1.
        weights: `None` for random weights, `"pretrained"` for the research ones, `"open"` for those that are free for
            any use, or a weights file.
        anchors: width and height in pixels, at stride 16 and at stride 32. Shipped weights are refitted to them.
        activation: the paper's `"mish"`, or `"hard_swish"` for `mel_yolo_fast`. Either loads the other's weights.
        landmark_coding: the paper's `"denormalised"`, or `"sigmoid"`, which it compares that with.
        attributes: a further head for each, such as `{"iris_colour": ["blue", "green", "brown"]}`.
    """
    if activation not in _NAMES:
        raise InputError(f"activation is {activation!r}. Give 'mish' or 'hard_swish'.")
    if weights in SETS and landmark_coding != "denormalised":
        raise InputError("The shipped weights use de-normalised landmarks. Leave out `weights` or `landmark_coding`.")
    options = input_shape, weights, anchors, landmark_coding
    return build_on_backbone(_NAMES[activation], backbones.sandglass, activation, *options, attributes=attributes)


def build_on_backbone(
    name: str,
    backbone: Callable[[Any, str], list[Any]],
    activation: str,
    input_shape: Shape = _PAPER_SHAPE,
    weights: str | Path | None = None,
    anchors: Sequence[tuple[float, float]] = grid.ANCHORS,
    landmark_coding: str | None = "denormalised",
    extended: bool = False,
    attributes: Attributes | None = None,
) -> keras.Model:
    """MEL-YOLO's pyramid and heads on one of `backbones`. With no `landmark_coding`, EL-YOLO's: box and side only.

    `extended` adds three columns to the paper's: open or shut, and the eye's roll at any angle.
    """
    if len(anchors) != len(grid.STRIDES) or any(len(anchor) != 2 or min(anchor) <= 0 for anchor in anchors):
        raise InputError(f"anchors is {anchors}. Give two (width, height) pairs in pixels, the smaller first.")
    attributes = checked(attributes)
    if attributes and landmark_coding is None:
        raise InputError(f"{name} gives only a box and a side. Give `attributes` to a MEL-YOLO.")
    image, pixels = picture_input(input_shape)
    features = _feature_pyramid(backbone(pixels, activation), activation)
    further = _attribute_branches(pixels, features, attributes)
    levels = zip(features, grid.STRIDES, anchors, further, strict=True)
    heads = [_head(*level, landmark_coding, extended, attributes) for level in levels]
    model = keras.Model(image, keras.layers.Concatenate(axis=1, dtype="float32", name="eyes")(heads), name=name)
    if weights not in SETS or (not attributes and np.array_equal(anchors, grid.ANCHORS)):
        return with_weights(model, weights)
    shipped = build_on_backbone(name, backbone, activation, input_shape, weights, extended=extended)
    copy_weights(shipped, model)
    _refit_to_anchors(model, anchors)
    return model


def _refit_to_anchors(model: keras.Model, anchors: Sequence[tuple[float, float]]) -> None:
    """Make heads that were trained on the paper's anchors give the same pixels with these."""
    for stride, ratio in zip(grid.STRIDES, np.divide(grid.ANCHORS, anchors), strict=True):
        box, points = model.get_layer(f"box{stride}"), model.get_layer(f"landmarks{stride}")
        kernel, bias = box.get_weights()
        box.set_weights([kernel, bias + np.pad(np.log(ratio), (grid.Predicted.SIZE.start, len(bias) - 4))])
        points.set_weights([weight * np.tile(ratio, landmarks.COUNT) for weight in points.get_weights()])


def _feature_pyramid(stages: Sequence[Any], activation: str) -> tuple[Any, Any]:
    """A backbone's features at strides 16 and 32, with the coarse ones added to the fine."""
    fine, coarse = stages[-2:]
    top_down = Upsample(name="upsample")(ConvNorm(fine.shape[-1], activation=activation, name="neck")(coarse))
    return keras.layers.Add(name="pyramid")([fine, top_down]), coarse


def _head_branch(features: Any, bias: list[float], name: str, layer: type = keras.layers.Conv2D) -> Any:
    """A 1×1 convolution that starts out by answering `bias` everywhere."""
    start = keras.initializers.Constant(bias)
    return layer(len(bias), 1, kernel_initializer="zeros", bias_initializer=start, dtype="float32", name=name)(features)


def _attribute_branches(pixels: Any, features: Sequence[Any], attributes: Attributes) -> list[list[Any]]:
    """For each level, each attribute's logits.

    Finding eyes teaches a backbone to disregard colour and texture, so these also see the pixels, by a small stem.
    """
    if not attributes:
        return [[] for _ in features]
    conv = partial(AttributeHead, padding="same", activation="relu", kernel_initializer="he_normal")
    x = conv(32, 3, 2, name="attribute_stem8")(conv(16, 4, 4, name="attribute_stem4")(pixels))
    branches = []
    for level, stride in zip(features, grid.STRIDES, strict=True):
        x = conv(32, 3, name=f"attribute_context{stride}")(conv(32, 3, 2, name=f"attribute_stem{stride}")(x))
        both = keras.layers.Concatenate(name=f"attribute_features{stride}")([level, x])
        biases = {f"attribute{n}_{stride}": [0.0] * len(classes) for n, classes in enumerate(attributes.values(), 1)}
        branches.append([_head_branch(both, bias, name, AttributeHead) for name, bias in biases.items()])
    return branches


def _head(
    features: Any,
    stride: int,
    anchor: tuple[float, float],
    further: list[Any],
    landmark_coding: str | None,
    extended: bool,
    attributes: Attributes,
) -> Any:
    branch = partial(_head_branch, features)
    if landmark_coding is None:
        scaled = SideDecoder(anchor, name=f"anchor{stride}")(branch(_BOX_BIAS + [0.0] * 2, f"box{stride}"))
    else:
        box = branch(_BOX_BIAS + [0.0] * len(grid.CLASSES), f"box{stride}")
        points = branch([0.0] * 2 * landmarks.COUNT, f"landmarks{stride}")
        state = [branch([0.0, 1.0, 0.0], f"state{stride}")] if extended else []
        scaled = AnchorDecoder(anchor, landmark_coding, name=f"anchor{stride}")([box, points, *state, *further])
    return GridDecoder(stride, attributes, name=f"grid{stride}")(scaled)


def build_eye_finder(input_shape: Shape = (256, 320, 3), weights: str | Path | None = None) -> keras.Model:
    """From pictures to (batch, cells, 14) proposals at stride 16 (see `core.finder.Predicted`)."""
    image, pixels = picture_input(input_shape)
    features = ConvNorm(80, activation="relu")(backbones.bottlenecks(pixels, "relu", 16, _FINDER_STAGES)[-1])
    head = _head_branch(features, _FINDER_BIAS * len(finder.KINDS), "head")
    model = keras.Model(image, FinderGrid(finder.STRIDE, name="proposals")(head), name="eye_finder")
    return with_weights(model, weights)
