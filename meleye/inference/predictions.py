"""From the output of `model.predict` to the results that the detectors give."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit, logit

from meleye.core import anchors, boxes, finder, grid, landmarks
from meleye.core.attributes import Attributes, checked, column_count
from meleye.core.errors import InputError
from meleye.core.grid import Predicted
from meleye.core.network import Description
from meleye.core.results import Eyes, Faces
from meleye.core.view import View
from meleye.geometry.measure import measure
from meleye.inference import eye_detector, face_detector
from meleye.inference.detection import describe
from meleye.inference.refine import decode_levels
from meleye.inference.settings import check_threshold
from meleye.io.images import as_picture

_FACE_COLUMNS = (anchors.Predicted.ANCHOR.stop, anchors.Predicted.CENTRE_DISTANCES.stop)


def decode_predictions(
    predictions: Any, images: Any, threshold: float | None = None, attributes: Attributes | None = None
) -> list[Eyes] | list[Faces]:
    """An `Eyes`, or from a face model a `Faces`, for each picture that a Keras model was given.

    This is the network's one pass, at the pictures' own size: for upright eyes from 14 to 400 pixels wide. The
    detectors also search other sizes and rolls, and place the points more exactly.

    Args:
        predictions: (batch, cells, columns) from `model.predict(images)`. Of several outputs, the first is read.
        images: (batch, height, width, channels), uint8 or float.
        threshold: the lowest score that is reported; by default the detector's.
        attributes: as given to `build_mel_yolo`, to have them reported.

    Examples:
        >>> model = meleye.build_mel_yolo(weights="pretrained")
        >>> images = meleye.io.images.read_image(meleye.samples.PHOTOGRAPH)[None]
        >>> (eyes,) = meleye.decode_predictions(model.predict(images, verbose=0), images)
    """
    if isinstance(predictions, Mapping):
        predictions = predictions.get("eyes", predictions.get("faces", list(predictions.values())))
    if isinstance(predictions, list | tuple) and predictions and np.ndim(predictions[0]) == 3:
        predictions = predictions[0]
    predictions, images = _as_array(predictions), _as_array(images)
    if predictions.ndim != 3 or images.ndim != 4 or len(predictions) != len(images):
        raise InputError(
            f"The predictions are {predictions.shape} and the images {images.shape}. "
            "Give model.predict(images), and those (batch, height, width, channels) images."
        )
    is_face = predictions.shape[-1] in _FACE_COLUMNS
    if threshold is None:
        threshold = face_detector.THRESHOLD if is_face else eye_detector.THRESHOLD
    check_threshold(threshold)
    size = images.shape[2], images.shape[1]
    if is_face:
        return [_faces(rows, size, threshold) for rows in predictions]
    description = _description(predictions.shape[-1], checked(attributes))
    return [_eyes(rows, image, threshold, description) for rows, image in zip(predictions, images, strict=True)]


def _as_array(values: Any) -> np.ndarray:
    return np.asarray(values.detach().cpu() if hasattr(values, "detach") else values)  # PyTorch's tensors need both


def _faces(rows: np.ndarray, size: tuple[int, int], threshold: float) -> Faces:
    settings, scores = face_detector.FaceSettings(), expit(rows[:, anchors.Predicted.LOGIT].astype(float))
    found = boxes.around(rows[:, :2], rows[:, 2:4]).clip(0, size * 2)
    votes = (scores >= min(threshold, settings.weakest_vote)) & (boxes.sizes(found) > 0).all(1)
    return Faces(*face_detector.vote(found[votes], scores[votes], threshold, settings), size)


def _description(columns: int, attributes: dict[str, tuple[str, ...]]) -> Description:
    if columns == len(finder.KINDS) * finder.Predicted.COLUMNS:
        raise InputError("These are the finder's proposals, and no eyes yet. Use meleye.EyeDetector(finder=model).")
    if columns != Predicted.POINTS.start and columns < Predicted.COLUMNS:
        raise InputError(f"No meleye model predicts {columns} columns. Give the output of its `predict`.")
    own = Predicted.without_attributes(columns)
    if attributes and column_count(attributes) != columns - own:
        raise InputError("The predictions have other attributes than these. Give those that the model was built with.")
    has = own >= Predicted.COLUMNS, own > Predicted.COLUMNS
    return Description("The model", "eyes", grid.STRIDES, 3, *has, attributes)


def _eyes(rows: np.ndarray, image: np.ndarray, threshold: float, description: Description) -> Eyes:
    height, width = image.shape[:2]
    padded = width + -width % grid.STRIDES[-1], height + -height % grid.STRIDES[-1]
    view = View(np.eye(2), np.zeros(2), padded)
    found = decode_levels(description, _levels(rows, padded), view, threshold)
    if image.min() < 0:  # standardised
        image = (image - image.min()) / (np.ptp(image) or 1)
    picture, fit = as_picture(image), partial(measure, refine=False)
    return Eyes(
        [describe(picture, eye, None, fit) for eye in found if eye.is_in((0, 0, width, height))], (width, height)
    )


def _levels(rows: np.ndarray, size: tuple[int, int]) -> list[np.ndarray]:
    """(cells, columns) as they were before `GridDecoder`, which is what the detector reads."""
    cells = grid.cells(*size)
    if len(rows) != len(cells):
        raise InputError(
            f"The predictions have {len(rows)} cells, and pictures of this size give {len(cells)}. "
            "Give the same images as to the model."
        )
    rows, middles, strides = rows.astype(float), cells[:, :2], cells[:, 2:]
    rows[:, Predicted.CENTRE] = logit(((rows[:, Predicted.CENTRE] - middles) / strides + 0.5).clip(0, 1))
    rows[:, Predicted.SIZE] = np.log(rows[:, Predicted.SIZE].clip(1e-6))
    if rows.shape[1] >= Predicted.COLUMNS:
        rows[:, Predicted.POINTS] -= np.tile(middles, landmarks.COUNT)
    levels = [
        rows[strides[:, 0] == stride].reshape(size[1] // stride, size[0] // stride, -1) for stride in grid.STRIDES
    ]
    return [_at_least_two_cells(level) for level in levels]


def _at_least_two_cells(level: np.ndarray) -> np.ndarray:
    """Points are blended from two cells each way. The copies that a tiny picture needs for that hold no eye."""
    rows, columns = level.shape[:2]
    level = np.pad(level, [(0, int(rows == 1)), (0, int(columns == 1)), (0, 0)], "edge")
    level[rows:, :, Predicted.CONFIDENCE] = level[:, columns:, Predicted.CONFIDENCE] = -np.inf
    return level
