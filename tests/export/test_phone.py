"""examples/phone.py, on files of fixed size, against the detector."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import meleye
from meleye import export, models, samples, weights
from meleye.core import boxes, landmarks
from meleye.io.images import read_image

EXAMPLE = Path(__file__).parents[2] / "examples" / "phone.py"
SETS = ["bioid", "close_ups", "helen", "london", "lone_eyes", "nir_headset", "nir_itmo", "nir_mrl", "no_eyes", "strips"]


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    """From a picture to `Eyes`."""
    example, networks = runpy.run_path(str(EXAMPLE)), []
    for file, size, values in ((weights.FINDER, (384, 384), 14), (weights.EYES, (128, 96), 70)):
        path = tmp_path_factory.mktemp("phone") / file.name
        path.write_bytes(export.to_litert(models.build(file.stem, weights="pretrained"), size))
        networks.append(example["Network"](path, values))
    find_eyes = partial(example["find_eyes"], *networks)
    return lambda picture: meleye.Eyes(map(as_result, find_eyes(picture)), picture.shape[1::-1])


def as_result(eye):
    points = np.column_stack([eye.points.real, eye.points.imag])
    return meleye.Eye(
        box=eye.box,
        score=1 / (1 + np.exp(-eye.logit)),
        landmarks=points,
        side="left" if eye.left >= 0.5 else "right",
        side_probability=1,
        glasses=False,
        glasses_probability=0.5,
        open=bool(eye.open),
        open_probability=1,
    )


def test_it_has_the_detectors_thresholds_and_needs_nothing_of_meleye():
    example, settings = runpy.run_path(str(EXAMPLE)), meleye.DetectorSettings()
    assert example["PROPOSAL_THRESHOLD"] == settings.proposal_threshold
    assert example["NEUTRAL_PROPOSAL"] == settings.neutral_proposal
    assert "import meleye" not in EXAMPLE.read_text("utf-8")
    assert "from meleye" not in EXAMPLE.read_text("utf-8")


@pytest.mark.parametrize("turns", [0, 1, 2])
@pytest.mark.parametrize("path", [samples.PHOTOGRAPH, samples.CLOSE_UP], ids=["portrait", "close-up"])
def test_it_finds_the_detectors_eyes_in_the_samples(port, path, turns):
    picture = np.ascontiguousarray(np.rot90(read_image(path), turns))
    found, expected = (sorted(find(picture), key=lambda eye: eye.side) for find in (port, meleye.EyeDetector()))
    assert [(eye.side, eye.open) for eye in found] == [(eye.side, eye.open) for eye in expected] != []
    for eye, true in zip(found, expected, strict=True):
        assert np.hypot(*(eye.landmarks - true.landmarks).T).mean() < 0.05 * landmarks.eye_width(true.landmarks)
        assert boxes.iou(eye.box[None], true.box[None]) > 0.7


@pytest.mark.parametrize("name", SETS)
def test_it_scores_as_the_detector_does(port, shared, name):
    images, detector = meleye.datasets.load(shared / "corpus/eyes/val" / name), meleye.EyeDetector()
    results = [(port(picture), detector(picture)) for picture in map(read_image, (image.path for image in images))]
    found, expected = (meleye.evaluation.evaluate_eyes(images, one).scores() for one in zip(*results, strict=True))
    assert found.get("found", 0) >= expected.get("found", 0) - 1
    assert found.get("error", 0) <= expected.get("error", 0) + 0.5
