"""A Keras model as a `Network`, with no conversion, on any backend."""

import keras
import numpy as np

from meleye.models.graph import cut_at_grid, describe
from meleye.runtime.engines import as_batch


class LiveNetwork:
    """Runs a Keras model with the weights that it has at each call. A conversion each epoch would take too long."""

    def __init__(self, model: keras.Model) -> None:
        heads = cut_at_grid(model)
        self.name = model.name
        self.description = describe(model)
        self._run = heads.predict_on_batch
        if keras.backend.backend() == "tensorflow":  # one trace for every size
            import tensorflow as tf

            signature = [tf.TensorSpec((1, None, None, self.description.channels))]
            # Two copies: with AVX2, oneDNN has only a reference convolution for a batch of one, fifty times slower.
            self._run = tf.function(
                lambda image: heads(tf.concat([image, image], 0), training=False), signature, autograph=False
            )

    def __call__(self, pixels: np.ndarray) -> list[np.ndarray]:
        outputs = self._run(as_batch(pixels, self.description.channels))
        return [np.asarray(output, np.float32)[0] for output in keras.tree.flatten(outputs)]
