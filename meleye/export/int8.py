"""Full-integer LiteRT files, calibrated on what a detector really feeds its network."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from meleye.export.heads import frozen, level_names
from meleye.export.litert import convert, labelled
from meleye.layers import ConvNorm
from meleye.models.loading import grid_layers


def to_int8(model: keras.Model, inputs: Sequence[np.ndarray]) -> bytes:
    """One file for every input size, whose ranges suit the (1, height, width, channels) `inputs`.

    An output has one scale, so each level is split into groups of columns of like range.
    """
    model = _with_integer_activations(model)
    decoders = [layer for layer in model.layers if hasattr(layer, "parts")]
    decoders = [next(one for one in decoders if one.output is grid.input) for grid in grid_layers(model)]
    branches = keras.Model(model.inputs[0], [decoder.input for decoder in decoders])

    def parts(image: Any) -> list[list[Any]]:
        return [decoder.parts(raw) for decoder, raw in zip(decoders, branches(image, training=False), strict=True)]

    graph = frozen(parts, model.inputs[0].shape[-1])
    converter = tf.lite.TFLiteConverter.from_concrete_functions([graph], graph)
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([batch] for batch in inputs)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    levels = level_names(model)
    names = [f"{level}_{part}" for level in levels for part in range(len(graph.outputs) // len(levels))]
    return labelled(convert(converter), model, names)


def _with_integer_activations(model: keras.Model) -> keras.Model:
    copy = keras.models.clone_model(model)
    copy.set_weights(model.get_weights())
    for layer in copy._flatten_layers():
        if isinstance(layer, ConvNorm):
            layer.activation = {"hard_swish": _hard_swish, "mish": _mish}.get(layer.activation, layer.activation)
    return copy


def _hard_swish(x: Any) -> Any:
    """Just off 3, so that the converter leaves an ADD and a MUL: XNNPACK has no int8 HARD_SWISH."""
    return x * tf.nn.relu6(x + 3.0001) * (1 / 6)


def _mish(x: Any) -> Any:
    """A fit within 0.003, a tenth of an int8 step, that needs no division: there is no fast int8 kernel for that."""
    return x * tf.sigmoid(x + 3.0085 * tf.sigmoid(x - 1.905))
