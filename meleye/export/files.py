"""Exporting: convert, run the result against Keras, and only then put it in place."""

import errno
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import keras
import numpy as np
import tensorflow as tf

from meleye import samples
from meleye.core.errors import InputError
from meleye.core.network import Network
from meleye.export.int8 import to_int8
from meleye.export.probes import network_inputs, pictures_under
from meleye.export.writers import write_onnx, write_openvino, write_saved_model
from meleye.io.files import check_free, naming, writing
from meleye.models.graph import describe, parts_of
from meleye.runtime.conversion import Size, to_litert
from meleye.runtime.engines import format_of, is_saved_model
from meleye.runtime.loading import load_network

# Of `Agreement.error`. Float files differ only by rounding; an int8 file beyond its limit has lost the picture.
_FLOAT_LIMIT, _INT8_LIMIT = 1e-3, 0.75
_CHECKED_INPUTS = 8
_LARGEST_SIDE = 4096


@dataclass(frozen=True)
class Agreement:
    """How an exported file compared with Keras."""

    sizes: list[tuple[int, int]]  # width and height of the inputs that both ran
    error: float  # the worst output column's RMS difference, over its standard deviation (or over 1, if that is more)


def save(
    model: keras.Model,
    path: str | os.PathLike,
    format: str | None = None,
    calibrate: str | os.PathLike | None = None,
    overwrite: bool = False,
    size: Size | None = None,
) -> Agreement:
    """Write `model` for another runtime. Nothing is written unless the result agrees with Keras.

    Args:
        format: `"litert"`, `"onnx"`, `"openvino"` or `"saved_model"`; by default the one that the suffix names.
        calibrate: a folder with pictures somewhere under it. It makes a LiteRT file full-integer int8.
        size: a fixed input width and height, multiples of 32, which phones and accelerators need.
    """
    path = Path(path)
    format = format_of(path, format)
    if calibrate is not None and format != "litert":
        raise InputError(f"int8 files are LiteRT files, and the format is {format}. Export to a .tflite file.")
    if size is not None:
        size = _checked_size(size)
    for output in [path.with_suffix(".bin"), path] if format == "openvino" else [path]:
        check_free(output, overwrite)
        if output.is_dir() and not (format == "saved_model" and is_saved_model(output)):
            raise InputError(f"{output} is a folder that may hold other things. Choose another output.")
    pictures = [samples.PHOTOGRAPH, samples.CLOSE_UP] if calibrate is None else pictures_under(calibrate)

    content, description = to_litert(model, size), replace(describe(model), size=size)
    inputs = network_inputs(content, pictures)
    # The drafts go in a folder, since OpenVINO's two files must share a name.
    with writing(path.parent) as folder, naming(path), _reporting_a_full_disk():
        folder.mkdir()
        draft = folder / path.name
        if format == "litert":
            draft.write_bytes(content if calibrate is None else to_int8(model, inputs, size))
        elif format == "saved_model":
            write_saved_model(model, description, draft)
        else:
            litert = folder / "float.tflite"
            litert.write_bytes(content)
            (write_onnx if format == "onnx" else write_openvino)(description, litert, draft)
            litert.unlink()
        checked = [
            _resized(batch, size) if size else batch for batch in inputs[:: max(1, len(inputs) // _CHECKED_INPUTS)]
        ]
        with tf.device("CPU"):  # a GPU multiplies in TF32, which would fail sound files
            agreement = _compare(load_network(draft), model, checked)
        if not agreement.error <= (_FLOAT_LIMIT if calibrate is None else _INT8_LIMIT):
            raise InputError(
                f"{path} was not written, since it differs from the Keras model by {agreement.error:.2g} of an "
                "output's spread. Check that the weights are finite, and calibrate int8 on pictures like those in use."
            )
        if format == "saved_model" and path.is_file():
            path.unlink()  # a folder cannot be renamed onto a file
    return agreement


@contextmanager
def _reporting_a_full_disk() -> Iterator[None]:
    """TensorFlow and OpenVINO write from C++, and only the words of their errors tell that the disk was full."""
    try:
        yield
    except Exception as error:
        if re.search("No space left|File too large|quota exceeded|iostream error", str(error)):
            raise OSError(errno.ENOSPC, "No space left on device") from error
        raise


def _checked_size(size: Size) -> Size:
    if np.shape(size) != (2,) or any(not 64 <= side <= _LARGEST_SIDE or side % 32 for side in size):
        raise InputError(
            f"size is {size}. Give a width and a height that are multiples of 32, from 64 to {_LARGEST_SIDE}, "
            "such as 128 and 96."
        )
    return int(size[0]), int(size[1])


def _resized(batch: np.ndarray, size: Size) -> np.ndarray:
    return cv2.resize(batch[0], size).reshape(1, *size[::-1], -1)


def _compare(network: Network, model: keras.Model, inputs: Sequence[np.ndarray]) -> Agreement:
    heads = parts_of(model, copy=True).heads()
    true = [_cells([np.asarray(level)[0] for level in keras.tree.flatten(heads(batch))]) for batch in inputs]
    found = [_cells(network(batch[0])) for batch in inputs]
    errors = []
    for true_level, found_level in zip(zip(*true, strict=True), zip(*found, strict=True), strict=True):
        expected = np.concatenate(true_level)
        difference = np.sqrt(np.square(np.concatenate(found_level) - expected).mean(0))
        errors.append(np.max(difference / np.maximum(expected.std(0), 1)))
    return Agreement(sorted({(batch.shape[2], batch.shape[1]) for batch in inputs}), float(np.max(errors)))


def _cells(levels: Sequence[np.ndarray]) -> list[np.ndarray]:
    return [level.reshape(-1, level.shape[-1]) for level in map(np.atleast_1d, levels)]
