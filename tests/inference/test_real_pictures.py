"""Floors under the shipped detector's scores on a sample of real pictures, so that accuracy cannot fall unseen."""

import pytest

import meleye
from meleye.evaluation import evaluate_eyes

# The least found, the most extra eyes in 100 pictures, and ceilings on errors, all in percent.
FLOORS = {
    "bioid": (98, 6, {"centre": 6}),
    "london": (100, 6, {"error": 4.0}),
    "helen": (96, 11, {"error": 7.2}),
    "lone_eyes": (97, 3, {"error": 6.0}),
    "nir_headset": (100, 0, {"centre": 0.4, "pupil_size": 1.5}),
    "nir_mrl": (86, 14, {}),
}


@pytest.mark.parametrize("name", FLOORS)
def test_every_third_picture(shared, name):
    images, detector = meleye.datasets.load(shared / "corpus/eyes/val" / name)[::3], meleye.EyeDetector()
    scores = evaluate_eyes(images, [detector(image.path) for image in images]).scores()
    found, extra, ceilings = FLOORS[name]
    assert scores["found"] >= found
    assert scores["extra"] <= extra
    assert scores.get("side", 100) >= 97
    assert {key: scores[key] for key, ceiling in ceilings.items() if scores[key] > ceiling} == {}
