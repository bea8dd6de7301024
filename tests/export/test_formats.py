import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import cv2
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.tools import flatbuffer_utils

from meleye import EyeDetector, InputError, export, models, samples
from meleye.cli import main
from meleye.core.view import standardise
from meleye.export.int8 import to_int8
from meleye.io.images import read_image, write_image
from meleye.runtime.loading import load_network

FLOAT_FILES = ["eyes.tflite", "eyes.onnx", "eyes.xml", "eyes_saved"]


def operators(path):
    interpreter = Interpreter(str(path))
    interpreter.resize_tensor_input(0, (1, 96, 128, 3))
    interpreter.allocate_tensors()
    return [operator["op_name"] for operator in interpreter._get_ops_details()]


def description(path):
    if path.is_dir():
        return (path / "assets.extra" / "meleye.json").read_text()
    if path.suffix == ".xml":
        return ElementTree.parse(path).find("rt_info/meleye").get("value")
    if path.suffix == ".onnx":
        return next(
            note.value for note in pytest.importorskip("onnx").load(path).metadata_props if note.key == "meleye"
        )
    file = flatbuffer_utils.convert_bytearray_to_object(path.read_bytes())
    return next(bytes(file.buffers[note.buffer].data) for note in file.metadata if note.name == b"meleye")


@pytest.mark.parametrize("name", FLOAT_FILES)
def test_every_format_finds_the_shipped_detectors_eyes(exported, portrait, name):
    expected, detector = EyeDetector()(portrait), EyeDetector(exported(name))
    assert len(expected) == 2
    with ThreadPoolExecutor(2) as threads:
        results = [*threads.map(detector, [portrait] * 2), pickle.loads(pickle.dumps(detector))(portrait)]
    for eyes in results:
        np.testing.assert_allclose(eyes.landmarks, expected.landmarks, atol=0.05)


@pytest.mark.parametrize("name", [*FLOAT_FILES, "int8.tflite"])
def test_every_file_describes_itself(exported, eye_model, name):
    notes = json.loads(description(exported(name)))
    assert (notes["model"], notes["kind"], notes["strides"]) == (eye_model.name, "eyes", [16, 32])
    assert len(notes["landmarks"]) == len(notes["right_eye_order"]) == 29


@pytest.mark.parametrize("name", ["eyes.tflite", "int8.tflite"])
def test_litert_files_run_whole_on_built_in_fast_kernels(exported, name):
    names = operators(exported(name))
    assert names.count("DELEGATE") == 1
    assert not {"CUSTOM", "TILE", "SHAPE", "QUANTIZE", "DEQUANTIZE"} & set(names)
    assert not any(name.startswith("Flex") for name in names)


def test_int8_is_small_all_integer_and_close(exported, portrait):
    path = exported("int8.tflite")
    assert path.stat().st_size < 450_000
    assert {tensor["dtype"] for tensor in Interpreter(str(path)).get_tensor_details()} == {np.int8, np.int32}
    dimmer = portrait[10:, 20:] // 2
    expected, eyes = (sorted(EyeDetector(model)(dimmer), key=lambda eye: eye.box[0]) for model in (None, path))
    assert [eye.side for eye in eyes] == [eye.side for eye in expected] == ["right", "left"]
    for eye, true in zip(eyes, expected, strict=True):
        assert np.hypot(*(eye.landmarks - true.landmarks).T).mean() < 0.02 * (true.box[2] - true.box[0])


def test_int8_steps_in_a_box_size_are_under_a_tenth(exported):
    outputs = Interpreter(str(exported("int8.tflite"))).get_output_details()
    steps = [output["quantization"][0] for output in outputs if output["shape"][-1] == 4]
    assert len(steps) == 2
    assert max(steps) < 0.1  # sizes are logarithms


def test_int8_keeps_the_high_scores_of_rare_faces(portrait):
    model = models.build("face_sandglass", weights="pretrained")
    face = standardise(cv2.resize(portrait, (128, 96)))
    scene = read_image(samples.PHOTOGRAPH)[-192:]
    others = [standardise(cv2.resize(scene[:, x : x + 256], (128, 96))) for x in range(0, 240, 20)]
    network = load_network(to_int8(model, [pixels[None] for pixels in [face, *others]]))
    best = model(face[None]).numpy()[..., 4].max()
    assert best > 1
    assert max(level[..., 4].max() for level in network(face)) == pytest.approx(best, abs=0.7)


def test_onnx_runs_in_opencv_at_both_sizes_without_the_slow_mish(exported):
    path = exported("eyes.onnx")
    assert not {"Mish", "Softplus"} & {node.op_type for node in pytest.importorskip("onnx").load(path).graph.node}
    net, network = cv2.dnn.readNetFromONNX(str(path)), load_network(exported("eyes.tflite"))
    for size in [(288, 384), (96, 128)]:
        pixels = np.random.default_rng(0).normal(size=(*size, 3)).astype(np.float32)
        net.setInput(pixels[None])
        for found, expected in zip(net.forward(["stride16", "stride32"]), network(pixels), strict=True):
            np.testing.assert_allclose(found[0], expected, atol=0.01)


