"""Full-integer LiteRT files."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.tools import flatbuffer_utils
from tensorflow.lite.python.convert import mlir_quantize

from meleye.core import finder
from meleye.core.network import Description
from meleye.layers import ConvNorm
from meleye.models.graph import Parts, describe, parts_of
from meleye.runtime.conversion import Size, converted, labelled

# A tensor's range holds all of its values for this share of the inputs. The converter's own calibration holds them
# for every input, and so spends most of the 256 steps on a few glints: that doubles the error.
_INPUTS_COVERED = 0.85
_SIGMOID_REACH = 7.0  # beyond it, an int8 sigmoid no longer changes
_LINEAR = {getattr(schema.BuiltinOperator, name) for name in ("ADD", "CONV_2D", "MUL", "STRIDED_SLICE")}


def to_int8(model: keras.Model, inputs: Sequence[np.ndarray], size: Size | None = None) -> bytes:
    """One file for every input size, or for `size`, whose ranges suit the (1, height, width, channels) `inputs`.

    An output has one scale, so each level is split into groups of columns of like range.
    """
    description = replace(describe(model), size=size)
    content = _float_parts(_with_integer_activations(model), description)
    file = flatbuffer_utils.convert_bytearray_to_object(content)
    graph = file.subgraphs[0]
    for index, (low, high) in _ranges(content, file, inputs).items():
        graph.tensors[index].quantization = schema.QuantizationParametersT(min=[min(low, 0)], max=[max(high, 1e-3)])
    calibrated = bytes(flatbuffer_utils.convert_object_to_bytearray(file))
    content = mlir_quantize(calibrated, fully_quantize=True, input_data_type=tf.int8, output_data_type=tf.int8)
    count = (len(graph.outputs) - len(description.outputs)) // len(description.strides)
    names = [f"stride{stride}_{part}" for stride in description.strides for part in range(count)]
    return labelled(content, description, [*names, *description.outputs])


def _float_parts(copy: Parts, description: Description) -> bytes:
    """The float file whose outputs are the int8 file's."""
    producers = {id(layer.output): layer for layer in copy.heads().layers}
    heads = [producers[id(level)] for level in copy.levels]
    branches = keras.Model(copy.image, [*(head.input for head in heads), *copy.outputs.values()])
    split = _finder_parts if description.kind == "finder" else lambda head, raw: head.parts(raw)

    def parts(image: Any) -> list[Any]:
        raw = branches(image, training=False)
        raw = raw if isinstance(raw, list) else [raw]
        return [*map(split, heads, raw), *raw[len(heads) :]]

    return converted(parts, description.channels)


def _finder_parts(head: keras.layers.Conv2D, features: Any) -> list[Any]:
    """A convolution for each kind's score, and one for its other columns, which the score's range would round off."""
    step, offset = finder.Predicted.COLUMNS, finder.Predicted.OFFSET.start
    parts = [slice(a, b) for a, b in itertools.pairwise([0, offset, step, step + offset, 2 * step])]
    return [keras.ops.conv(features, head.kernel[..., part]) + head.bias[part] for part in parts]


def _ranges(content: bytes, file: schema.ModelT, inputs: Sequence[np.ndarray]) -> dict[int, np.ndarray]:
    """The lowest and highest value to keep, by the index of each tensor that is computed."""
    graph = file.subgraphs[0]
    computed = [*graph.inputs, *(index for operator in graph.operators for index in operator.outputs)]
    computed = [int(index) for index in computed if graph.tensors[index].type == schema.TensorType.FLOAT32]
    ranges, heads = {}, _head_tensors(file, set(computed))
    for index, (lows, highs) in zip(computed, _extremes(content, computed, inputs), strict=True):
        covered = 1.0 if index in heads else _INPUTS_COVERED  # a clipped score would tie with its neighbours
        ranges[index] = np.array([np.quantile(lows, 1 - covered), np.quantile(highs, covered)])
    for operator in graph.operators:
        code, source = _code(file, operator), ranges.get(operator.inputs[0], np.zeros(2))
        if code == schema.BuiltinOperator.LOGISTIC:
            source.clip(-_SIGMOID_REACH, _SIGMOID_REACH, out=source)
        elif code == schema.BuiltinOperator.ADD and _activation(operator) == schema.ActivationFunctionType.RELU6:
            source.clip(min=-3, out=source)  # hard-swish gives 0 for all below
    return ranges


def _head_tensors(file: schema.ModelT, computed: set[int]) -> set[int]:
    """The outputs, and the tensors that reach them through linear steps alone."""
    graph = file.subgraphs[0]
    wanted, heads = set(graph.outputs), set(graph.outputs)
    for operator in reversed(graph.operators):
        sources = computed.intersection(operator.inputs)
        linear = _code(file, operator) in _LINEAR and not _activation(operator) and len(sources) == 1
        if linear and operator.outputs[0] in wanted:
            heads.add(operator.outputs[0])
            wanted |= sources
    return heads


def _code(file: schema.ModelT, operator: schema.OperatorT) -> int:
    return flatbuffer_utils.get_builtin_code_from_operator_code(file.operatorCodes[operator.opcodeIndex])


def _activation(operator: schema.OperatorT) -> int:
    """The one that is fused into `operator`, or 0."""
    return getattr(operator.builtinOptions, "fusedActivationFunction", 0)


def _extremes(content: bytes, tensors: Sequence[int], inputs: Sequence[np.ndarray]) -> np.ndarray:
    """(tensors, 2, inputs): the least and the greatest value of each tensor for each input."""
    extremes = []
    for shape, batches in itertools.groupby(sorted(inputs, key=np.shape), np.shape):
        interpreter = Interpreter(model_content=content, num_threads=1, experimental_preserve_all_tensors=True)
        source = interpreter.get_input_details()[0]["index"]
        interpreter.resize_tensor_input(source, shape)
        interpreter.allocate_tensors()
        for batch in batches:
            interpreter.set_tensor(source, batch)
            interpreter.invoke()
            extremes.append([(values.min(), values.max()) for values in map(interpreter.get_tensor, tensors)])
    return np.transpose(extremes, (1, 2, 0))


def _with_integer_activations(model: keras.Model) -> Parts:
    """A copy whose activations are made of operators that XNNPACK runs in int8. Others take many times longer."""
    copy = parts_of(model, copy=True)
    swaps: dict[Any, Any] = {"hard_swish": _hard_swish, "mish": _mish}
    for layer in copy.heads()._flatten_layers():
        if isinstance(layer, ConvNorm):
            layer.activation = swaps.get(layer.activation, layer.activation)
    return copy


def _hard_swish(x: Any) -> Any:
    """Just off 3, so that the converter leaves an ADD and a MUL and makes no HARD_SWISH of them."""
    return x * tf.nn.relu6(x + 3.0001) * (1 / 6)


def _mish(x: Any) -> Any:
    """A fit with no division. It is within 0.003 of Mish, far less than an int8 step."""
    return x * tf.sigmoid(x + 3.0085 * tf.sigmoid(x - 1.905))
