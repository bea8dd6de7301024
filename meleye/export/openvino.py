"""OpenVINO's pair of files, written by its runtime alone."""

from pathlib import Path

import keras

from meleye.core.network import DESCRIPTION_KEY
from meleye.runtime.conversion import describe
from meleye.runtime.extras import import_openvino


def write_openvino(model: keras.Model, litert: Path, path: Path) -> None:
    """Writes `path`, an `.xml` file, and the weights beside it as `.bin`, from the model's float LiteRT file."""
    openvino = import_openvino()
    graph = openvino.Core().read_model(litert)
    graph.set_rt_info(describe(model).to_json(), DESCRIPTION_KEY)
    openvino.save_model(graph, path, compress_to_fp16=False)
