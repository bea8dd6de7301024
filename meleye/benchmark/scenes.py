"""Pictures to time, all cut from the bundled photograph."""

import math

import cv2
import numpy as np

from meleye import samples
from meleye.core.view import View
from meleye.io.images import read_image

_HEAD = np.array([225.0, 125.0])  # in the photograph
_WEBCAM_SCALE = 2.0  # 86 pixels between the pupils, as at arm's length


def webcam_frames(count: int = 60, size: tuple[int, int] = (640, 480)) -> np.ndarray:
    """(count, height, width, 3): one face that sways in a circle, so that the clip loops."""
    photograph = read_image(samples.PHOTOGRAPH)
    turns = np.linspace(0, 2 * np.pi, count, endpoint=False)
    centres = _HEAD + 5 * np.column_stack([np.cos(turns), np.sin(turns)])
    return np.stack([View.centred(at, _WEBCAM_SCALE * size[0] / 640, size).cut(photograph)[0] for at in centres])


def group(faces: int, size: tuple[int, int] = (1920, 1080)) -> np.ndarray:
    """(height, width, 3): up to 45 faces on grey, with 43 pixels between the pupils."""
    head = View.centred(_HEAD, 1.0, (200, 200)).cut(read_image(samples.PHOTOGRAPH))[0]
    picture = np.full((*size[::-1], 3), 128, np.uint8)
    for number in range(faces):
        row, column = divmod(number, math.floor(size[0] / 210))
        picture[210 * row :, 210 * column :][:200, :200] = cv2.flip(head, 1) if number % 2 else head
    return picture
