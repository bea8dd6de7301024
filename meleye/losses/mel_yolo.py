"""MEL-YOLO's loss."""

from typing import Any

import keras
import numpy as np
from keras import ops

from meleye.core import landmarks
from meleye.core.errors import InputError
from meleye.core.grid import Predicted, Target
from meleye.losses.iou import ciou_loss, giou_loss
from meleye.losses.terms import SumOfTerms, focal_bce, length

# The pupil is what most users measure, and it has one point to the lids' sixteen.
_POINT_WEIGHTS = np.ones(landmarks.COUNT, np.float32)
_POINT_WEIGHTS[landmarks.PUPIL_CENTRE], _POINT_WEIGHTS[landmarks.PUPIL_RIM] = 5, 1.5
_POINT_WEIGHTS /= _POINT_WEIGHTS.sum()
# Three diameters of each rim, as pairs of opposite points.
_DIAMETER_STARTS = landmarks.PUPIL_RIM[:3] + landmarks.IRIS_RIM[:3]
_DIAMETER_ENDS = landmarks.PUPIL_RIM[:2:-1] + landmarks.IRIS_RIM[:2:-1]
_DIAMETER_WEIGHTS = np.array([3, 3, 3, 1, 1, 1], np.float32) / 12
_SMALLEST_WIDTH = 30.0  # pixels; in proportion to its size, a tinier eye's error would drown the rest
_SHUT_GAP, _OPEN_GAP = 0.06, 0.22  # of the eye's width
_SHUT_WEIGHT = 3.0  # shut eyes are rare, and a doubtful eye should be near even odds
_BOX_SLACK = 0.12  # of its width, by which a box without landmarks may be off
_STRAY_WEIGHT = 0.3  # beside the lid gap's
_BOX_ERRORS = {"ciou": ciou_loss, "giou": giou_loss}
_LANDMARK_ERRORS = ("distance", "mse", "l2", "l1")


