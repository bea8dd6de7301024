"""The libraries that an install may leave out, imported with their usage reports off."""

import builtins
import os
import sys
import threading
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType, SimpleNamespace
from typing import Any

from meleye.core.errors import InputError

_ONNX_OPT_OUT = "ORT_DISABLE_TELEMETRY"
_OPENVINO_CONVERTER = "openvino.tools.ovc"
_importing = threading.Lock()


def import_extra(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"This format needs {module}. Install it with: pip install 'meleye[{extra}]'") from error


def import_tensorflow() -> ModuleType:
    try:
        return import_module("tensorflow")
    except ModuleNotFoundError as error:  # an install for inference alone
        raise InputError("This model needs TensorFlow. Give an exported file, or: pip install tensorflow") from error


def import_onnxruntime() -> ModuleType:
    """It reports as it loads, unless a variable says not to. That is set for the first import, and no longer."""
    with _importing:
        borrowed = "onnxruntime" not in sys.modules and _ONNX_OPT_OUT not in os.environ
        if borrowed:
            os.environ[_ONNX_OPT_OUT] = "1"
        try:
            runtime = import_extra("onnxruntime", "onnx")
        finally:
            if borrowed:
                del os.environ[_ONNX_OPT_OUT]
    runtime.disable_telemetry_events()  # for the Windows builds that ignore the variable
    return runtime


def import_openvino() -> ModuleType:
    """Its converter reports as it is imported, so that import waits until someone calls `openvino.convert_model`."""
    with _importing:
        if "openvino" not in sys.modules and (spec := find_spec("openvino")) and spec.loader:
            package = sys.modules["openvino"] = module_from_spec(spec)
            vars(package)["__builtins__"] = vars(builtins) | {"__import__": _import_but_for_converter}
            try:
                spec.loader.exec_module(package)
            except BaseException:
                del sys.modules["openvino"]  # as after any import that fails
                raise
    return import_extra("openvino", "openvino")


def _import_but_for_converter(name: str, *args: Any) -> Any:
    return SimpleNamespace(convert_model=_convert_model) if name == _OPENVINO_CONVERTER else __import__(name, *args)


def _convert_model(*args: Any, **kwargs: Any) -> Any:
    return import_module(_OPENVINO_CONVERTER).convert_model(*args, **kwargs)
