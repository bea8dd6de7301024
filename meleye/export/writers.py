"""ONNX, OpenVINO and SavedModel files. The first two are made from the float LiteRT file, whose kernels are folded."""

from pathlib import Path

import keras
import tensorflow as tf

from meleye.core.network import DESCRIPTION_KEY, Description
from meleye.models.graph import parts_of
from meleye.runtime.conversion import image_spec, output_names
from meleye.runtime.engines import SAVED_MODEL_DESCRIPTION
from meleye.runtime.extras import import_extra, import_openvino

_OPSET = 17


def write_onnx(description: Description, litert: Path, path: Path) -> None:
    """Mish stays a sigmoid and a few products, since ONNX Runtime's own is ten times slower."""
    file, _ = import_extra("tf2onnx", "onnx").convert.from_tflite(str(litert), opset=_OPSET)
    file.graph.name, file.graph.doc_string = (
        description.model,
        "",
    )  # the converter writes the temporary file's path there
    file.metadata_props.add(key=DESCRIPTION_KEY, value=description.to_json())
    path.write_bytes(file.SerializeToString())


def write_openvino(description: Description, litert: Path, path: Path) -> None:
    """Writes `path`, an `.xml` file, and the weights beside it as `.bin`."""
    openvino = import_openvino()
    graph = openvino.Core().read_model(litert)
    graph.set_rt_info(description.to_json(), DESCRIPTION_KEY)
    openvino.save_model(graph, path, compress_to_fp16=False)


def write_saved_model(model: keras.Model, description: Description, folder: Path) -> None:
    """One signature, from `image` to an output for each stride."""
    heads = parts_of(model, copy=True).heads()

    def serve(image: tf.Tensor) -> dict[str, tf.Tensor]:
        return dict(zip(output_names(description), keras.tree.flatten(heads(image, training=False)), strict=True))

    module = tf.Module()
    module.weights = [weight.value for weight in heads.weights]
    module.serve = tf.function(serve, [image_spec(description.channels, description.size)], autograph=False)
    tf.saved_model.save(
        module, str(folder), module.serve, tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    )
    (folder / SAVED_MODEL_DESCRIPTION).parent.mkdir()
    (folder / SAVED_MODEL_DESCRIPTION).write_text(description.to_json())
