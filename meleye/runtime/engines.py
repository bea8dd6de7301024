"""The runtimes that run exported files. Each is started once in a thread, and uses one core."""

import json
import math
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

from meleye.core.errors import InputError
from meleye.core.network import DESCRIPTION_KEY
from meleye.runtime.extras import import_onnxruntime, import_openvino, import_tensorflow

Run = Callable[[np.ndarray], list[np.ndarray]]  # as `Network.__call__`

SUFFIXES = {"litert": ".tflite", "onnx": ".onnx", "openvino": ".xml", "saved_model": None}  # the last is a folder
SAVED_MODEL_DESCRIPTION = Path("assets.extra", f"{DESCRIPTION_KEY}.json")  # where TensorFlow keeps notes
_LEVEL = re.compile(r"stride(\d+)(_\d+)?")
_SIZES_KEPT = 8  # each input size needs an interpreter of its own, of a few megabytes


class Engine(NamedTuple):
    run: Run
    description: str | bytes  # the file's JSON


def start_litert(content: bytes) -> Engine:
    """For a float or an int8 file."""
    prepare = lru_cache(_SIZES_KEPT)(lambda size: _litert_at(content, size))
    file = schema.Model.GetRootAs(content)
    notes = {note.Name(): note.Buffer() for note in map(file.Metadata, range(file.MetadataLength()))}
    description = file.Buffers(notes[DESCRIPTION_KEY.encode()]).DataAsNumpy().tobytes()
    return Engine(lambda pixels: prepare(pixels.shape[:2])(pixels), description)


def start_onnx(content: bytes) -> Engine:
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(content, options, ["CPUExecutionProvider"])
    (source,) = session.get_inputs()

    def run(pixels: np.ndarray) -> list[np.ndarray]:
        _check_size(pixels, source.shape)
        return [level[0] for level in session.run(None, {source.name: as_batch(pixels, source.shape[-1])})]

    return Engine(run, session.get_modelmeta().custom_metadata_map[DESCRIPTION_KEY])


def start_openvino(graph: bytes, weights: bytes) -> Engine:
    core = import_openvino().Core()
    model = core.read_model(graph, weights)
    channels = model.input().partial_shape[3].get_length()
    # Left to itself, it takes 16-bit floats where the processor has them, which moves landmarks.
    options = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1, "ENABLE_CPU_PINNING": False}

    @lru_cache(_SIZES_KEPT)
    def prepare(size: tuple[int, int]) -> Any:
        sized = model.clone()
        sized.reshape([1, *size, channels])
        return core.compile_model(sized, "CPU", options).create_infer_request()

    def run(pixels: np.ndarray) -> list[np.ndarray]:
        return [level[0] for level in prepare(pixels.shape[:2]).infer(as_batch(pixels, channels)).values()]

    return Engine(run, model.get_rt_info(DESCRIPTION_KEY).astype(str))


def start_saved_model(folder: Path) -> Engine:
    tf = import_tensorflow()
    module = tf.saved_model.load(str(folder))
    shape, description = module.serve.input_signature[0].shape, (folder / SAVED_MODEL_DESCRIPTION).read_bytes()
    added = json.loads(description).get("added_outputs", [])

    def run(pixels: np.ndarray) -> list[np.ndarray]:
        _check_size(pixels, shape.as_list())
        outputs = module.serve(as_batch(pixels, shape[-1]))
        return [outputs[name].numpy()[0] for name in [*sorted(outputs.keys() - added, key=_stride), *added]]

    return Engine(run, description)


def as_batch(pixels: np.ndarray, channels: int) -> np.ndarray:
    """(1, height, width, `channels`): a network for grey pictures gets the mean of the colours."""
    return pixels[None] if pixels.shape[-1] == channels else pixels.mean(-1, keepdims=True)[None]


def format_of(path: Path, format: str | None) -> str:
    """Of a file that is to be written. Detectors tell a format by the suffix, so the two must agree."""
    named = next((name for name, suffix in SUFFIXES.items() if suffix == path.suffix), None)
    if format is None and named is None:
        raise InputError(f"{path} names no format. End it in .tflite, .onnx or .xml, or give the format.")
    if format is not None and format not in SUFFIXES:
        raise InputError(f"The format is {format!r}. Give one of: {', '.join(SUFFIXES)}.")
    if format not in (None, "saved_model", named):
        raise InputError(f"{path} does not suit the format {format}. End its name in {SUFFIXES[format or '']}.")
    return format or named or ""


def is_saved_model(path: Path) -> bool:
    return (path / "saved_model.pb").is_file()


def _stride(name: str) -> float:
    """Of the output called `name`. Heads that a user added come last."""
    level = _LEVEL.fullmatch(name)
    return int(level[1]) if level else math.inf


def _check_size(pixels: np.ndarray, shape: Sequence[Any]) -> None:
    if isinstance(shape[1], int) and tuple(shape[1:3]) != pixels.shape[:2]:
        raise InputError(
            f"The model takes only {shape[2]}×{shape[1]} pixels, and a detector needs several sizes. "
            "Export it without --size."
        )


def _litert_at(content: bytes, size: tuple[int, int]) -> Run:
    interpreter = Interpreter(model_content=content, num_threads=1)
    (source,) = interpreter.get_input_details()
    channels = int(source["shape"][-1])
    interpreter.resize_tensor_input(source["index"], (1, *size, channels))
    interpreter.allocate_tensors()
    outputs = sorted(interpreter.get_output_details(), key=lambda output: _stride(output["name"]))
    levels: dict[str, list[dict[str, Any]]] = {}  # an int8 file has stride16_0, stride16_1 and so on
    for output in outputs:
        level = _LEVEL.fullmatch(output["name"])
        levels.setdefault(level[1] if level else output["name"], []).append(output)

    def run_float(pixels: np.ndarray) -> list[np.ndarray]:
        interpreter.set_tensor(source["index"], as_batch(pixels, channels))
        interpreter.invoke()
        return [interpreter.get_tensor(output["index"])[0] for output in outputs]

    def real(output: dict[str, Any]) -> np.ndarray:
        scale, zero = output["quantization"]
        return (interpreter.get_tensor(output["index"])[0].astype(np.float32) - zero) * scale

    def run_int8(pixels: np.ndarray) -> list[np.ndarray]:
        scale, zero = source["quantization"]
        rows = as_batch(pixels, channels).reshape(size[0], -1)
        steps = cv2.addWeighted(rows, 1 / scale, rows, 0, zero, dtype=cv2.CV_8S)  # scales, rounds and clips in one pass
        interpreter.set_tensor(source["index"], steps.reshape(1, *size, channels))
        interpreter.invoke()
        return [np.concatenate([np.atleast_1d(real(part)) for part in parts], axis=-1) for parts in levels.values()]

    return run_int8 if source["dtype"] == np.int8 else run_float
