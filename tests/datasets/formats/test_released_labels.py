"""Labels that a release wrote open whole. The JSON file beside them holds the records that it was given."""

import json
from pathlib import Path

import numpy as np
import pytest

from meleye.datasets import load

FIXTURES = Path(__file__).parents[2] / "fixtures"


def assert_same(record, expected):
    for name, value in expected.items():
        found = getattr(record, name)
        if name == "eyes":
            for eye, fields in zip(found, value, strict=True):
                assert_same(eye, fields)
        elif isinstance(value, list):
            np.testing.assert_allclose(np.ravel(found), np.array(value, float).ravel(), atol=1e-3, err_msg=name)
        else:
            assert found == value, name


@pytest.mark.parametrize("format", ["coco", "yolo", "cvat"])
def test_labels_of_0_1_0_open_whole(format):
    folder = FIXTURES / "labels_0.1.0" / format
    expected = json.loads((FIXTURES / "labels_0.1.0.json").read_text())
    images = {image.path.relative_to(folder / "images").as_posix(): image for image in load(folder)}
    assert images.keys() == expected.keys()
    for name, image in images.items():
        assert_same(image, expected[name] | {"split": None})
