"""Giving a model its input and weights, and opening saved ones. Nothing in a file is run as code."""

import os
from pathlib import Path
from typing import Any

import keras

import meleye.losses  # noqa: F401  # Keras finds a saved model's loss and layers only once they are imported
from meleye import weights as shipped
from meleye.core.errors import InputError
from meleye.layers import AttributeHead, Standardise
from meleye.models.graph import grid_layers, parts_of

Shape = tuple[int | None, int | None, int]


def load_model(path: str | os.PathLike) -> keras.Model:
    """A `.keras` file as `model.save` wrote it, with its optimiser and loss, opened in Keras's safe mode."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. {'Give a .keras file.' if path.suffix else shipped.hint()}")
    if path.name.endswith(".weights.h5"):
        raise InputError(f"{path} holds only weights. Load them with meleye.models.build(name, weights=path).")
    if path.suffix != ".keras" or path.is_dir():  # Keras's older formats have no safe mode
        raise InputError(f"{path} is not a .keras file. Give one from model.save(); exported files go to a detector.")
    try:
        model = keras.saving.load_model(path, safe_mode=True)
    except Exception as error:  # each part of the archive fails in its own way
        raise InputError(
            f"{path} cannot be opened: it is damaged, is no Keras model, or has layers that are not Keras's or "
            "meleye's. Give a .keras file saved from a meleye model."
        ) from error
    if not grid_layers(model):
        raise InputError(f"{path} is a Keras model, but no meleye detector. Open it with keras.saving.load_model.")
    return model if any(isinstance(one, Standardise) for one in model._flatten_layers()) else _taking_pictures(model)


def with_weights(model: keras.Model, weights: str | os.PathLike | None) -> keras.Model:
    """`model` with shipped weights (see `weights.SETS`), those of a file, or its random ones for `None`."""
    if weights is None:
        return model
    if weights in shipped.SETS:
        kind, weights = "open" if weights == "open" else "shipped", shipped.SETS[weights] / f"{model.name}.weights.h5"
        if not weights.exists():
            raise InputError(f"{model.name} has no {kind} weights. Leave out `weights`, and train it.")
        model.get_layer("standardise").free_weights = kind == "open"  # a clone, as below, keeps it
        channels = model.input_shape[-1]
        if channels not in (1, 3):
            raise InputError(f"The shipped weights are for RGB or grey pictures, not {channels} channels. Give 3 or 1.")
        if channels == 1:
            in_colour = keras.models.clone_model(model, input_tensors=keras.Input((None, None, 3)))
            copy_weights(with_weights(in_colour, weights), model)
            return model
    if not Path(weights).is_file():
        raise InputError(f"{weights} does not exist. Give 'pretrained', 'open', or a .weights.h5 or .keras file.")
    try:
        model.load_weights(weights)
    except Exception as error:  # as above
        raise InputError(
            f"{weights} holds no weights that fit this {model.name}. "
            "Give a .weights.h5 or .keras file saved from a model that was built with the same arguments."
        ) from error
    return model


def copy_weights(source: keras.Model, model: keras.Model) -> None:
    """Into a model of the same layers, which may also have attributes' heads, or take grey pictures."""
    model.get_layer("standardise").free_weights = source.get_layer("standardise").free_weights
    layers = [[one for one in m.layers if one.weights and not isinstance(one, AttributeHead)] for m in (source, model)]
    for old, new in zip(*layers, strict=True):
        # Summed over the colours, the first kernel gives for grey what it gave for three equal channels.
        pairs = zip(old.get_weights(), new.weights, strict=True)
        new.set_weights([one if one.shape == tuple(own.shape) else one.sum(2, keepdims=True) for one, own in pairs])


def picture_input(shape: Shape, multiple: int = 32) -> tuple[Any, Any]:
    """A `keras.Input` for pictures of any size, and the same standardised. `shape`'s sides are those shown."""
    if len(shape) != 3 or any(side is not None and (side <= 0 or side % multiple) for side in shape[:2]):
        raise InputError(
            f"input_shape is {shape}. Give (height, width, channels) with sides that are multiples of {multiple}, "
            "such as (288, 384, 3), or (None, None, 3)."
        )
    # Keras would hold every model that is built on this input to its size, and training mixes frames with crops.
    image = keras.Input((None, None, shape[-1]), name="image")
    return image, Standardise(multiple, shape[:2], name="standardise")(image)


def _taking_pictures(model: keras.Model) -> keras.Model:
    """A model that 0.1.0 saved, with `Standardise` in front, and its optimiser as it was."""
    image, x = picture_input(model.inputs[0].shape[1:], 1 if model.name.startswith(("face_yolo", "facebox")) else 32)
    parts = parts_of(model, copy=True, image=x)
    outputs = [parts.predictions, *parts.outputs.values()]
    renewed = keras.Model(image, outputs if parts.outputs else parts.predictions, name=model.name)
    if model.compiled:
        renewed.compile_from_config(model.get_compile_config())
        for new, old in zip(renewed.optimizer.variables, model.optimizer.variables, strict=False):
            new.assign(old)
    return renewed
