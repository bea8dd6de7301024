"""From the eye networks' raw heads to pixels, in two steps. Exported files end after the first."""

from typing import Any

import keras
import numpy as np
from keras import ops

from meleye.core import landmarks
from meleye.core.attributes import Attributes, checked, class_count, column_count
from meleye.core.errors import InputError
from meleye.core.grid import Predicted
from meleye.layers.conv import Float32Layer

_LANDMARK_GAIN = 0.1
_INT8_BOX_GAIN = 4


@keras.saving.register_keras_serializable("meleye")
class AttributeHead(keras.layers.Conv2D):
    """A convolution that serves only further attributes. Pretrained weights pass over a layer of this class."""


@keras.saving.register_keras_serializable("meleye")
class AnchorDecoder(Float32Layer):
    """Applies an anchor (width, height in pixels) to a box branch (batch, h, w, 9) and a landmark branch (…, 58).

    In the (batch, h, w, 67) result, sizes are logarithms of pixels and landmarks are pixels from the cell's centre.
    Further branches, for open and roll (…, 3) and for attributes, follow them as they are.
    The paper's `"denormalised"` coding lets a point lie anywhere; `"sigmoid"` keeps it within an anchor of the cell.
    """

    def __init__(self, anchor: tuple[float, float], landmark_coding: str = "denormalised", **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if landmark_coding not in ("denormalised", "sigmoid"):
            raise InputError(f"landmark_coding is {landmark_coding!r}. Give 'denormalised' or 'sigmoid'.")
        self.anchor = (float(anchor[0]), float(anchor[1]))
        self.landmark_coding = landmark_coding

    def parts(self, branches: list[Any]) -> list[Any]:
        """The result's columns in groups of like range, which an int8 file keeps as separate outputs."""
        box, points, *state = branches
        # One convolution gives boxes and logits, on one int8 scale. A gain, which the converter folds into its
        # kernel, keeps the logits' wide range from rounding sizes to a fifth.
        gained = box * np.repeat(np.array([_INT8_BOX_GAIN, 1], np.float32), [4, box.shape[-1] - 4])
        coded = gained[..., :4] * (1 / _INT8_BOX_GAIN) + _size_shift(self.anchor)[:4]
        return [coded, gained[..., 4:], self._pixels(points), *state]

    def call(self, branches: list[Any]) -> Any:
        box, points, *state = branches  # not joined from `parts`, whose gain and slices a float file has no use for
        return ops.concatenate([ops.add(box, _size_shift(self.anchor)), self._pixels(points), *state], axis=-1)

    def _pixels(self, points: Any) -> Any:
        reach = np.tile(self.anchor, landmarks.COUNT).astype(np.float32)
        if self.landmark_coding == "sigmoid":
            return ops.multiply(ops.tanh(points / 2), reach)  # 2σ - 1
        return ops.multiply(points, reach * _LANDMARK_GAIN)

    def compute_output_shape(self, input_shape: list[tuple]) -> tuple:
        return *input_shape[0][:-1], sum(shape[-1] for shape in input_shape)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"anchor": self.anchor, "landmark_coding": self.landmark_coding}


@keras.saving.register_keras_serializable("meleye")
class SideDecoder(Float32Layer):
    """EL-YOLO's box, confidence and two sides, (batch, h, w, 7), as the first nine columns of an `AnchorDecoder`."""

    def __init__(self, anchor: tuple[float, float], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.anchor = (float(anchor[0]), float(anchor[1]))

    def parts(self, box: Any) -> list[Any]:
        """The result, as the one output of an int8 file."""
        # Each side's logit serves both of its classes, so glasses stay at about even odds, just on the side of "no".
        spread = np.eye(7, dtype=np.float32)[:, [0, 1, 2, 3, 4, 5, 5, 6, 6]]
        shift = _size_shift(self.anchor)
        shift[Predicted.CLASSES] = 0, -0.2, 0, -0.2
        return [ops.add(ops.conv(box, spread[None, None]), shift)]

    def call(self, box: Any) -> Any:
        return self.parts(box)[0]

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return *input_shape[:-1], Predicted.POINTS.start

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"anchor": self.anchor}


@keras.saving.register_keras_serializable("meleye")
class GridDecoder(Float32Layer):
    """Places an `AnchorDecoder`'s output on its grid: (batch, h · w, 67) with the columns of `grid.Predicted`.

    The last columns are the logits of `attributes`, which become log probabilities.
    """

    places_on_grid = True  # exported files end just before such a layer

    def __init__(self, stride: int, attributes: Attributes | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stride = stride
        self.attributes = checked(attributes)

    def call(self, head: Any) -> Any:
        batch, height, width, _ = ops.shape(head)
        columns, rows = ops.meshgrid(ops.arange(width), ops.arange(height))
        middle = (ops.cast(ops.stack([columns, rows], axis=-1), head.dtype) + 0.5) * self.stride
        parts = [
            middle + (ops.sigmoid(head[..., Predicted.CENTRE]) - 0.5) * self.stride,
            ops.exp(ops.minimum(head[..., Predicted.SIZE], 12.0)),  # an early overshoot must not become infinite
            head[..., Predicted.CONFIDENCE : Predicted.POINTS.start],
        ]
        if head.shape[-1] >= Predicted.COLUMNS:  # EL-YOLO has no landmarks
            parts.append(head[..., Predicted.POINTS] + ops.tile(middle, (1, 1, landmarks.COUNT)))
        start = head.shape[-1] - class_count(self.attributes)
        if start > Predicted.COLUMNS:
            parts.append(head[..., Predicted.COLUMNS : start])
        for classes in self.attributes.values():
            parts.append(ops.log_softmax(head[..., start : start + len(classes)]))
            start += len(classes)
        if self._spare_columns:
            parts.append(ops.zeros_like(head[..., : self._spare_columns]))
        rows = ops.concatenate(parts, axis=-1)
        return ops.reshape(rows, (batch, height * width, rows.shape[-1]))

    @property
    def _spare_columns(self) -> int:
        return column_count(self.attributes) - class_count(self.attributes)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        batch, height, width, columns = input_shape
        return batch, height and width and height * width, columns + self._spare_columns

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"stride": self.stride, "attributes": checked(self.attributes)}


@keras.saving.register_keras_serializable("meleye")
class FinderGrid(GridDecoder):
    """Lists the finder's (batch, h, w, 14) cells as (batch, h · w, 14), with the columns of `core.finder.Predicted`."""

    def call(self, head: Any) -> Any:
        return ops.reshape(head, (ops.shape(head)[0], -1, head.shape[-1]))


def _size_shift(anchor: tuple[float, float]) -> np.ndarray:
    """(9,) to add to a box branch: anchor · exp(t) is exp(t + log anchor)."""
    shift = np.zeros(Predicted.POINTS.start, np.float32)
    shift[Predicted.SIZE] = np.log(anchor)
    return shift
