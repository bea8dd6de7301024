"""A network behind one call, whatever file or model it came from."""

import os
import threading
from collections.abc import Callable
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from meleye import weights
from meleye.core.errors import InputError
from meleye.inference import engines

_PROBE = (128, 128, 3)
_REMEDY = "Give a .keras file, or what `meleye export` writes: a .tflite, .onnx or .xml file, or a SavedModel's folder."


class Network:
    """A detector's network, for inputs of any size. Threads may share it, and it pickles.

    Args:
        model: an exported or a `.keras` file, a shipped model's name, a Keras model, or a LiteRT file's bytes.
            Keras models are converted to LiteRT, which imports TensorFlow and takes some seconds.
    """

    def __init__(self, model: Any) -> None:
        self.name = os.fspath(model) if isinstance(model, str | os.PathLike) else "The model"
        self._threads = threading.local()
        self._start = _starter(model)
        try:
            levels = self._engine()(np.zeros(_PROBE, np.float32))
        except InputError:
            raise
        except Exception as error:  # each runtime refuses a file in its own way
            raise InputError(f"{self.name} is not a meleye model. {_REMEDY}") from error
        if not levels or any(level.ndim != 3 for level in levels):
            raise InputError(f"{self.name} is not a meleye model. {_REMEDY}")
        self.columns = [level.shape[-1] for level in levels]

    def __call__(self, pixels: np.ndarray) -> list[np.ndarray]:
        """From (height, width, 3) float32 to each level's (rows, columns, values), finest first."""
        return self._engine()(pixels)

    def _engine(self) -> engines.Engine:
        if not hasattr(self._threads, "engine"):
            self._threads.engine = self._start()
        return self._threads.engine

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_threads"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _threads=threading.local())


def _starter(model: Any) -> Callable[[], engines.Engine]:
    """A call that starts the model's runtime, and that pickles. Only Keras and SavedModel files import TensorFlow."""
    if isinstance(model, bytes):
        return partial(engines.start_litert, model)
    if not isinstance(model, str | os.PathLike):
        return _starter(_with_tensorflow("export").to_litert(model))
    path = Path(model)
    if not path.exists() and os.fspath(model) in weights.names():
        ready = weights.FOLDER / f"{path}.tflite"
        return _starter(ready if ready.exists() else _with_tensorflow("models").build(path.name, weights="pretrained"))
    if not path.exists():
        raise InputError(f"{path} does not exist. {_REMEDY}")
    if engines.is_saved_model(path):
        return partial(_start_saved_model, str(path.resolve()))
    if path.is_dir():
        raise InputError(f"{path} is a folder that holds no SavedModel. {_REMEDY}")
    if path.suffix in (".keras", ".h5"):
        return _starter(_with_tensorflow("models").load_model(path))
    if path.suffix == ".onnx":
        return partial(engines.start_onnx, path.read_bytes())
    if path.suffix == ".xml":
        if not path.with_suffix(".bin").is_file():
            raise InputError(f"{path} lacks its weights. Put {path.with_suffix('.bin').name} beside it.")
        return partial(engines.start_openvino, path.read_bytes(), path.with_suffix(".bin").read_bytes())
    return _starter(path.read_bytes())


def _start_saved_model(folder: str) -> engines.Engine:
    return _with_tensorflow("export.saved_model").start_saved_model(folder)


def _with_tensorflow(module: str) -> Any:
    try:
        return import_module(f"meleye.{module}")
    except ModuleNotFoundError as error:  # an install for inference alone
        raise InputError("This model needs TensorFlow. Give an exported file, or: pip install tensorflow") from error