@keras.saving.register_keras_serializable("meleye")
class MelYoloLoss(SumOfTerms):
    """The paper's four terms (CIoU, confidence, class, landmarks), and two of meleye's (rim diameters, lid gap).

    The defaults trained the shipped weights; `MelYoloLoss.paper()` is the paper's loss. Each term is summed over an
    image's cells and divided by its number of eyes. Whatever a label lacks adds nothing. In a model that has
    outputs for open and roll, or for further attributes, they count as classes.

    Args:
        landmark_error: `"distance"` over the box's width, or the paper's `"mse"`, `"l2"` or `"l1"` in cells.
        box_error: `"ciou"` or `"giou"`.
        confidence_floor, class_floor: added to the paper's focal weight, the squared error of the probability.
    """

    TERMS = ("box", "confidence", "class", "landmark", "diameter", "lid")

    def __init__(
        self,
        landmark_error: str = "distance",
        box_error: str = "ciou",
        box_weight: float = 1.0,
        confidence_weight: float = 3.5,
        class_weight: float = 1.5,
        landmark_weight: float = 55.0,
        diameter_weight: float = 35.0,
        lid_weight: float = 15.0,
        confidence_floor: float = 0.2,
        class_floor: float = 1.0,
        name: str = "mel_yolo_loss",
        reduction: str = "sum_over_batch_size",
    ) -> None:
        super().__init__(name=name, reduction=reduction)
        if landmark_error not in _LANDMARK_ERRORS:
            raise InputError(f"landmark_error is {landmark_error!r}. Give one of: {', '.join(_LANDMARK_ERRORS)}.")
        if box_error not in _BOX_ERRORS:
            raise InputError(f"box_error is {box_error!r}. Give one of: {', '.join(_BOX_ERRORS)}.")
        self.box_error = box_error
        self.landmark_error = landmark_error
        weights = (box_weight, confidence_weight, class_weight, landmark_weight, diameter_weight, lid_weight)
        self.term_weights = dict(zip(self.TERMS, weights, strict=True))
        self.confidence_floor = confidence_floor
        self.class_floor = class_floor

    @classmethod
    def paper(cls, landmark_error: str = "mse", box_error: str = "ciou") -> "MelYoloLoss":
        """CIoU + focal confidence + focal class + 0.01 · landmark MSE. The arguments give the paper's ablations."""
        return cls(
            landmark_error=landmark_error,
            box_error=box_error,
            confidence_weight=1.0,
            class_weight=1.0,
            landmark_weight=0.01,
            diameter_weight=0.0,
            lid_weight=0.0,
            confidence_floor=0.0,
            class_floor=0.0,
        )

    def terms(self, y_true: Any, y_pred: Any) -> dict[str, Any]:
        """Each weighted term as (batch,), from (batch, cells, 104) targets and (batch, cells, 67 or 70) predictions."""
        columns = Predicted.without_attributes(y_pred.shape[-1])
        eye, extended = y_true[..., Target.EYE_WEIGHT], columns == Predicted.EXTENDED_COLUMNS
        # A model that cannot say that an eye is turned must pass over it, since its sides and lids would be wrong.
        counts = 1.0 if extended else 1 - y_true[..., Target.TURNED]
        box_scale = counts * y_true[..., Target.BOX_WEIGHT] * (2 - y_true[..., Target.AREA_SHARE])
        is_eye = counts * y_true[..., Target.OBJECT]
        confidence = focal_bce(is_eye, y_pred[..., Predicted.CONFIDENCE], self.confidence_floor)
        classes = _class_bce(y_true, y_pred[..., Predicted.CLASSES], self.class_floor)
        classes += _attribute_entropy(y_true[..., Target.COLUMNS :], y_pred[..., columns:])
        has_points = y_pred.shape[-1] != Predicted.POINTS.start  # EL-YOLO predicts none
        landmark, diameter, lid = self._point_errors(y_true, y_pred) if has_points else (0.0, 0.0, 0.0)
        per_cell = {
            "box": box_scale * _BOX_ERRORS[self.box_error](y_true[..., :4], y_pred[..., :4]),
            "confidence": y_true[..., Target.OBJECT_WEIGHT] * confidence,
            "class": eye * (classes + _state_error(y_true, y_pred) if extended else classes),
            "landmark": eye * landmark,
            "diameter": eye * diameter,
            "lid": eye * lid,
        }
        eyes = ops.maximum(ops.sum(eye, axis=-1), 1.0)
        return {term: self.term_weights[term] * ops.sum(value, axis=-1) / eyes for term, value in per_cell.items()}

    def _point_errors(self, y_true: Any, y_pred: Any) -> tuple[Any, Any, Any]:
        """Each cell's landmark, diameter and lid errors."""
        known = y_true[..., Target.POINT_KNOWN]
        points = _as_points(y_pred[..., Predicted.POINTS])
        miss = points - _as_points(y_true[..., Target.POINTS])
        width = ops.maximum(y_true[..., Target.SIZE.start], _SMALLEST_WIDTH)
        if self.landmark_error == "distance":
            landmark = ops.sum(ops.multiply(_length(miss) * known, _POINT_WEIGHTS), axis=-1) / width
        else:
            landmark = _error_in_cells(self.landmark_error, miss, known, y_true[..., Target.STRIDE])
        lid = (
            _lid_hinge(points, y_true[..., Target.OPEN], width) + _STRAY_WEIGHT * _stray_corners(y_true, points) / width
        )
        return landmark, _diameter_error(miss, known) / width, lid

    def get_config(self) -> dict[str, Any]:
        weights = {f"{term}_weight": weight for term, weight in self.term_weights.items()}
        names = ("landmark_error", "box_error", "confidence_floor", "class_floor")
        return super().get_config() | weights | {name: getattr(self, name) for name in names}


def _as_points(columns: Any) -> Any:
    """(batch, cells, 58) to (batch, cells, 29, 2)."""
    return ops.reshape(columns, (*ops.shape(columns)[:2], landmarks.COUNT, 2))


def _length(pixels: Any) -> Any:
    return length(pixels, rounding=0.2)


def _state_error(y_true: Any, y_pred: Any) -> Any:
    """Of the columns for open and roll."""
    is_open = y_true[..., Target.OPEN_PROBABILITY]
    logit = y_pred[..., Predicted.OPEN]
    roll = length(y_pred[..., Predicted.ROLL] - y_true[..., Target.ROLL], rounding=0.2)
    weight = ops.where(is_open < 0, 0.0, ops.where(is_open < 0.15, _SHUT_WEIGHT, 1.0))
    return weight * (ops.softplus(logit) - is_open * logit) + roll


