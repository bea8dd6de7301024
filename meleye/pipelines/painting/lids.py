"""Moving an upper lid, to make blinks and stares with every point labelled. Real sets have few of either."""

import cv2
import numpy as np

from meleye.core import landmarks
from meleye.core.labels import EyeLabel
from meleye.pipelines.tile import blend

_SHUT_BELOW = 0.1  # openness under which the rims are anyone's guess; the pupil's centre stays behind the lid


def move_upper_lid(pixels: np.ndarray, eye: EyeLabel, closure: float, skin: float) -> None:
    """Stretch the skin above `eye` over the eyeball, in place. The eye is in image order and roughly level.

    Args:
        closure: 1 brings the upper lid onto the lower; below 0 it rises, and the eyeball needs repainting.
        skin: the height of the band that stretches, in eye widths.
    """
    points = eye.landmarks
    width = landmarks.eye_width(points)
    upper = points[[landmarks.INNER_CORNER, *landmarks.UPPER_LID, landmarks.OUTER_CORNER]]
    moved = upper.copy()
    moved[1:-1] += closure * (points[landmarks.LOWER_LID] - points[landmarks.UPPER_LID])
    if (np.diff(upper[:, 0]) <= 0).any() or (np.diff(moved[:, 0]) <= 0).any():
        return
    left, top = np.maximum(upper.min(0) - [0, skin * width], 0).astype(int)
    right, bottom = np.minimum(np.maximum(upper, moved).max(0) + 3, pixels.shape[1::-1]).astype(int)
    if right - left < 4 or bottom - top < 4:
        return

    x, y = np.arange(left, right) + 0.5, np.arange(top, bottom)[:, None] + 0.5
    old, new = np.interp(x, *upper.T), np.interp(x, *moved.T)
    start = old - skin * width
    # The lashes keep their thickness: the stretch is complete a little above the lid's edge.
    progress = np.clip((y - start) / np.maximum(new - start - 0.04 * width, 1), 0, 1)
    source_y = (y - progress * (new - old) - 0.5).astype(np.float32)
    source_x = np.broadcast_to(x - 0.5, source_y.shape).astype(np.float32)
    lid = cv2.remap(pixels, source_x, source_y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    cover = np.clip(new - y + 0.5, 0, 1).astype(np.float32)
    blend(pixels[top:bottom, left:right], lid, cover)

    points[landmarks.UPPER_LID] = moved[1:-1]
    eye.box, eye.open = landmarks.eye_box(points), None
    if landmarks.openness(points) < _SHUT_BELOW:
        points[landmarks.PUPIL_RIM + landmarks.IRIS_RIM] = np.nan
