"""The face networks, which all end in one head.

FaceYoLo (Ren and Li) takes the sizes that its paper leaves out from FaceBoxes. YOLOv3 (Redmon and Farhadi 2018) is that
paper's baseline. The sandglass network is meleye's own: MEL-YOLO's blocks, at strides fine enough for small faces.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import keras

from meleye.core.anchors import Anchor, cell_anchors
from meleye.core.errors import InputError
from meleye.layers import (
    AnchorClassifier,
    Centers,
    ConvNorm,
    CReLU,
    DSSandglass,
    FaceAnchors,
    FaceGrid,
    Inception,
    Upsample,
)
from meleye.models import backbones
from meleye.models.loading import Shape, picture_input, with_weights

_CENTER_FEATURES = 4
# Stride, channels, sandglass blocks. Stages open with an ordinary convolution: on a CPU, that trains several times
# faster for its arithmetic than a depthwise one.
_SANDGLASS_STAGES = ((16, 64, 3), (32, 128, 3))
_SANDGLASS_HEADS = {8: 24, 16: 48, 32: 64}
_SANDGLASS_ANCHOR = 3  # its side, in strides
ANCHOR_SIDES = {32: (32, 64, 128), 64: (256,), 128: (512,)}  # by stride
# Channels of the 1×1 and the 3×3 convolution in Conv3 and Conv4.
_FACE_YOLO_WIDTHS = {"face_yolo": (64, 128), "faceboxes": (128, 256)}
# By stride: the neck's channels, and square anchors of about the areas of YOLOv3's nine.
_YOLOV3_LEVELS = {32: (512, (102, 176, 349)), 16: (256, (43, 53, 84)), 8: (128, (11, 22, 28))}


class Level(NamedTuple):
    """One scale of a face model."""

    features: Any  # (batch, h, w, channels)
    stride: int
    anchors: Sequence[Anchor]


def face_head(levels: Sequence[Level], kernel_size: int, center_loss: bool = False) -> Any:
    """(batch, anchors, 8) predictions for `levels`, finest first; 10 columns with `center_loss`.

    `core.anchors.Predicted` names the columns.
    """

    def branch(level: Level, planes: int, name: str) -> Any:
        filters, name = planes * len(level.anchors), f"{name}{level.stride}"
        convolve = keras.layers.Conv2D(
            filters, kernel_size, padding="same", kernel_initializer="zeros", dtype="float32", name=name
        )
        return convolve(level.features)

    if center_loss:
        features = [branch(level, _CENTER_FEATURES, "features") for level in levels]
        classes = list(map(AnchorClassifier(_CENTER_FEATURES, name="classes"), features))
    else:
        classes = [branch(level, 2, "classes") for level in levels]
    rows = []
    for level, scores in zip(levels, classes, strict=True):
        coded = FaceAnchors(level.anchors, name=f"anchors{level.stride}")([branch(level, 4, "box"), scores])
        rows.append(FaceGrid(level.anchors, level.stride, name=f"grid{level.stride}")(coded))
    faces = keras.layers.Concatenate(axis=1, dtype="float32", name="faces")(rows) if len(rows) > 1 else rows[0]
    if not center_loss:
        return faces
    return keras.layers.Concatenate(dtype="float32", name="faces_and_centers")(
        [faces, Centers(_CENTER_FEATURES, name="centers")(features)]
    )


def build_face_sandglass(input_shape: Shape = (None, None, 3), weights: str | Path | None = None) -> keras.Model:
    """The network behind `FaceDetector`, from pictures to a row a cell (see `core.anchors.Predicted`).

    Args:
        input_shape: height, width and channels. The sides are multiples of 32, or `None`. They set the shapes
            that `summary` shows; the model takes any size.
        weights: `None` for random weights, `"pretrained"` for the shipped ones, or a weights file.
    """
    image, x = picture_input(input_shape)
    x = ConvNorm(16, 5, 4, "relu", name="stem")(x)
    x = ConvNorm(32, 3, 2, "relu", name="stage8_entry")(x)
    stages = {8: (x := ConvNorm(32, 3, 1, "relu", name="stage8_conv")(x))}
    for stride, filters, count in _SANDGLASS_STAGES:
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
        x = ConvNorm(_SANDGLASS_HEADS[stride], 3, activation="relu", name=f"head{stride}")(x)
        levels.insert(0, Level(x, stride, cell_anchors([_SANDGLASS_ANCHOR * stride], stride, densify=False)))
    return with_weights(keras.Model(image, face_head(levels, 1), name="face_sandglass"), weights)


def build_face_yolo(
    input_shape: Shape = (None, None, 3),
    weights: str | Path | None = None,
    rdcl: bool = True,
    mscl: bool = True,
    center_loss: bool = True,
    densify: bool = True,
    widths: str = "face_yolo",
) -> keras.Model:
    """The paper's network, from pictures to a row for each anchor (see `core.anchors.Predicted`).

    Args:
        input_shape: height, width and channels. A side may be any size, or `None`.
        weights: `None` for random weights, `"pretrained"` for the shipped ones, or a weights file.
        rdcl: `False` reaches stride 32 with five ordinary 3×3 convolutions, as DarkNet does.
        mscl: `False` has plain convolutions for the Inception blocks, and every anchor on that one scale.
        center_loss: `False` leaves out the centres, and `FaceYoloLoss` then has no such term.
        densify: `False` gives one anchor of each size a cell.
        widths: `"faceboxes"` for the published widths. With `center_loss=False` that is FaceBoxes.
    """
    if widths not in _FACE_YOLO_WIDTHS:
        raise InputError(f"widths is {widths!r}. Give 'face_yolo' or 'faceboxes'.")
    parts = {"rdcl": rdcl, "mscl": mscl, "center_loss": center_loss, "densification": densify}
    name = widths + "".join(f"_no_{part}" for part, present in parts.items() if not present)
    name = name.replace("faceboxes_no_center_loss", "faceboxes")
    image, x = picture_input(input_shape, multiple=1)
    x = _rapidly_digested(x) if rdcl else _slowly_digested(x)
    if mscl:
        scales = zip(_multiple_scales(x, *_FACE_YOLO_WIDTHS[widths]), ANCHOR_SIDES.items(), strict=True)
        levels = [Level(scale, stride, cell_anchors(sides, stride, densify)) for scale, (stride, sides) in scales]
    else:
        every_side = [side for sides in ANCHOR_SIDES.values() for side in sides]
        levels = [Level(_single_scale(x), 32, cell_anchors(every_side, 32, densify))]
    model = keras.Model(image, face_head(levels, 3, center_loss), name=name)
    return with_weights(model, weights)


def _rapidly_digested(x: Any) -> Any:
    for number, (filters, kernel_size, strides) in enumerate([(24, 7, 4), (64, 5, 2)], 1):
        x = CReLU(name=f"crelu{number}")(ConvNorm(filters, kernel_size, strides, name=f"conv{number}")(x))
        x = keras.layers.MaxPool2D(3, 2, "same", name=f"pool{number}")(x)
    return x


def _slowly_digested(x: Any) -> Any:
    for number, filters in enumerate((16, 32, 48, 64, 128), 1):
        x = ConvNorm(filters, 3, 2, "relu", name=f"stem{number}")(x)
    return x


def _multiple_scales(x: Any, waist: int, filters: int) -> list[Any]:
    for number in (1, 2, 3):
        x = Inception(name=f"inception{number}")(x)
    scales = [x]
    for number in (3, 4):
        x = ConvNorm(waist, activation="relu", name=f"conv{number}_1")(scales[-1])
        scales.append(ConvNorm(filters, 3, 2, "relu", name=f"conv{number}_2")(x))
    return scales


def _single_scale(x: Any) -> Any:
    for number in (1, 2, 3):
        x = ConvNorm(64, activation="relu", name=f"plain{number}_1")(x)
        x = ConvNorm(128, 3, activation="relu", name=f"plain{number}_2")(x)
    return x


def build_face_mobilenet(input_shape: Shape = (None, None, 3), weights: str | Path | None = None) -> keras.Model:
    """The FaceYoLo paper's rival on phones, read as an SSD: a head on each of MobileNet's last three stages."""
    image, pixels = picture_input(input_shape)
    scales = zip(backbones.mobilenet(pixels, "relu6")[-3:], sorted(_YOLOV3_LEVELS.items()), strict=True)
    levels = [Level(x, stride, cell_anchors(sides, stride, densify=False)) for x, (stride, (_, sides)) in scales]
    return with_weights(keras.Model(image, face_head(levels, 1), name="face_mobilenet"), weights)


def build_yolov3(
    name: str,
    backbone: Callable[[Any, str], list[Any]],
    input_shape: Shape = (None, None, 3),
    weights: str | Path | None = None,
) -> keras.Model:
    """YOLOv3's neck on one of `backbones`, ending in the face models' head, so that it shares their loss and files."""
    image, pixels = picture_input(input_shape)
    levels: list[Level] = []
    coarser = None
    for x, (stride, (filters, sides)) in zip(backbone(pixels, "leaky")[::-1], _YOLOV3_LEVELS.items(), strict=False):
        if coarser is not None:
            x = keras.layers.Concatenate()([Upsample()(ConvNorm(filters, activation="leaky")(coarser)), x])
        for _ in range(3):
            coarser = ConvNorm(filters, activation="leaky")(x)
            x = ConvNorm(2 * filters, 3, activation="leaky")(coarser)
        levels.insert(0, Level(x, stride, cell_anchors(sides, stride, densify=False)))
    return with_weights(keras.Model(image, face_head(levels, 1), name=name), weights)
