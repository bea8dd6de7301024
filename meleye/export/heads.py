"""The part of a model that is exported. It ends before the grid, so one file serves every input size."""

import json
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from meleye import __version__
from meleye.core import grid, landmarks
from meleye.core.errors import InputError
from meleye.models.loading import accept_any_size, grid_layers, task_of

DESCRIPTION_KEY = "meleye"
_PREPROCESSING = (
    "RGB from 0 to 255, less the mean of the channels' means, over (the mean of the channels' standard deviations "
    "+ 0.5). Take both over the part that the picture covers, and fill the rest with 0."
)
_EYE_COLUMNS = [
    "centre x = (column + sigmoid(value)) * stride",
    "centre y = (row + sigmoid(value)) * stride",
    "width = exp(value)",
    "height = exp(value)",
    "score = sigmoid(value)",
    f"4 logits of a softmax: {', '.join(grid.CLASSES)}",
    "any further pairs are landmarks: x = (column + 0.5) * stride + value, y = (row + 0.5) * stride + value",
]
_FACE_PLANES = [
    "centre x = (column + 0.5) * stride + value",
    "centre y = (row + 0.5) * stride + value",
    "width = exp(value)",
    "height = exp(value)",
    "score = sigmoid(value)",
]


def cut_at_grid(model: keras.Model) -> keras.Model:
    """`model` up to the layers that place its cells on a grid: one (batch, h, w, columns) output for each level."""
    heads = [layer.input for layer in _grids(model)]
    return accept_any_size(keras.Model(model.inputs[0], heads))


def level_names(model: keras.Model) -> list[str]:
    return [f"stride{layer.stride}" for layer in _grids(model)]


def frozen(outputs: Callable[[Any], Any], channels: int) -> Any:
    """`outputs` as a graph for one picture of any size, with the weights as constants."""
    signature = tf.TensorSpec((1, None, None, channels), name="image")
    return convert_variables_to_constants_v2(tf.function(outputs, autograph=False).get_concrete_function(signature))


def describe(model: keras.Model) -> str:
    """The JSON that an exported file carries, for someone who has the file and nothing else."""
    strides = [layer.stride for layer in _grids(model)]
    channels = model.inputs[0].shape[-1]
    description = {
        "meleye": __version__,
        "model": model.name,
        "task": task_of(model),
        "input": {
            "shape": [1, "height", "width", channels],
            "multiple": max(32, *strides),
            "preprocessing": _PREPROCESSING + (" Then average the channels." if channels == 1 else ""),
        },
        "strides": strides,
        "outputs": "[1, rows, columns, values] for each stride. An int8 file splits the values: join them in order.",
    }
    if task_of(model) == "faces":
        return json.dumps(description | {"values": "5 planes of one value an anchor", "planes": _FACE_PLANES})
    return json.dumps(
        description
        | {
            "values": _EYE_COLUMNS,
            "landmarks": landmarks.NAMES,
            "right_eye_order": landmarks.MIRROR.tolist(),
            "frame_size": grid.FRAME_SIZE,
            "zoom": {"size": grid.ZOOM_SIZE, "box_width": round(grid.ZOOM_BOX_SHARE * grid.ZOOM_SIZE[0])},
        }
    )


def _grids(model: keras.Model) -> list[keras.layers.Layer]:
    if found := grid_layers(model):
        return found
    name = f"The model {model.name!r}" if isinstance(model, keras.Model) else f"A {type(model).__name__}"
    raise InputError(f"{name} is no meleye detector. Give a model file, or one from meleye.models.build(name).")
