import cv2
import numpy as np

from meleye.io.drawing import FACE, draw_boxes


def test_captions_of_close_boxes_do_not_cover_each_other():
    picture, boxes = np.zeros((120, 200, 3), np.uint8), np.array([[40.0, 80, 60, 90], [70, 80, 90, 90]])

    def caption_area(boxes):
        above = draw_boxes(picture, boxes, ["right 1.00"] * len(boxes))[:77]
        return np.count_nonzero(cv2.dilate((above == FACE).all(-1).astype(np.uint8), np.ones((3, 3))))

    assert caption_area(boxes) > 1.9 * caption_area(boxes[:1])
