"""What users saved with a release must open in every later one. Fixtures are added, and never replaced."""

import json
from pathlib import Path

import numpy as np
import pytest

import meleye
from meleye import samples

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*.keras")), ids=lambda path: path.name)
def test_a_released_model_opens_and_predicts_as_it_did(path):
    model = meleye.load_model(path)
    waves = np.sin(np.arange(64 * 64 * 3, dtype=np.float32) / 7).reshape(1, 64, 64, 3)
    expected = json.loads(path.with_suffix(".json").read_text())
    np.testing.assert_allclose(np.asarray(model(waves))[0, 5], expected, atol=0.02)
    assert sorted(meleye.EyeDetector(model)(samples.PHOTOGRAPH).sides) == ["left", "right"]
    images = meleye.io.images.read_image(samples.PHOTOGRAPH)[None, 32:224, 128:320]
    assert len(meleye.decode_predictions(model(images), images)[0]) == 2
