"""Square face anchors, and the columns of what face models predict and learn from."""

from collections.abc import Sequence

# An anchor is its centre's offset from the middle of its cell, and its side, all in pixels.
Anchor = tuple[float, float, float]
DENSITY = 4  # side / spacing, which densification gives every anchor

# A face network's levels are (h, w, 5 · anchors): x offsets from the cell's middle in pixels, y offsets, logarithms
# of widths, of heights, and the logits of "face", each as one channel an anchor.
CODED_PLANES = 5


class Predicted:
    """Columns of a face model's (batch, anchors, 8 or 10) output, in pixels."""

    BOX = slice(0, 4)  # centre x, centre y, width, height
    LOGIT = 4  # the softmax's "face" score less its "background" score
    ANCHOR = slice(5, 8)  # centre x, centre y, side
    CENTRE_DISTANCES = slice(8, 10)  # squared, to the centres of background and face; only with center loss


class Target:
    """Columns of a batch's (batch, boxes, 5) labels. Rows of zeros fill an image up to the batch's longest."""

    BOX = slice(0, 4)  # centre x, centre y, width, height
    KIND = 4
    COLUMNS = 5
    FACE, IGNORED = 1, -1


def cell_anchors(sides: Sequence[int], stride: int, densify: bool = True) -> list[Anchor]:
    """One cell's anchors. Densified, a side that is small for the stride is tiled n × n times over the cell."""
    anchors = []
    for side in sides:
        count = max(1, DENSITY * stride // side) if densify else 1
        offsets = [((step + 0.5) / count - 0.5) * stride for step in range(count)]
        anchors += [(x, y, float(side)) for y in offsets for x in offsets]
    return anchors
