"""A Keras model as a LiteRT file. It is cut before its grids, so that one file serves every input size."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from ai_edge_litert.tools import flatbuffer_utils

from meleye.core.errors import InputError
from meleye.core.network import DESCRIPTION_KEY, Description
from meleye.models.graph import describe, parts_of

Size = tuple[int, int]  # width and height


def to_litert(model: keras.Model, size: Size | None = None) -> bytes:
    """One float32 file for every input size, or for `size` (width, height)."""
    require_tensorflow_backend("Exporting")
    heads, description = parts_of(model, copy=True).heads(), replace(describe(model), size=size)
    content = converted(lambda image: heads(image, training=False), description.channels)
    return labelled(content, description, output_names(description))


def require_tensorflow_backend(job: str) -> None:
    if keras.backend.backend() != "tensorflow":
        raise InputError(
            f"{job} needs Keras's TensorFlow backend, and this is {keras.backend.backend()}. "
            "Save the model and use the meleye command, or set KERAS_BACKEND=tensorflow."
        )


def output_names(description: Description) -> list[str]:
    return [*(f"stride{stride}" for stride in description.strides), *description.outputs]


def image_spec(channels: int, size: Size | None = None) -> tf.TensorSpec:
    """One picture."""
    return tf.TensorSpec((1, *(size or (None, None))[::-1], channels), name="image")


def converted(outputs: Callable[[Any], Any], channels: int) -> bytes:
    """The float file of `outputs`, a function of one picture of any size."""
    graph = tf.function(outputs, autograph=False).get_concrete_function(image_spec(channels))
    return tf.lite.TFLiteConverter.from_concrete_functions([graph], graph).convert()


def labelled(content: bytes, description: Description, outputs: Sequence[str]) -> bytes:
    """`content` with named outputs, a signature and its description, and without the converter's long names."""
    file = flatbuffer_utils.convert_bytearray_to_object(content)
    graph = file.subgraphs[0]
    if description.size:
        _fix_shapes(content, graph, (1, *description.size[::-1], description.channels))
    names = dict(zip([*graph.inputs, *graph.outputs], ["image", *outputs], strict=True))
    for index, tensor in enumerate(graph.tensors):
        tensor.name = names.get(index, f"t{index}")
    ends = [[schema.TensorMapT(names[index], index) for index in end] for end in (graph.inputs, graph.outputs)]
    file.signatureDefs = [schema.SignatureDefT(*ends, signatureKey="serving_default")]
    file.metadata.append(schema.MetadataT(name=DESCRIPTION_KEY, buffer=len(file.buffers)))
    file.buffers.append(schema.BufferT(data=list(description.to_json().encode())))
    return bytes(flatbuffer_utils.convert_object_to_bytearray(file))


def _fix_shapes(content: bytes, graph: schema.SubGraphT, shape: tuple[int, ...]) -> None:
    """Give each tensor the shape that it has for an input of `shape`. The operators stay those of any size."""
    plain = OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES  # a delegate keeps its tensors' shapes to itself
    interpreter = Interpreter(model_content=content, num_threads=1, experimental_op_resolver_type=plain)
    (source,) = interpreter.get_input_details()
    interpreter.resize_tensor_input(source["index"], shape)
    interpreter.allocate_tensors()
    interpreter.set_tensor(source["index"], np.zeros(shape, source["dtype"]))
    interpreter.invoke()
    shapes = {details["index"]: details["shape"] for details in interpreter.get_tensor_details()}
    for index, tensor in enumerate(graph.tensors):
        tensor.shape, tensor.shapeSignature = shapes.get(index, tensor.shape), None
