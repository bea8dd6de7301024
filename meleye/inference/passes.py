"""The eye network's two kinds of pass: over a frame, to find eyes, and zoomed on one, to place its points."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from meleye.core import grid, landmarks
from meleye.core.grid import Predicted
from meleye.core.view import View
from meleye.inference.sighting import CLOSEST, Sighting, logit, sigmoid
from meleye.inference.sketch import sketch

# From standardised (height, width, 3) pixels to (rows, columns, 67) at each stride, as `AnchorDecoder` leaves them.
EyeNetwork = Callable[[np.ndarray], Sequence[np.ndarray]]

_MOST_CELLS = 64  # of a level that are decoded, which bounds the time that an untrained network can take


def scan(network: EyeNetwork, pixels: np.ndarray, view: View, threshold: float) -> list[Sighting]:
    """The eyes in an upright `view`'s standardised `pixels`, best first. Only cells above `threshold` are decoded."""
    cells = []
    for head, stride in zip(network(pixels), grid.STRIDES, strict=False):
        confidence = head[..., Predicted.CONFIDENCE].ravel()
        firing = np.flatnonzero(confidence >= logit(threshold))
        if len(firing) > _MOST_CELLS:
            firing = np.argsort(-confidence)[:_MOST_CELLS]
        cells += [(confidence[cell], head, cell, stride) for cell in firing.tolist()]
    found: list[Sighting] = []
    taken: list[tuple[complex, float]] = []  # the centre and width of each, in the view
    # Several cells fire on one eye. Their boxes tell so, for a small part of the time that decoding takes.
    for _, head, cell, stride in sorted(cells, key=lambda entry: -entry[0]):
        row, column = divmod(cell, head.shape[1])
        dx, dy, log_width = head[row, column, :3].tolist()
        centre, width = stride * complex(column + sigmoid(dx), row + sigmoid(dy)), math.exp(min(log_width, 12))
        if all(abs(centre - other) >= CLOSEST * max(width, span) for other, span in taken):
            taken.append((centre, width))
            found.append(_decode(head, row, column, stride, view))
    return found


def zoom(
    network: EyeNetwork,
    picture: np.ndarray,
    sighting: Sighting,
    mirrored: bool = False,
    size: tuple[int, int] = grid.ZOOM_SIZE,
    turn: float = 0.0,
) -> Sighting:
    """A second look, levelled and at the size that the network knows best. Its score is this look's alone.

    `turn` is added to the eye's roll, in radians.
    """
    width = max(1.0, sighting.width)
    view = View.centred(sighting.centre, grid.ZOOM_BOX_SHARE * size[0] / width, size, sighting.roll + turn)
    if mirrored:
        view = view.mirrored()
    head = network(view.standardised(picture))[0]
    margin = head.shape[1] // 4  # cells further out may hold the other eye
    middle = head[1:-1, margin:-margin, Predicted.CONFIDENCE]
    row, column = divmod(int(middle.argmax()), middle.shape[1])
    seen = _decode(head, row + 1, column + margin, grid.STRIDES[0], view)
    if mirrored:
        seen.left, seen.points = 1 - seen.left, seen.points[landmarks.MIRROR]
    # The box branch and the landmarks err in different ways.
    seen.box = (seen.box + landmarks.eye_box(seen.points)) / 2
    return seen


def _decode(head: np.ndarray, row: int, column: int, stride: int, view: View) -> Sighting:
    """Box and score come from one cell; classes and points from the four around the box's centre, as they trained."""
    dx, dy, log_width, log_height, confidence = head[row, column, : Predicted.CLASSES.start].tolist()
    x, y = column + sigmoid(dx), row + sigmoid(dy)
    left, across = _between(x, head.shape[1])
    top, down = _between(y, head.shape[0])
    shares = [(1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across]
    blend = np.array(shares).dot(head[top : top + 2, left : left + 2].reshape(4, -1).astype(float))
    # The last two logits make room for the box's centre, so that one step maps it and the points to the picture.
    logits, places = blend[Predicted.CLASSES].tolist(), blend[Predicted.POINTS.start - 2 :].reshape(-1, 2)
    places += np.array([(left + 0.5 + across) * stride, (top + 0.5 + down) * stride])
    places[0, 0], places[0, 1] = x * stride, y * stride
    places = view.to_picture(places)

    highest = max(logits)
    odds = [math.exp(value - highest) for value in logits]
    (x, y), scale = places[0].tolist(), 2 * view.scale
    half_width, half_height = math.exp(min(log_width, 12)) / scale, math.exp(min(log_height, 12)) / scale
    box = np.array([x - half_width, y - half_height, x + half_width, y + half_height])
    return Sighting(
        box=box,
        score=sigmoid(confidence),
        left=(odds[0] + odds[1]) / sum(odds),
        glasses=(odds[1] + odds[3]) / sum(odds),
        points=places[1:] if len(places) > 1 else sketch(box),  # EL-YOLO has no landmarks
    )


def _between(place: float, count: int) -> tuple[int, float]:
    """The first of the two cells whose centres lie around `place`, and the second one's share."""
    first = max(0, min(count - 2, int(place - 0.5)))
    return first, max(0.0, min(1.0, place - 0.5 - first))
