"""ONNX, OpenVINO and SavedModel files. The first two are made from the float LiteRT file, whose kernels are folded."""

from pathlib import Path

import keras
import tensorflow as tf

from meleye.core.network import DESCRIPTION_KEY
from meleye.runtime.conversion import cut_at_grid, describe, image_spec, level_names
from meleye.runtime.engines import SAVED_MODEL_DESCRIPTION
from meleye.runtime.extras import import_extra, import_openvino

_OPSET = 17


def write_onnx(model: keras.Model, litert: Path, path: Path) -> None:
    """Mish stays a sigmoid and a few products, since ONNX Runtime's own is ten times slower."""
    file, _ = import_extra("tf2onnx", "onnx").convert.from_tflite(str(litert), opset=_OPSET)
    file.graph.name, file.graph.doc_string = model.name, ""  # the converter writes the temporary file's path there
    file.metadata_props.add(key=DESCRIPTION_KEY, value=describe(model).to_json())
    path.write_bytes(file.SerializeToString())


def write_openvino(model: keras.Model, litert: Path, path: Path) -> None:
    """Writes `path`, an `.xml` file, and the weights beside it as `.bin`."""
    openvino = import_openvino()
    graph = openvino.Core().read_model(litert)
    graph.set_rt_info(describe(model).to_json(), DESCRIPTION_KEY)
    openvino.save_model(graph, path, compress_to_fp16=False)


def write_saved_model(model: keras.Model, folder: Path) -> None:
    """One signature, from `image` to an output for each stride."""
    heads = cut_at_grid(model)

    def serve(image: tf.Tensor) -> dict[str, tf.Tensor]:
        return dict(zip(level_names(model), keras.tree.flatten(heads(image, training=False)), strict=True))

    module = tf.Module()
    module.weights = [weight.value for weight in heads.weights]
    module.serve = tf.function(serve, [image_spec(model.inputs[0].shape[-1])], autograph=False)
    tf.saved_model.save(
        module, str(folder), module.serve, tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    )
    (folder / SAVED_MODEL_DESCRIPTION).parent.mkdir()
    (folder / SAVED_MODEL_DESCRIPTION).write_text(describe(model).to_json())
