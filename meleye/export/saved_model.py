"""TensorFlow's SavedModel folders."""

from pathlib import Path

import keras
import tensorflow as tf

from meleye.runtime.conversion import cut_at_grid, describe, frozen, level_names
from meleye.runtime.engines import SAVED_MODEL_DESCRIPTION


def write_saved_model(model: keras.Model, folder: Path) -> None:
    """One signature, from `image` to an output for each stride."""
    heads = cut_at_grid(model)
    graph = frozen(lambda image: heads(image, training=False), model.inputs[0].shape[-1])
    module = tf.Module()
    module.serve = tf.function(
        lambda image: dict(zip(level_names(model), graph(image), strict=True)),
        [tf.TensorSpec(graph.inputs[0].shape, name="image")],
        autograph=False,
    )
    tf.saved_model.save(
        module, str(folder), module.serve, tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    )
    (folder / SAVED_MODEL_DESCRIPTION).parent.mkdir()
    (folder / SAVED_MODEL_DESCRIPTION).write_text(describe(model).to_json())