def _attribute_entropy(one_hot: Any, log_probabilities: Any) -> Any:
    """Summed over the further attributes. One that a label lacks has no 1, and so adds nothing."""
    if one_hot.shape[-1] != log_probabilities.shape[-1]:
        raise InputError(
            "The model and the batches have different attributes. "
            "Give build_mel_yolo and eye_pipeline the same `attributes`."
        )
    return -ops.sum(one_hot * log_probabilities, axis=-1) if one_hot.shape[-1] else 0.0


def _stray_corners(y_true: Any, points: Any) -> Any:
    """How far unlabelled corners are from any place that the box allows, in pixels. Nothing else would hold them."""
    first, last = points[:, :, landmarks.INNER_CORNER], points[:, :, landmarks.OUTER_CORNER]
    width = y_true[..., Target.SIZE.start]
    off_centre = _length((first + last) / 2 - y_true[..., Target.CENTRE]) - _BOX_SLACK * width
    off_size = ops.abs((1 + 2 * landmarks.BOX_MARGIN) * _length(last - first) - width) - _BOX_SLACK * width
    unlabelled = y_true[..., Target.POINT_KNOWN.start + landmarks.INNER_CORNER] + y_true[..., Target.TURNED] == 0
    return ops.where(unlabelled, ops.relu(off_centre) + ops.relu(off_size), 0.0)


def _class_bce(y_true: Any, logits: Any, floor: float) -> Any:
    """Side and glasses are the two margins of the four-way softmax, so either may be unknown."""
    left, left_glasses, right, right_glasses = ops.unstack(logits, 4, axis=-1)
    margins = {
        Target.LEFT: ops.logaddexp(left, left_glasses) - ops.logaddexp(right, right_glasses),
        Target.GLASSES: ops.logaddexp(left_glasses, right_glasses) - ops.logaddexp(left, right),
    }
    return sum(
        ops.where(y_true[..., column] >= 0, focal_bce(y_true[..., column], logit, floor), 0.0)
        for column, logit in margins.items()
    )


def _error_in_cells(kind: str, miss: Any, known: Any, stride: Any) -> Any:
    """The mean of `kind` over the known points, times the paper's focal weight: their root mean square distance."""
    share = known / ops.maximum(ops.sum(known, axis=-1, keepdims=True), 1.0)
    stride = ops.maximum(stride, 1.0)
    mse = ops.sum(ops.sum(ops.square(miss), axis=-1) * share, axis=-1) / ops.square(stride)
    focus = ops.stop_gradient(ops.sqrt(mse))
    if kind == "mse":
        return focus * mse
    distance = _length(miss) if kind == "l2" else ops.sum(ops.abs(miss), axis=-1)
    return focus * ops.sum(distance * share, axis=-1) / stride


def _diameter_error(miss: Any, known: Any) -> Any:
    """Under a per-point loss alone, rims settle on the average size."""
    across = ops.take(miss, _DIAMETER_STARTS, axis=2) - ops.take(miss, _DIAMETER_ENDS, axis=2)
    both_known = ops.take(known, _DIAMETER_STARTS, axis=2) * ops.take(known, _DIAMETER_ENDS, axis=2)
    return ops.sum(ops.multiply(_length(across) * both_known, _DIAMETER_WEIGHTS), axis=-1)


def _lid_hinge(points: Any, is_open: Any, box_width: Any) -> Any:
    """Lets a bare open-or-shut label train the gap between the lids."""
    heights = points[..., 1]
    drop = ops.take(heights, landmarks.LOWER_LID[2:5], axis=2) - ops.take(heights, landmarks.UPPER_LID[2:5], axis=2)
    gap = ops.mean(drop, axis=-1) / box_width * (1 + 2 * landmarks.BOX_MARGIN)
    too_wide = ops.where(is_open == 0, ops.relu(ops.abs(gap) - _SHUT_GAP), 0.0)
    return ops.where(is_open == 1, ops.relu(_OPEN_GAP - gap), too_wide)
