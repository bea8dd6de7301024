"""Stand-in points for a network that finds only boxes, as EL-YOLO does."""

import numpy as np

from meleye.core import boxes, landmarks

_ALONG = np.linspace(-1, 1, len(landmarks.UPPER_LID) + 2)[1:-1]


def sketch(box: np.ndarray) -> np.ndarray:
    """(29, 2) points in image order: level, symmetric lids whose `eye_box` is `box`.

    The pupil and the iris have no size, so nothing is measured on them.
    """
    width, height = boxes.sizes(box)
    across = width / (1 + 2 * landmarks.BOX_MARGIN)
    arch = np.column_stack([_ALONG * across / 2, (1 - _ALONG**2) * max(0, height / 2 - landmarks.BOX_MARGIN * across)])
    points = np.zeros((landmarks.COUNT, 2))
    points[[landmarks.INNER_CORNER, landmarks.OUTER_CORNER], 0] = -across / 2, across / 2
    points[landmarks.UPPER_LID], points[landmarks.LOWER_LID] = arch * (1, -1), arch
    return points + boxes.centres(box)
