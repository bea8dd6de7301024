from pathlib import Path

import numpy as np
import pytest

import meleye
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.training import eye_anchors, kmeans_anchors


@pytest.mark.parametrize("counts", [(200, 200), (380, 20), (20, 380)])
def test_two_clusters_give_their_means(counts):
    rng = np.random.default_rng(0)
    small, large = (
        size * rng.lognormal(0, 0.1, (n, 2)) for size, n in zip([(53, 23), (246, 106)], counts, strict=True)
    )
    sizes = rng.permutation(np.vstack([small, large, [[0, 5], [-3, 4]]]))
    assert kmeans_anchors(sizes) == pytest.approx(np.array([small.mean(0), large.mean(0)]))


def test_boxes_of_one_size_give_that_size():
    assert kmeans_anchors([[40, 20]] * 3, 2).tolist() == [[40, 20], [40, 20]]


def test_eye_anchors_are_in_the_pixels_of_the_frame_pass():
    eyes = [EyeLabel(np.array([0.0, 0, 100, 40])), EyeLabel(np.array([0.0, 0, 400, 200]))]
    twice_the_frame = LabelledImage(Path("a.png"), eyes, pixels=np.zeros((576, 768, 3), np.uint8))
    assert eye_anchors([twice_the_frame]) == [(50, 20), (200, 100)]


def test_no_boxes():
    with pytest.raises(meleye.InputError, match="no boxes"):
        eye_anchors([])
