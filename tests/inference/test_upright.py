"""A group photograph that lies on its side or upside down gives what the upright one does."""

import cv2
import numpy as np
import pytest

import meleye
from meleye.core import boxes
from meleye.io.images import read_image

HEAD = read_image(meleye.samples.PHOTOGRAPH)[:240, 110:350]


def group(side):
    """One near face, above four in squares of `side`."""
    picture = np.full((480, 640, 3), 110, np.uint8)
    picture[:240, :240] = HEAD
    for left in range(20, 600, 150):
        picture[300 : 300 + side, left : left + side] = cv2.resize(HEAD, (side, side), interpolation=cv2.INTER_AREA)
    return picture


def turned_centres(found, quarters):
    """Where `np.rot90` takes the centres of a result's boxes."""
    centres, (width, height) = boxes.centres(found.boxes), found.size
    for _ in range(quarters):
        centres, width, height = np.c_[centres[:, 1], width - centres[:, 0]], height, width
    return centres


@pytest.mark.parametrize("quarters", [1, 2, 3])
@pytest.mark.parametrize(
    ("kind", "side", "count", "pixels"), [("EyeDetector", 120, 10, 1.5), ("FaceDetector", 96, 5, 10)]
)
def test_a_turned_group_loses_nobody(kind, side, count, pixels, quarters):
    detect = getattr(meleye, kind)()
    upright, turned = detect(group(side)), detect(np.rot90(group(side), quarters))
    assert len(upright) == len(turned) == count
    apart = np.linalg.norm(turned_centres(upright, quarters)[:, None] - boxes.centres(turned.boxes), axis=-1)
    assert apart.min(1).max() < pixels
    if kind == "EyeDetector":
        assert turned.sides[apart.argmin(1)].tolist() == upright.sides.tolist()


def test_a_region_of_a_turned_group_keeps_the_pictures_coordinates():
    picture, detect = np.rot90(group(120)), meleye.EyeDetector()
    whole, part = detect(picture), detect(picture, region=(0, 140, 480, 640))
    assert len(part) == 8
    assert boxes.iou(part.boxes, whole.boxes).max(1).min() > 0.6
