"""From a face model's raw heads to pixels, in two steps, and the layers behind center loss.

Exported files end after the first step. Features are (batch, h, w, features · anchors): each as one channel an anchor.
"""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from meleye.core.anchors import CODED_PLANES, Anchor, Predicted
from meleye.layers.conv import Float32Layer

CENTRE_VARIANCE, SIZE_VARIANCE = 0.1, 0.2
_PRIOR_LOGIT = -4.0  # nearly every anchor is background


def anchor_rows(level: Any, planes: int) -> Any:
    """(batch, h, w, planes · anchors) as (batch, h · w · anchors, planes)."""
    batch, height, width, channels = ops.shape(level)
    cells = ops.reshape(level, (batch, height * width, planes, channels // planes))
    return ops.reshape(ops.swapaxes(cells, 2, 3), (batch, height * width * (channels // planes), planes))


class _AnchoredLayer(Float32Layer):
    def __init__(self, anchors: Sequence[Anchor], **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.anchors = tuple((float(x), float(y), float(side)) for x, y, side in anchors)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"anchors": self.anchors}


@keras.saving.register_keras_serializable("meleye")
class FaceAnchors(_AnchoredLayer):
    """Applies a cell's anchors to a box branch (batch, h, w, 4 · anchors) and a class branch (…, 2 · anchors).

    The result is (batch, h, w, 5 · anchors), as `core.anchors.CODED_PLANES` describes it.
    """

    def call(self, branches: list[Any]) -> Any:
        box, classes = branches
        gain, shift = self._coding()
        return ops.concatenate([ops.add(ops.multiply(box, gain), shift), self._logits(classes)], axis=-1)

    def parts(self, branches: list[Any]) -> list[Any]:
        """The result as offsets, sizes and logits, computed apart so that each can be quantised to its own range."""
        box, classes = branches
        gain, shift = self._coding()
        halves = slice(0, len(gain) // 2), slice(len(gain) // 2, len(gain))
        return [*(box[..., half] * gain[half] + shift[half] for half in halves), self._logits(classes)]

    def _coding(self) -> tuple[np.ndarray, np.ndarray]:
        x, y, side = np.array(self.anchors, np.float32).T
        gain = np.concatenate([np.tile(CENTRE_VARIANCE * side, 2), np.full(2 * len(side), SIZE_VARIANCE, np.float32)])
        return gain, np.concatenate([x, y, np.log(side), np.log(side)])

    def _logits(self, classes: Any) -> Any:
        """A two-way softmax depends only on the scores' difference. A convolution takes it at any input size."""
        difference = np.kron([[-1], [1]], np.eye(len(self.anchors))).astype(np.float32)
        return ops.conv(classes, difference[None, None]) + _PRIOR_LOGIT

    def compute_output_shape(self, input_shape: list[tuple]) -> tuple:
        return *input_shape[0][:-1], CODED_PLANES * len(self.anchors)


@keras.saving.register_keras_serializable("meleye")
class FaceGrid(_AnchoredLayer):
    """Places the output of `FaceAnchors` on its grid: (batch, h · w · anchors, 8), see `core.anchors.Predicted`."""

    places_on_grid = True

    def __init__(self, anchors: Sequence[Anchor], stride: int, **kwargs: Any) -> None:
        super().__init__(anchors, **kwargs)
        self.stride = stride

    def call(self, level: Any) -> Any:
        batch, height, width, _ = ops.shape(level)
        columns, rows = ops.meshgrid(ops.arange(width), ops.arange(height))
        cells = ops.reshape(ops.cast(ops.stack([columns, rows], axis=-1), level.dtype), (-1, 2))
        middles = ops.repeat((cells + 0.5) * self.stride, len(self.anchors), axis=0)
        anchors = ops.tile(np.array(self.anchors, np.float32), (height * width, 1))
        anchors = ops.concatenate([middles + anchors[:, :2], anchors[:, 2:]], axis=-1)
        offset, log_size, logit = ops.split(anchor_rows(level, CODED_PLANES), [2, 4], axis=-1)
        size = ops.exp(ops.clip(log_size, -12.0, 12.0))  # an early overshoot must not become 0 or infinite
        return ops.concatenate([middles + offset, size, logit, ops.tile(anchors[None], (batch, 1, 1))], axis=-1)

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        batch, height, width, _ = input_shape
        return batch, height and width and height * width * len(self.anchors), Predicted.ANCHOR.stop

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"stride": self.stride}


@keras.saving.register_keras_serializable("meleye")
class AnchorClassifier(Float32Layer):
    """Background and face scores, (batch, h, w, 2 · anchors), from each anchor's own `features` values."""

    def __init__(self, features: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.features = features

    def build(self, input_shape: tuple) -> None:
        self.kernel = self.add_weight((self.features, 2), "glorot_uniform", name="kernel")

    def call(self, x: Any) -> Any:
        # As one 1×1 convolution, since a reshape would write the input's size into an exported file.
        anchors = x.shape[-1] // self.features
        blocks = self.kernel[:, None, :, None] * ops.eye(anchors)[None, :, None, :]
        return ops.conv(x, ops.reshape(blocks, (1, 1, x.shape[-1], 2 * anchors)))

    def compute_output_shape(self, input_shape: tuple) -> tuple:
        return *input_shape[:-1], 2 * input_shape[-1] // self.features

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"features": self.features}


@keras.saving.register_keras_serializable("meleye")
class Centers(Float32Layer):
    """Every anchor's squared distance to the centres of background and face: (batch, anchors, 2) from a list of levels.

    The centres are weights, so each mini-batch moves them, and saving and distribution need no code.
    """

    def __init__(self, features: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.features = features

    def build(self, input_shape: list[tuple]) -> None:
        self.centres = self.add_weight((2, self.features), "zeros", name="centres")

    def call(self, levels: list[Any]) -> Any:
        rows = ops.concatenate([anchor_rows(level, self.features) for level in levels], axis=1)
        return ops.sum(ops.square(rows[:, :, None] - self.centres), axis=-1)

    def compute_output_shape(self, input_shape: list[tuple]) -> tuple:
        counts = [
            height and width and height * width * depth // self.features for _, height, width, depth in input_shape
        ]
        return input_shape[0][0], sum(counts) if all(counts) else None, 2

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"features": self.features}
