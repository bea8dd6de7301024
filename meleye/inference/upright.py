"""Telling that a whole picture lies on its side or upside down, and turning it upright.

Any roll is read from a large face. A small one is little more than a pattern, which the networks know best upright.
"""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from meleye.core.view import View

QUARTER = math.pi / 2
_UNDO = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


def quarter_turns(votes: Iterable[tuple[float, float]], least: float) -> int:
    """How often the picture may be turned clockwise, by each find's roll and score. Scores must add up to over `least`.

    Upright finds are no evidence against it, as the networks take many small turned faces for upright.
    """
    sums = [least, 0.0, 0.0, 0.0]
    for roll, score in votes:
        if quarters := round(roll / QUARTER) % 4:
            sums[quarters] += score
    return sums.index(max(sums))


def turn_upright(picture: np.ndarray, quarters: int) -> tuple[np.ndarray, View]:
    """A copy of a picture that is turned clockwise by 1 to 3 `quarters`, and the view that maps its points back."""
    upright = cv2.rotate(picture, _UNDO[quarters])
    return upright, View.centred(np.divide(picture.shape[1::-1], 2), 1, upright.shape[1::-1], quarters * QUARTER)
