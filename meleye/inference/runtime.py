"""Running a network on LiteRT."""

import os
import threading
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from meleye.core.errors import InputError
from meleye.core.quiet import without_banners

_SIZES_KEPT = 8  # each input size needs an interpreter of its own, of a few megabytes


class Network:
    """A detector's network, for inputs of any size. Threads may share it, and it pickles.

    Args:
        model: a `.tflite` or `.keras` file, a Keras model, or a LiteRT file's bytes. Keras models are converted, which
            imports TensorFlow and takes some seconds.
    """

    def __init__(self, model: Any) -> None:
        self.name = os.fspath(model) if isinstance(model, str | os.PathLike) else "The model"
        self._content = _litert_content(model)
        self._threads = threading.local()
        try:
            with without_banners():  # LiteRT has one, once in a process
                interpreter = Interpreter(model_content=self._content, num_threads=1)
                interpreter.resize_tensor_input(0, (1, 64, 64, interpreter.get_input_details()[0]["shape"][-1]))
                interpreter.allocate_tensors()
        except (ValueError, RuntimeError):
            raise InputError(f"{self.name} is not a model. Give a .keras or .tflite file made by meleye.") from None
        self.columns = [int(output["shape"][-1]) for output in interpreter.get_output_details()]  # of each head

    def __call__(self, pixels: np.ndarray) -> list[np.ndarray]:
        """From (height, width, channels) float32 to each level's (rows, columns, values), finest first."""
        if not hasattr(self._threads, "prepare"):
            content = self._content
            self._threads.prepare = lru_cache(_SIZES_KEPT)(lambda shape: _prepare(content, shape))
        interpreter, source, heads = self._threads.prepare(pixels.shape)
        interpreter.set_tensor(source, pixels[None])
        interpreter.invoke()
        return [interpreter.get_tensor(head)[0] for head in heads]

    def __reduce__(self) -> tuple:
        return Network, (self._content,)


def _litert_content(model: Any) -> bytes:
    if isinstance(model, bytes):
        return model
    if isinstance(model, str | os.PathLike):
        if not Path(model).is_file():
            raise InputError(f"{model} does not exist. Give a .keras or .tflite file.")
        if Path(model).suffix != ".keras":
            return Path(model).read_bytes()
        model = import_module("meleye").load_model(model)
    return import_module("meleye.export").to_litert(model)


def _prepare(content: bytes, shape: tuple[int, ...]) -> tuple[Interpreter, int, list[int]]:
    """An interpreter for inputs of `shape`, with the indices of its input and of its outputs, finest first."""
    interpreter = Interpreter(model_content=content, num_threads=1)
    source = interpreter.get_input_details()[0]["index"]
    interpreter.resize_tensor_input(source, (1, *shape))
    interpreter.allocate_tensors()
    outputs = sorted(interpreter.get_output_details(), key=lambda output: -output["shape"][1])
    return interpreter, source, [output["index"] for output in outputs]
