"""Faults in labels that a script made, found before training starts and not inside `tf.data`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from meleye.core.attributes import Attributes
from meleye.core.errors import InputError
from meleye.core.labels import EyeLabel, LabelledImage


def check_labels(images: Sequence[LabelledImage], attributes: Attributes) -> None:
    """It reads no picture, so it is quick for any set."""
    if not len(images):
        raise InputError("There are no pictures to train on. Load some with meleye.datasets.load(path).")
    for image in images:
        if not isinstance(image, LabelledImage):
            raise InputError(f"A picture is a {type(image).__name__}. Give what meleye.datasets.load returns.")
        try:
            _check_picture(image)
            for eye in image.eyes:
                _check_eye(eye, attributes)
        except InputError as fault:
            raise InputError(f"{image.path}: {fault}") from None


def _check_picture(image: LabelledImage) -> None:
    pixels = image.pixels
    if pixels is None and not Path(image.path).is_file():
        raise InputError("There is no such file. Give the picture's path, or its `pixels`.")
    if pixels is not None and (getattr(pixels, "dtype", None) != np.uint8 or pixels.shape[2:] != (3,)):
        raise InputError("Its `pixels` are not (height, width, 3) uint8. Give meleye.io.images.as_picture(pixels).")
    for name, boxes in (("faces", image.faces), ("ignore", image.ignore)):
        if not (isinstance(boxes, np.ndarray) and boxes.shape[1:] == (4,) and np.isfinite(boxes).all()):
            raise InputError(f"Its `{name}` are no boxes. Give an (n, 4) array of finite x1, y1, x2, y2.")


def _check_eye(eye: EyeLabel, attributes: Attributes) -> None:
    if not isinstance(eye, EyeLabel):
        raise InputError(f"An eye is a {type(eye).__name__}. Give a meleye.datasets.EyeLabel.")
    replace(eye)  # a copy checks its fields, which may have been changed since
    if not np.isfinite(eye.box).all() or np.isinf(eye.landmarks).any():
        raise InputError("An eye's box or landmarks are not finite. Give numbers, and NaN for an unlabelled landmark.")
    for name, classes in attributes.items():
        if eye.attributes.get(name) not in (*classes, None):
            raise InputError(f"An eye's {name} is {eye.attributes[name]!r}. Give one of: {', '.join(classes)}.")
