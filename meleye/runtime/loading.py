"""A network behind one call, whatever file or model it came from."""

import os
import sys
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from meleye import weights
from meleye.core.errors import InputError
from meleye.core.network import Description, Network, fixed_size
from meleye.runtime import engines
from meleye.runtime.extras import import_tensorflow

_PROBE = (128, 128)
_REMEDY = "Give a .keras file, or what `meleye export` writes: a .tflite, .onnx or .xml file, or a SavedModel's folder."


def load_network(model: Any) -> Network:
    """The network of an exported or a `.keras` file, a shipped model's name, a Keras model, or a LiteRT file's bytes.

    Keras models are converted to LiteRT, which imports TensorFlow and takes some seconds. On Keras's other backends
    they run as they are. A `Network` stays as it is.
    """
    keras = sys.modules.get("keras")
    if keras and keras.backend.backend() != "tensorflow":
        from meleye import models
        from meleye.runtime.live import LiveNetwork

        if isinstance(model, str | os.PathLike) and Path(model).suffix == ".keras":
            model = models.load_model(model)
        if isinstance(model, keras.Model):
            return LiveNetwork(model)
    return model if isinstance(model, Network) else _ExportedNetwork(model)


class _ExportedNetwork:
    """A `Network` that threads may share, and that pickles."""

    def __init__(self, model: Any) -> None:
        self.name = os.fspath(model) if isinstance(model, str | os.PathLike) else "The model"
        self._threads = threading.local()
        self._start = _starter(model)
        try:
            width, height = fixed_size(self._engine().description) or _PROBE
            values = self(np.zeros((height, width, 3), np.float32))[0].shape[-1]
            self.description = Description.from_json(self._engine().description, values)
        except InputError:
            raise
        except Exception as error:  # each runtime refuses a file in its own way
            raise InputError(f"{self.name} is not a meleye model. {_REMEDY}") from error

    def __call__(self, pixels: np.ndarray) -> list[np.ndarray]:
        return self._engine().run(pixels)

    def _engine(self) -> engines.Engine:
        if not hasattr(self._threads, "engine"):
            self._threads.engine = self._start()
        return self._threads.engine

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_threads"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _threads=threading.local())


def is_shipped(model: Any) -> bool:
    """Whether `model` is a shipped model's name, and no model of that name is in the working folder."""
    if not isinstance(model, str | os.PathLike) or (path := Path(model)).is_file() or engines.is_saved_model(path):
        return False
    return path.as_posix() in weights.names()


def _starter(model: Any) -> Callable[[], engines.Engine]:
    """A call that starts the model's runtime, and that pickles. Only Keras and SavedModel files import TensorFlow."""
    if isinstance(model, bytes):
        return partial(engines.start_litert, model)
    if not isinstance(model, str | os.PathLike):
        return _starter(_converted(model))
    path = Path(model)
    if is_shipped(model):
        network, which = weights.parse(path.as_posix())
        ready = weights.SETS[which] / f"{network}.tflite"
        return _starter(ready if ready.exists() else _converted(path.as_posix()))
    if not path.exists():
        raise InputError(f"{path} does not exist. {_REMEDY if path.suffix else weights.hint()}")
    if engines.is_saved_model(path):
        return partial(engines.start_saved_model, path.resolve())
    if path.is_dir():
        raise InputError(f"{path} is a folder that holds no SavedModel. {_REMEDY}")
    if path.suffix in (".keras", ".h5"):
        return _starter(_converted(path))
    if path.suffix == ".onnx":
        return partial(engines.start_onnx, path.read_bytes())
    if path.suffix == ".xml":
        if not path.with_suffix(".bin").is_file():
            raise InputError(f"{path} lacks its weights. Put {path.with_suffix('.bin').name} beside it.")
        return partial(engines.start_openvino, path.read_bytes(), path.with_suffix(".bin").read_bytes())
    return _starter(path.read_bytes())


def _converted(model: Any) -> bytes:
    """The LiteRT file of a Keras model, of a path to one, or of a shipped model's name."""
    import_tensorflow()
    from meleye import models
    from meleye.models.zoo import build_shipped
    from meleye.runtime.conversion import to_litert

    if isinstance(model, str | Path):
        model = build_shipped(model) if isinstance(model, str) else models.load_model(model)
    return to_litert(model)
