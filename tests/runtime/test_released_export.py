"""An untrained int8 EL-YOLO that 0.1.0 exported. It gives boxes and sides, and nothing else."""

import json
from pathlib import Path

import numpy as np
import pytest

import meleye
from meleye import samples, weights
from meleye.cli import main
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.core.network import Description
from meleye.evaluation import evaluate_eyes
from meleye.io.drawing import draw_eyes
from meleye.io.images import read_image
from meleye.runtime.loading import load_network

EL_YOLO = Path(__file__).parents[1] / "fixtures" / "el_yolo_int8_0.1.0.tflite"


def test_it_opens_as_what_it_is():
    assert load_network(EL_YOLO).description == Description("el_yolo", "eyes", (16, 32), has_landmarks=False)
    with pytest.raises(meleye.InputError, match="does not find faces"):
        meleye.FaceDetector(EL_YOLO)
    with pytest.raises(meleye.InputError, match="has no landmarks"):
        meleye.IrisEnroller(meleye.EyeDetector(EL_YOLO))
    with pytest.raises(meleye.InputError, match="does not find eyes"):
        meleye.EyeDetector(weights.FACES)


def test_a_model_without_landmarks_reports_none():
    picture, tracker = read_image(samples.PHOTOGRAPH), meleye.EyeTracker(EL_YOLO, threshold=0)
    tracked = [tracker.update(picture, frame / 30) for frame in range(3)]
    for eyes in (*tracked, tracker.detector(picture), meleye.EyeDetector(EL_YOLO, 0, refine=False)(picture)):
        assert len(eyes)
        assert np.isfinite(eyes.boxes).all()
        assert np.isnan(eyes.landmarks).all()
        for eye in json.loads(json.dumps(eyes.to_dict(), allow_nan=False))["eyes"]:
            assert {eye[name] for name in ("landmarks", "upper_lid", "iris", "gaze", "openness", "roll")} == {None}
            assert (eye["glasses"], eye["glasses_probability"], eye["open_probability"]) == (False, 0.5, 0.5)
        assert "nan" not in eyes._repr_html_()
        assert draw_eyes(picture, eyes).shape == picture.shape


@pytest.mark.parametrize("rough_box", [False, True])
def test_its_boxes_are_scored_and_its_landmarks_are_not(rough_box):
    eyes = meleye.EyeDetector(EL_YOLO, 0)(samples.PHOTOGRAPH)[:1]
    points = np.full((29, 2), np.nan)
    points[6] = eyes.boxes[0, :2]
    image = LabelledImage(samples.PHOTOGRAPH, [EyeLabel(eyes.boxes[0], points, rough_box=rough_box)])
    scores = evaluate_eyes([image], [eyes]).scores()
    assert scores["found"] == 100
    assert not {"error", "centre"} & set(scores)


@pytest.mark.parametrize("command", ["detect --format=csv", "label --out=labels"])
def test_the_commands_take_it(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    assert main([*command.split(), str(samples.PHOTOGRAPH), f"--model={EL_YOLO}", "--threshold=0"]) == 0
