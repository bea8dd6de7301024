"""The head that every face model ends in."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import keras

from meleye.core.anchors import Anchor
from meleye.layers import AnchorClassifier, Centers, FaceAnchors, FaceGrid

_CENTER_FEATURES = 4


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
        convolve = keras.layers.Conv2D(filters, kernel_size, padding="same", kernel_initializer="zeros", name=name)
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
    faces = keras.layers.Concatenate(axis=1, name="faces")(rows) if len(rows) > 1 else rows[0]
    if not center_loss:
        return faces
    return keras.layers.Concatenate(name="faces_and_centers")(
        [faces, Centers(_CENTER_FEATURES, name="centers")(features)]
    )
