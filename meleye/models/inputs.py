"""The picture that every network takes."""

from typing import Any

import keras

from meleye.core.errors import InputError

Shape = tuple[int | None, int | None, int]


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
