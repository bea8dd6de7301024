"""Finding what a face model mistakes for faces, such as hands, to train it against them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from meleye import FaceDetector, FaceSettings
from meleye.core import boxes
from meleye.core.labels import LabelledImage
from meleye.io.labelled import pixels_of

_ONE_FULL_SCAN = FaceSettings(quick_scale=1, most_crops=0, finder_scales=(0, 0))
_LOWEST_SCORE = 0.2
_SMALLEST = 16  # pixels; smaller ones are often faces that nobody labelled,
_MISLABELLED = 0.02  # and so are the surest
_CONTEXT = 5  # a crop's side, in the false face's


def mine_false_faces(model: Any, images: Sequence[LabelledImage], most: int = 3000) -> list[LabelledImage]:
    """A crop around each of the `most` confident false detections. Real faces in a crop are regions to ignore."""
    detect, found = FaceDetector(model, _LOWEST_SCORE, settings=_ONE_FULL_SCAN), []
    for image in images:
        faces, known = detect(pixels_of(image)), np.concatenate([image.faces, image.ignore])
        is_false = boxes.iou(faces.boxes, known).max(1, initial=0) < 0.1
        is_false &= ~boxes.contain(known, boxes.centres(faces.boxes)).any(0)
        is_false &= boxes.sizes(faces.boxes).prod(1) > _SMALLEST**2
        found += [(score, image, box) for box, score in faces[is_false]]
    found.sort(key=lambda false: -false[0])
    return [_crop(image, box) for _, image, box in found[int(_MISLABELLED * len(found)) :][:most]]


def _crop(image: LabelledImage, box: np.ndarray) -> LabelledImage:
    side = _CONTEXT * np.sqrt(boxes.sizes(box).prod())
    left, top, right, bottom = boxes.around(boxes.centres(box), np.full(2, side)).clip(0).astype(int)
    ignore = np.concatenate([image.faces, image.ignore]) - (left, top, left, top)
    return replace(image, faces=np.zeros((0, 4)), ignore=ignore, pixels=pixels_of(image)[top:bottom, left:right])
