from pathlib import Path

import pytest

from meleye import datasets, samples
from meleye.datasets import EyeLabel, LabelledImage


@pytest.mark.parametrize("format", ["coco", "cvat"])
def test_further_attributes_are_written_and_read(format, tmp_path):
    eyes = [EyeLabel([190, 90, 220, 110], attributes={"Iris colour": "Light blue"}), EyeLabel([240, 90, 270, 110])]
    datasets.save([LabelledImage(Path(samples.PHOTOGRAPH), eyes)], tmp_path / "out", format)
    (picture,) = datasets.load(tmp_path / "out")
    assert [eye.attributes for eye in picture.eyes] == [{"Iris colour": "Light blue"}, {}]
