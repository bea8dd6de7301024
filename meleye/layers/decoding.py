"""From MEL-YOLO's raw heads to pixels, in two steps. Exported files end after the first."""

from typing import Any

import keras
import numpy as np
from keras import ops

from meleye.core import landmarks
from meleye.core.grid import Predicted

_LANDMARK_GAIN = 0.1


@keras.saving.register_keras_serializable("meleye")
class AnchorDecoder(keras.layers.Layer):
    """Applies an anchor (width, height in pixels) to a box branch (batch, h, w, 9) and a landmark branch (…, 58).

    In the (batch, h, w, 67) result, sizes are logarithms of pixels and landmarks are pixels from the cell's centre:
    the paper's de-normalised coding, which lets a point lie outside its cell.
    """

    def __init__(self, anchor: tuple[float, float], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.anchor = (float(anchor[0]), float(anchor[1]))

    def call(self, branches: list[Any]) -> Any:
        box, points = branches
        shift = np.zeros(Predicted.POINTS.start, np.float32)
        shift[Predicted.SIZE] = np.log(self.anchor)
        gain = np.tile(self.anchor, landmarks.COUNT).astype(np.float32) * _LANDMARK_GAIN
        return ops.concatenate([box + shift, points * gain], axis=-1)

    def compute_output_shape(self, input_shape: list[tuple]) -> tuple:
        return *input_shape[0][:-1], Predicted.COLUMNS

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
            head[..., Predicted.POINTS] + ops.tile(middle, (1, 1, landmarks.COUNT)),
        ]
        return ops.reshape(ops.concatenate(parts, axis=-1), (batch, height * width, Predicted.COLUMNS))

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        batch, height, width, columns = input_shape
        return batch, height and width and height * width, columns

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"stride": self.stride}
