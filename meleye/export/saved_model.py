"""TensorFlow's SavedModel folders."""

from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from meleye.export.heads import DESCRIPTION_KEY, cut_at_grid, describe, frozen, level_names
from meleye.inference.engines import Engine, as_batch


def write_saved_model(model: keras.Model, folder: Path) -> None:
    """One signature, from `image` to an output for each stride. The description goes where TensorFlow keeps notes."""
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
    notes = folder / "assets.extra"
    notes.mkdir()
    (notes / f"{DESCRIPTION_KEY}.json").write_text(describe(model))


def start_saved_model(folder: str) -> Engine:
    """The folder's graph, run by TensorFlow."""
    module = tf.saved_model.load(folder)
    channels = module.serve.input_signature[0].shape[-1]

    def run(pixels: np.ndarray) -> list[np.ndarray]:
        levels = [level.numpy()[0] for level in module.serve(as_batch(pixels, channels)).values()]
        return sorted(levels, key=len, reverse=True)

    return run
