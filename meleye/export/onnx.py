"""ONNX files. Mish stays a sigmoid and a few products, since ONNX Runtime's own is ten times slower."""

from pathlib import Path

import keras

from meleye.core.network import DESCRIPTION_KEY
from meleye.runtime.conversion import describe
from meleye.runtime.extras import import_extra

_OPSET = 17


def write_onnx(model: keras.Model, litert: Path, path: Path) -> None:
    """`litert` is the model's float file, in which normalisation is folded into the kernels already."""
    file, _ = import_extra("tf2onnx", "onnx").convert.from_tflite(str(litert), opset=_OPSET)
    file.graph.name, file.graph.doc_string = model.name, ""  # the converter writes the temporary file's path there
    file.metadata_props.add(key=DESCRIPTION_KEY, value=describe(model).to_json())
    path.write_bytes(file.SerializeToString())
