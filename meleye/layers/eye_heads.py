"""From the eye networks' raw heads to pixels, in two steps. Exported files end after the first."""

from typing import Any

import keras
import numpy as np
from keras import ops

from meleye.core import landmarks
from meleye.core.errors import InputError
from meleye.core.grid import Predicted

_LANDMARK_GAIN = 0.1
_INT8_BOX_GAIN = 4


@keras.saving.register_keras_serializable("meleye")
class AnchorDecoder(keras.layers.Layer):
    """Applies an anchor (width, height in pixels) to a box branch (batch, h, w, 9) and a landmark branch (…, 58).

    In the (batch, h, w, 67) result, sizes are logarithms of pixels and landmarks are pixels from the cell's centre.
    A third branch (…, 3), for open and roll, follows them as it is.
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
        return ops.concatenate([box + _size_shift(self.anchor), self._pixels(points), *state], axis=-1)

    def _pixels(self, points: Any) -> Any:
        reach = np.tile(self.anchor, landmarks.COUNT).astype(np.float32)
        if self.landmark_coding == "sigmoid":
            return ops.tanh(points / 2) * reach  # 2σ - 1
        return points * (reach * _LANDMARK_GAIN)

    def compute_output_shape(self, input_shape: list[tuple]) -> tuple:
        return *input_shape[0][:-1], sum(shape[-1] for shape in input_shape)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"anchor": self.anchor, "landmark_coding": self.landmark_coding}


@keras.saving.register_keras_serializable("meleye")
class SideDecoder(keras.layers.Layer):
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
        return [ops.conv(box, spread[None, None]) + shift]

    def call(self, box: Any) -> Any:
        return self.parts(box)[0]

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return *input_shape[:-1], Predicted.POINTS.start

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"anchor": self.anchor}


@keras.saving.register_keras_serializable("meleye")
class GridDecoder(keras.layers.Layer):
    """Places an `AnchorDecoder`'s output on its grid: (batch, h · w, 67) with the columns of `grid.Predicted`."""

    places_on_grid = True  # exported files end just before such a layer

    def __init__(self, stride: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stride = stride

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
        if head.shape[-1] > Predicted.COLUMNS:
            parts.append(head[..., Predicted.COLUMNS :])
        return ops.reshape(ops.concatenate(parts, axis=-1), (batch, height * width, head.shape[-1]))

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        batch, height, width, columns = input_shape
        return batch, height and width and height * width, columns

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"stride": self.stride}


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
