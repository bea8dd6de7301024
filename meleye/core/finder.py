"""The finder's cells, the sizes that it answers for, and the columns of its predictions and targets."""

STRIDE = 16
KINDS = EYE, PAIR = 0, 1
# Box widths of an eye in the finder's input. A pair is told by the face around it, so its eyes can be far smaller.
WIDTHS = {EYE: (18.0, 130.0), PAIR: (3.2, 26.0)}
COARSEST_SIDE = 64  # of the smallest copy of a picture, in which an eye of twice the picture's width is still found


class Predicted:
    """The finder's (batch, cells, 14) output has these seven columns for an eye, and then again for a pair of eyes."""

    CONFIDENCE = 0  # a logit
    OFFSET = slice(1, 3)  # from the cell's middle to the eye's or the pair's, in cells
    LOG_WIDTH = 3  # of an eye's box, along its own axis, in cells
    ROLL = slice(4, 6)  # cosine and sine. In a pair it points from the person's right eye to the left.
    LOG_DISTANCE = 6  # between a pair's eyes, in cells
    COLUMNS = 7


class Target:
    """The (batch, cells, 18) targets have, for each kind, the columns of `Predicted` and then these."""

    CONFIDENCE_WEIGHT = 7
    SHAPE_WEIGHT = 8
    COLUMNS = 9
