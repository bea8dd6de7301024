"""docs/deployment.md must be enough to use an exported file, and to install without TensorFlow."""

import json
import re
import runpy
import subprocess
import sys
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from scipy.special import expit

import meleye
from meleye import export, models, samples
from meleye.core.landmarks import renumber
from meleye.core.network import Description
from meleye.core.view import standardise
from meleye.inference.propose import decode
from meleye.inference.settings import DetectorSettings
from meleye.runtime.loading import load_network

PAGE = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text("utf-8")


@pytest.fixture(scope="module")
def port():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("decoders.py"))))


def untrained(name):
    model, rng = models.build(name), np.random.default_rng(0)
    for weight in model.weights:
        if not weight.numpy().any():  # the heads start at zero, which would hide a mix-up of columns
            weight.assign(rng.normal(0, 0.03, weight.shape))
    return model


def test_the_input_is_the_detectors(port, portrait):
    x = port.prepare(portrait)
    assert x.shape == (1, 288, 384, 3)
    np.testing.assert_allclose(x[0, :282, :376], standardise(portrait), atol=1e-4)


def test_every_eye_cell_decodes_as_in_keras(port, portrait, exported, eye_model):
    x = port.prepare(portrait)
    eyes = [port.eye(*cell) for cell in port.cells(str(exported("eyes.tflite")), x)]
    for eye, row in zip(eyes, eye_model(x).numpy()[0], strict=True):
        points = renumber(row[9:67].reshape(29, 2), eye["side"])
        np.testing.assert_allclose([*eye["centre"], *eye["size"], eye["score"]], [*row[:4], expit(row[4])], atol=0.01)
        np.testing.assert_allclose(eye["landmarks"], points, atol=0.01)


@pytest.mark.parametrize(("int8", "pixels", "score"), [(False, 0.01, 1e-4), (True, 3, 0.03)])
def test_every_face_anchor_decodes_as_in_keras(port, portrait, calibration, tmp_path, int8, pixels, score):
    model = untrained("face_yolo")
    export.save(model, tmp_path / "faces.tflite", calibrate=calibration if int8 else None)
    x = port.prepare(portrait[:256])
    found = np.concatenate([port.faces(*cell) for cell in port.cells(str(tmp_path / "faces.tflite"), x)])
    rows = model(x).numpy()[0]
    assert np.abs(found[:, :4] - rows[:, :4]).mean() < pixels
    assert np.abs(found[:, 4] - expit(rows[:, 4])).mean() < score


def test_open_and_roll_decode_as_in_keras(port, portrait, calibration, tmp_path):
    model, path, x = untrained("mel_yolo_extended"), tmp_path / "lite.tflite", port.prepare(portrait[:96, :128])
    export.save(model, path, calibrate=calibration)
    assert load_network(path).description == Description("mel_yolo_extended", "eyes", (16, 32), 3, True, True)
    eyes, rows = [port.eye(*cell) for cell in port.cells(str(path), x)], model(x).numpy()[0]
    assert np.abs([eye["roll"] for eye in eyes] - np.arctan2(rows[:, 69], rows[:, 68])).mean() < 0.02
    clear = np.abs(rows[:, 67]) > np.abs(rows[:, 67]).max() / 4  # rounding to int8 may carry the others across 0
    assert np.array_equal(np.array([eye["open"] for eye in eyes])[clear], rows[clear, 67] >= 0)


@pytest.mark.parametrize("int8", [False, True])
def test_the_finder_decodes_as_in_the_detector(port, portrait, calibration, tmp_path, int8):
    model, path, x = untrained("eye_finder"), tmp_path / "finder.tflite", port.prepare(portrait[:96, :128])
    export.save(model, path, calibrate=calibration if int8 else None)
    assert meleye.EyeDetector(path).finder.name == str(path)
    lone = np.array([port.proposals(*cell)[0] for cell in port.cells(str(path), x)])
    head = model(x).numpy().reshape(6, 8, 14)
    head[..., 7] = -20  # no pairs
    windows = decode(head, 0j, 1 + 1j, DetectorSettings(proposal_threshold=1e-4, few_cells_weight=0))
    expected = [(window.score, window.centre.real, window.centre.imag, window.width) for window in windows]
    assert np.abs(lone[:, :4] - expected).mean() < (0.2 if int8 else 1e-3)


def test_the_listed_packages_are_enough_for_inference(tmp_path):
    """Runs the commands with every other installed package hidden."""
    waiting, allowed = re.search(r"--no-deps .*\npip install (.*)", PAGE)[1].split(), {"meleye"}
    while waiting:
        allowed.add(name := canonicalize_name(waiting.pop()))
        needs = map(Requirement, metadata.requires(name) or [])
        waiting += [need.name for need in needs if not need.marker or need.marker.evaluate({"extra": ""})]
    owners = metadata.packages_distributions()
    hidden = [module for module, names in owners.items() if not allowed & set(map(canonicalize_name, names))]
    assert {"tensorflow", "keras"} < set(hidden)
    (tmp_path / "mine.keras").touch()
    video = av.open(str(tmp_path / "clip.mp4"), "w")
    stream = video.add_stream("mpeg4", 25, width=64, height=64)
    video.mux([*stream.encode(av.VideoFrame(64, 64, "yuv420p")), *stream.encode()])
    video.close()
    photograph = str(samples.PHOTOGRAPH)
    commands = [["demo"], ["detect", photograph], ["faces", photograph], ["iris", photograph], ["track", "clip.mp4"]]
    commands += [["detect", photograph, "--model", "mine.keras"], ["export", "--out", "a.tflite"]]
    code = (
        "import json, sys; hidden, commands = json.load(sys.stdin); sys.modules.update(dict.fromkeys(hidden)); "
        "from meleye.cli import main; print([main(command) for command in commands])"
    )
    task = json.dumps([hidden, commands])
    result = subprocess.run([sys.executable, "-c", code], input=task, cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.endswith("[0, 0, 0, 0, 0, 1, 1]\n"), result.stderr
    assert result.stderr.count("pip install") == 2
