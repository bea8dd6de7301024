"""Anchors from labels, by K-means."""

from collections.abc import Sequence

import numpy as np

from meleye.core import boxes, grid
from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.core.view import letterbox
from meleye.io.labelled import pixels_of

_MOST_ROUNDS = 100


def kmeans_anchors(sizes: np.ndarray, count: int = 2) -> np.ndarray:
    """(count, 2) anchors, smallest first, for (n, 2) box widths and heights. The distance is YOLO's: 1 − IoU."""
    sizes = np.asarray(sizes, float).reshape(-1, 2)
    sizes = sizes[(sizes > 0).all(1)]
    if not len(sizes):
        raise InputError("There are no boxes to take anchors from. Give labels that have some.")
    # Starting from evenly spaced ranks needs no seed.
    anchors = sizes[np.argsort(sizes.prod(1))[((np.arange(count) + 0.5) / count * len(sizes)).astype(int)]]
    shapes = boxes.around(np.zeros(2), sizes)
    for _ in range(_MOST_ROUNDS):
        nearest = boxes.iou(shapes, boxes.around(np.zeros(2), anchors)).argmax(1)
        moved = np.array([sizes[nearest == n].mean(0) if n in nearest else anchors[n] for n in range(count)])
        if np.array_equal(moved, anchors):
            break
        anchors = moved
    return anchors[np.argsort(anchors.prod(1))]


def eye_anchors(images: Sequence[LabelledImage]) -> list[tuple[float, float]]:
    """For `build_mel_yolo(anchors=...)`: K-means of the eyes' boxes as the pass over a whole picture sees them."""
    sizes: list[np.ndarray] = []
    for image in images:
        if image.eyes:
            scale = letterbox(pixels_of(image), grid.FRAME_SIZE)[1].scale
            sizes += [boxes.sizes(eye.box) * scale for eye in image.eyes]
    return [(width, height) for width, height in kmeans_anchors(np.array(sizes), len(grid.STRIDES)).tolist()]
