"""LiteRT files, with built-in operators only. The ONNX and OpenVINO files are made from these."""

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.tools import flatbuffer_utils

from meleye.export.heads import DESCRIPTION_KEY, cut_at_grid, describe, frozen, level_names


def to_litert(model: keras.Model) -> bytes:
    """One float32 file for every input size."""
    heads = cut_at_grid(model)
    content = converted(lambda image: heads(image, training=False), model.inputs[0].shape[-1])
    return labelled(content, model, level_names(model))


def converted(outputs: Callable[[Any], Any], channels: int) -> bytes:
    """The float file of `outputs`, a function of one picture."""
    graph = frozen(outputs, channels)
    return tf.lite.TFLiteConverter.from_concrete_functions([graph], graph).convert()


def labelled(content: bytes, model: keras.Model, outputs: Sequence[str]) -> bytes:
    """`content` with named outputs and its description, and without the converter's long names for the rest."""
    file = flatbuffer_utils.convert_bytearray_to_object(content)
    graph = file.subgraphs[0]
    names = dict(zip([*graph.inputs, *graph.outputs], ["image", *outputs], strict=True))
    for index, tensor in enumerate(graph.tensors):
        tensor.name = names.get(index, f"t{index}")
    file.metadata.append(schema.MetadataT(name=DESCRIPTION_KEY, buffer=len(file.buffers)))
    file.buffers.append(schema.BufferT(data=list(describe(model).encode())))
    return bytes(flatbuffer_utils.convert_object_to_bytearray(file))
