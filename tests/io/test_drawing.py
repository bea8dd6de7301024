import cv2
import numpy as np
from PIL import Image

import meleye
from meleye.io.drawing import FACE, draw_boxes
from meleye.io.images import read_image


def test_captions_of_close_boxes_do_not_cover_each_other():
    picture, boxes = np.zeros((120, 200, 3), np.uint8), np.array([[40.0, 80, 60, 90], [70, 80, 90, 90]])

    def caption_area(boxes):
        above = draw_boxes(picture, boxes, ["right 1.00"] * len(boxes))[:77]
        return np.count_nonzero(cv2.dilate((above == FACE).all(-1).astype(np.uint8), np.ones((3, 3))))

    assert caption_area(boxes) > 1.9 * caption_area(boxes[:1])


def test_a_path_a_pil_image_and_an_array_are_drawn_alike():
    path = meleye.samples.PHOTOGRAPH
    for draw, found in (
        (meleye.draw_eyes, meleye.EyeDetector()(path)),
        (meleye.draw_faces, meleye.FaceDetector()(path)),
    ):
        drawn = draw(path, found)
        assert (drawn != read_image(path)).any()
        assert all((draw(same, found) == drawn).all() for same in (Image.open(path), read_image(path)))


def test_a_tiny_box_gets_no_caption_to_cover_the_face():
    drawn = draw_boxes(np.zeros((120, 200, 3), np.uint8), np.array([[40.0, 80, 50, 85]]), ["right 1.00"])
    assert drawn[77:88, 37:53].sum() == drawn.sum() > 0
