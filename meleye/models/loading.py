"""Giving a model its input and weights, and opening saved ones. Nothing in a file is run as code."""

import os
from pathlib import Path
from typing import Any

import keras

import meleye.losses  # noqa: F401  # Keras finds a saved model's loss and layers only once they are imported
from meleye import weights as shipped
from meleye.core.errors import InputError
from meleye.layers import GridDecoder

Shape = tuple[int | None, int | None, int]


def load_model(path: str | os.PathLike) -> keras.Model:
    """A `.keras` file as `model.save` wrote it, with its optimiser and loss, opened in Keras's safe mode."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist. Give a .keras file.")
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
    return accept_any_size(model)


def with_weights(model: keras.Model, weights: str | os.PathLike | None) -> keras.Model:
    """`model` with `"pretrained"` weights, those of a file, or its random ones for `None`."""
    if weights is None:
        return model
    if weights == "pretrained":
        weights = shipped.FOLDER / f"{model.name}.weights.h5"
        if not weights.exists():
            raise InputError(f"{model.name} has no shipped weights. Leave out `weights`, and train it.")
    if not Path(weights).is_file():
        raise InputError(f"{weights} does not exist. Give 'pretrained', or a .weights.h5 or .keras file.")
    try:
        model.load_weights(weights)
    except Exception as error:  # as above
        raise InputError(
            f"{weights} holds no weights that fit this {model.name}. "
            "Give a .weights.h5 or .keras file saved from a model that was built with the same arguments."
        ) from error
    return model


def grid_layers(model: keras.Model) -> list[keras.layers.Layer]:
    """The layers that place a detector's cells on their grids, finest first."""
    found = [layer for layer in getattr(model, "layers", ()) if getattr(layer, "places_on_grid", False)]
    return sorted(found, key=lambda layer: layer.stride)


def task_of(model: keras.Model) -> str:
    """What a detector finds: `"eyes"` or `"faces"`."""
    return "eyes" if isinstance(grid_layers(model)[0], GridDecoder) else "faces"


def picture_input(shape: Shape) -> Any:
    """A `keras.Input` of `shape`, whose sides are multiples of 32 or `None`."""
    if len(shape) != 3 or any(side is not None and (side <= 0 or side % 32) for side in shape[:2]):
        raise InputError(
            f"input_shape is {shape}. Give (height, width, channels) with sides that are multiples of 32, "
            "such as (288, 384, 3), or (None, None, 3)."
        )
    return keras.Input(shape, name="image")


def accept_any_size(model: keras.Model) -> keras.Model:
    """Let `model` run on other sizes than it was built for. Training mixes whole frames with small crops."""
    model.input_spec = keras.InputSpec(shape=(None, None, None, model.input_shape[-1]), name="image")
    return model
