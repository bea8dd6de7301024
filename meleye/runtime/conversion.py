"""A Keras model as a LiteRT file. It is cut before its grids, so that one file serves every input size."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils

from meleye.core.errors import InputError
from meleye.core.grid import Predicted
from meleye.core.network import DESCRIPTION_KEY, Description
from meleye.layers import FinderGrid, GridDecoder
from meleye.models.loading import accept_any_size, grid_layers


def cut_at_grid(model: keras.Model) -> keras.Model:
    """`model` up to the layers that place its cells on a grid: one (batch, h, w, columns) output for each level."""
    heads = [layer.input for layer in _grids(model)]
    return accept_any_size(keras.Model(model.inputs[0], heads))


def level_names(model: keras.Model) -> list[str]:
    return [f"stride{layer.stride}" for layer in _grids(model)]


def describe(model: keras.Model) -> Description:
    grids = _grids(model)
    strides, channels = tuple(layer.stride for layer in grids), model.inputs[0].shape[-1]
    if isinstance(grids[0], FinderGrid):
        return Description(model.name, "finder", strides, channels)
    if not isinstance(grids[0], GridDecoder):
        return Description(model.name, "faces", strides, channels)
    values = grids[0].input.shape[-1]
    return Description(model.name, "eyes", strides, channels, values >= Predicted.COLUMNS, values > Predicted.COLUMNS)


def to_litert(model: keras.Model) -> bytes:
    """One float32 file for every input size."""
    heads = cut_at_grid(model)
    content = converted(lambda image: heads(image, training=False), model.inputs[0].shape[-1])
    return labelled(content, model, level_names(model))


def image_spec(channels: int) -> tf.TensorSpec:
    """One picture of any size."""
    return tf.TensorSpec((1, None, None, channels), name="image")


def converted(outputs: Callable[[Any], Any], channels: int) -> bytes:
    """The float file of `outputs`, a function of one picture."""
    graph = tf.function(outputs, autograph=False).get_concrete_function(image_spec(channels))
    return tf.lite.TFLiteConverter.from_concrete_functions([graph], graph).convert()


def labelled(content: bytes, model: keras.Model, outputs: Sequence[str]) -> bytes:
    """`content` with named outputs and its description, and without the converter's long names for the rest."""
    file = flatbuffer_utils.convert_bytearray_to_object(content)
    graph = file.subgraphs[0]
    names = dict(zip([*graph.inputs, *graph.outputs], ["image", *outputs], strict=True))
    for index, tensor in enumerate(graph.tensors):
        tensor.name = names.get(index, f"t{index}")
    file.metadata.append(schema.MetadataT(name=DESCRIPTION_KEY, buffer=len(file.buffers)))
    file.buffers.append(schema.BufferT(data=list(describe(model).to_json().encode())))
    return bytes(flatbuffer_utils.convert_object_to_bytearray(file))


def _grids(model: keras.Model) -> list[keras.layers.Layer]:
    if found := grid_layers(model):
        return found
    name = f"The model {model.name!r}" if isinstance(model, keras.Model) else f"A {type(model).__name__}"
    raise InputError(f"{name} is no meleye detector. Give a model file, or one from meleye.models.build(name).")
