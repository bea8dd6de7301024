"""The layers behind center loss. Features are (batch, h, w, features · anchors): each as one channel an anchor."""

from typing import Any

import keras
from keras import ops

from meleye.layers.face_decoding import anchor_rows


@keras.saving.register_keras_serializable("meleye")
class AnchorClassifier(keras.layers.Layer):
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
class Centers(keras.layers.Layer):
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
