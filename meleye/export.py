"""Keras models as LiteRT files."""

import keras
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from meleye.core.errors import InputError


def cut_at_grid(model: keras.Model) -> keras.Model:
    """`model` up to the layers that place its cells on a grid: one (batch, h, w, columns) output for each level."""
    heads = [layer.input for layer in model.layers if getattr(layer, "places_on_grid", False)]
    if not heads:
        raise InputError(f"The model {model.name!r} is no meleye detector. Start from meleye.build_mel_yolo().")
    return keras.Model(model.inputs[0], heads)


def to_litert(model: keras.Model) -> bytes:
    """One file for every input size, with built-in operators only."""
    heads = cut_at_grid(model)
    signature = tf.TensorSpec((1, None, None, model.inputs[0].shape[-1]), name="image")
    function = tf.function(lambda image: heads(image, training=False), autograph=False).get_concrete_function(signature)
    frozen = convert_variables_to_constants_v2(function)
    return tf.lite.TFLiteConverter.from_concrete_functions([frozen], frozen).convert()