@pytest.mark.parametrize("name", ["eyes.onnx", "eyes.xml"])
def test_other_runtimes_load_with_no_tensorflow_no_telemetry_and_the_environment_unchanged(exported, name, tmp_path):
    code = (
        "import cv2, meleye, os, sys; before = dict(os.environ); meleye.EyeDetector(sys.argv[1]); "
        "print([m for m in sys.modules if m == 'tensorflow' or 'telemetry' in m or '.ovc' in m], os.environ == before,"
        "'openvino' not in sys.modules or callable(sys.modules['openvino'].convert_model))"
    )
    command, home = [sys.executable, "-c", code, exported(name)], {"HOME": str(tmp_path)}
    result = subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | home)
    assert result.stdout == "[] True True\n"
    assert all("XNNPACK" in line for line in result.stderr.splitlines())  # LiteRT's, which runs the shipped finder
    assert not list(tmp_path.iterdir())  # where either would keep the identifier that it reports


def test_a_grey_model_without_landmarks_exports_as_int8(calibration, tmp_path):
    model = models.build("el_yolo", input_shape=(288, 384, 1))
    assert export.save(model, tmp_path / "grey.tflite", calibrate=calibration).error < 0.1
    assert [level.shape for level in load_network(tmp_path / "grey.tflite")(np.ones((64, 96, 3), np.float32))] == [
        (4, 6, 9),
        (2, 3, 9),
    ]


def test_a_file_that_differs_from_keras_is_not_written(exported, tmp_path, monkeypatch):
    content = exported("eyes.tflite").read_bytes()
    monkeypatch.setattr("meleye.export.files.to_litert", lambda *_: content)
    (tmp_path / "old.tflite").write_bytes(b"old")
    with pytest.raises(InputError, match=r"old.tflite was not written, since it differs"):
        export.save(models.build("mel_yolo_extended"), tmp_path / "old.tflite", overwrite=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"old.tflite": b"old"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--out taken.tflite", "taken.tflite exists already"),
        ("--out weights.xml", "weights.bin exists already"),
        ("--out photos --format saved_model --overwrite", "photos is a folder that may hold other things"),
        ("--out taken.tflite --model taken.tflite --overwrite", "also an input"),
        ("--out a.tflite --model taken.tflite", "taken.tflite is not a .keras file"),
        ("--out a.tflite --model yolo", "yolo does not exist"),
        ("--out a.bin", "names no format"),
        ("--out a.tflite --format onnx", "End its name in .onnx"),
        ("--out a.tflite --int8", "go together"),
        ("--out a.onnx --int8 --calibrate photos", "int8 files are LiteRT files"),
        ("--out a.tflite --int8 --calibrate photos", "photos is no folder with pictures"),
    ],
)
def test_the_command_refuses_clearly_and_touches_nothing(tmp_path, monkeypatch, capsys, eye_model, arguments, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(models, "build", lambda *_, **__: eye_model)
    (tmp_path / "photos").mkdir()
    files = [tmp_path / name for name in ("taken.tflite", "weights.bin", "photos/notes.txt")]
    for file in files:
        file.write_text("mine")
    assert main(["export", *arguments.split()]) == 1
    assert message in capsys.readouterr().err
    assert {path: path.read_text() for path in tmp_path.rglob("*") if path.is_file()} == dict.fromkeys(files, "mine")


def test_the_command_exports_a_saved_face_model_over_an_older_folder(tmp_path, capfd, portrait):
    models.build("face_yolo_no_mscl").save(tmp_path / "mine.keras")
    capfd.readouterr()  # TensorFlow has a banner if this test is the first to use it
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "saved_model.pb").write_text("older")
    write_image(tmp_path / "a.png", portrait)
    out = str(tmp_path / "out")
    assert main(["export", f"--model={tmp_path}/mine.keras", "--format=saved_model", "--out", out, "--overwrite"]) == 0
    printed = capfd.readouterr()
    assert (printed.out.split(",")[0], printed.err) == (f"{out}: face_yolo_no_mscl", "")
    assert main(["faces", str(tmp_path / "a.png"), "--model", out]) == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.png", "mine.keras", "out"]


@pytest.mark.parametrize("name", ["a.tflite", "a.onnx", "a.xml", "a.keras", "a.weights.h5", "a.jpg", "folder", "gone"])
def test_a_detector_names_a_file_that_is_no_model(tmp_path, name):
    if name == "folder":
        (tmp_path / name).mkdir()
    elif name != "gone":
        (tmp_path / name).write_text("no model")
    with pytest.raises(InputError, match=f"{name}|pip install"):
        EyeDetector(tmp_path / name)
