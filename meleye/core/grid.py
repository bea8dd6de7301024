"""MEL-YOLO's output cells, and the columns of its predictions and targets."""

from functools import lru_cache

import numpy as np

STRIDES = (16, 32)
ANCHORS = ((3.312 * 16, 1.422 * 16), (7.704 * 32, 3.303 * 32))  # the paper's, in pixels
FRAME_SIZE = (384, 288)  # width, height of the pass over a whole picture
ZOOM_SIZE = (128, 96)  # of the pass over one eye
SMALL_ZOOM_SIZE = (96, 64)  # the same at half the cost, for an eye that has few pixels anyway
TINY_ZOOM_SIZE = (64, 64)
ZOOM_BOX_SHARE = 84 / 128  # of a zoomed pass's width that the eye's box spans
LEVEL_ROLL = 0.65  # radians; classes and landmarks are learnt, and mean something, up to this roll
CLASSES = ("left", "left_glasses", "right", "right_glasses")


class Predicted:
    """Columns of the model's (batch, cells, 67 or 70) output. Lengths are input pixels; points are in image order."""

    CENTRE = slice(0, 2)
    SIZE = slice(2, 4)
    CONFIDENCE = 4  # a logit
    CLASSES = slice(5, 9)  # logits of a softmax
    POINTS = slice(9, 67)
    COLUMNS = 67  # the paper's
    OPEN = 67  # a logit
    ROLL = slice(68, 70)  # cosine and sine, at any angle
    EXTENDED_COLUMNS = 70

    @classmethod
    def without_attributes(cls, columns: int) -> int:
        """How many of `columns` come before those of further attributes: an even number of log probabilities."""
        return min(columns, cls.COLUMNS if columns % 2 else cls.EXTENDED_COLUMNS)


class Target:
    """Columns of the (batch, cells, 104) targets. A weight of 0, or a flag of -1, leaves a term out."""

    CENTRE = slice(0, 2)
    SIZE = slice(2, 4)
    OBJECT = 4  # 1 in the cell that holds an eye's centre
    OBJECT_WEIGHT = 5
    BOX_WEIGHT = 6
    AREA_SHARE = 7  # of the input that the box covers
    EYE_WEIGHT = 8  # for classes and landmarks; sums to 1 over an eye's cells
    LEFT = 9
    GLASSES = 10
    OPEN = 11
    STRIDE = 12
    OPEN_PROBABILITY = 13  # nearer to a half, the less the pixels show
    ROLL = slice(14, 16)  # cosine and sine
    TURNED = 16  # 1 beyond `LEVEL_ROLL`
    POINTS = slice(17, 75)
    POINT_KNOWN = slice(75, 104)
    COLUMNS = 104  # further attributes follow, with 1 for each labelled class


@lru_cache(maxsize=16)
def cells(width: int, height: int, strides: tuple[int, ...] = STRIDES) -> np.ndarray:
    """(cells, 3) centre x, centre y and stride, in the output's order: the fine grid first, row by row."""
    table = np.array(
        [
            ((x + 0.5) * stride, (y + 0.5) * stride, stride)
            for stride in strides
            for y in range(height // stride)
            for x in range(width // stride)
        ],
        np.float32,
    )
    table.flags.writeable = False
    return table
