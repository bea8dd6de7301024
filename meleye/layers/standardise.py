"""The first layer of every network, which lets it take plain pictures. Exported files start after it."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from meleye.core.view import DEVIATION_FLOOR
from meleye.layers.conv import Float32Layer

# Negative values against positive ones, by their sums. It is 1 for standardised input; resampled pixels overshoot less.
_MOST_NEGATIVE = 0.01
_BRIGHTEST_UNIT_PIXEL = 2.0  # a picture with none above this runs from 0 to 1


@keras.saving.register_keras_serializable("meleye")
class Standardise(Float32Layer):
    """Standardises (batch, h, w, channels) pixels of any range from 0 up, as `core.view.standardise` does.

    A batch that is centred on 0 already, as the pipelines' are, keeps its values.

    Args:
        multiple: the bottom and the right are padded to a multiple of this, which moves no coordinate.
        shown_size: the height and width that `summary` shows from here on, where the input's are open.
        free_weights: whether the model started from the open weights. Keras saves no such note for a whole model.
    """

    def __init__(
        self,
        multiple: int = 32,
        shown_size: Sequence[int | None] = (None, None),
        free_weights: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.multiple = multiple
        self.shown_size = tuple(shown_size)
        self.free_weights = free_weights

    def call(self, x: Any) -> Any:
        x = ops.cast(x, "float32")
        are_pixels = ops.sum(ops.relu(-x)) < _MOST_NEGATIVE * ops.sum(ops.relu(x))
        x = ops.cond(are_pixels, lambda: _standardised(x), lambda: x)
        _, height, width, _ = ops.shape(x)
        return ops.pad(x, [[0, 0], [0, -height % self.multiple], [0, -width % self.multiple], [0, 0]])

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        batch, *given, channels = input_shape
        sides = [side or shown for side, shown in zip(given, self.shown_size, strict=True)]
        return batch, *(side and side + -side % self.multiple for side in sides), channels

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {name: getattr(self, name) for name in ("multiple", "shown_size", "free_weights")}


def _standardised(x: Any) -> Any:
    means, deviations = ops.mean(x, axis=(1, 2), keepdims=True), ops.std(x, axis=(1, 2), keepdims=True)
    grey_level = ops.where(ops.max(x, axis=(1, 2, 3), keepdims=True) > _BRIGHTEST_UNIT_PIXEL, 1.0, 1 / 255)
    spread = ops.mean(deviations, axis=-1, keepdims=True) + DEVIATION_FLOOR * grey_level
    return (x - ops.mean(means, axis=-1, keepdims=True)) / spread
