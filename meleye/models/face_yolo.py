"""FaceYoLo (Ren and Li), with the sizes that the paper leaves out taken from FaceBoxes."""

from pathlib import Path
from typing import Any

import keras

from meleye.core.anchors import cell_anchors
from meleye.core.errors import InputError
from meleye.layers import ConvNorm, CReLU, Inception
from meleye.models.face_head import Level, face_head
from meleye.models.inputs import Shape, accept_any_size
from meleye.models.loading import with_weights

ANCHOR_SIDES = {32: (32, 64, 128), 64: (256,), 128: (512,)}  # by stride
# Channels of the 1×1 and the 3×3 convolution in Conv3 and Conv4.
_WIDTHS = {"face_yolo": (64, 128), "faceboxes": (128, 256)}


def build_face_yolo(
    input_shape: Shape = (None, None, 3),
    weights: str | Path | None = None,
    rdcl: bool = True,
    mscl: bool = True,
    center_loss: bool = True,
    densify: bool = True,
    widths: str = "face_yolo",
) -> keras.Model:
    """The paper's network, from standardised pictures to a row for each anchor (see `core.anchors.Predicted`).

    Args:
        input_shape: height, width and channels. A side may be any size, or `None`.
        weights: `None` for random weights, `"pretrained"` for the shipped ones, or a weights file.
        rdcl: `False` reaches stride 32 with five ordinary 3×3 convolutions, as DarkNet does.
        mscl: `False` has plain convolutions for the Inception blocks, and every anchor on that one scale.
        center_loss: `False` leaves out the centres, and `FaceYoloLoss` then has no such term.
        densify: `False` gives one anchor of each size a cell.
        widths: `"faceboxes"` for the published widths. With `center_loss=False` that is FaceBoxes.
    """
    if widths not in _WIDTHS:
        raise InputError(f"widths is {widths!r}. Give 'face_yolo' or 'faceboxes'.")
    parts = {"rdcl": rdcl, "mscl": mscl, "center_loss": center_loss, "densification": densify}
    name = widths + "".join(f"_no_{part}" for part, present in parts.items() if not present)
    name = name.replace("faceboxes_no_center_loss", "faceboxes")
    image = keras.Input(input_shape, name="image")
    x = _rapidly_digested(image) if rdcl else _slowly_digested(image)
    if mscl:
        scales = zip(_multiple_scales(x, *_WIDTHS[widths]), ANCHOR_SIDES.items(), strict=True)
        levels = [Level(scale, stride, cell_anchors(sides, stride, densify)) for scale, (stride, sides) in scales]
    else:
        every_side = [side for sides in ANCHOR_SIDES.values() for side in sides]
        levels = [Level(_single_scale(x), 32, cell_anchors(every_side, 32, densify))]
    model = keras.Model(image, face_head(levels, 3, center_loss), name=name)
    return accept_any_size(with_weights(model, weights))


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
