"""The loss that trained the sandglass face model: its score learns how good its own box is."""

from typing import Any

import keras
from keras import ops

from meleye.core.anchors import Predicted, Target
from meleye.losses.terms import SumOfTerms, rows_at

# An anchor belongs to a face within an ellipsoid: this share of the face's sides, and this logarithm of its scale.
_REACH, _SCALE_REACH = 0.36, 0.75
_IGNORED_REACH = 2.0  # times that ellipsoid, around an ignored box
_GOOD_ENOUGH_IOU = 0.5
_NEVER = 1e6


@keras.saving.register_keras_serializable("meleye")
class FaceQualityLoss(SumOfTerms):
    """Quality focal loss (Li et al. 2020) and generalised IoU, over the batch's mean count of anchors on faces.

    Several anchors near a face's centre and size learn its box, and score the IoU that they reach. Any other anchor
    is background, unless its box fits a face anyway or it lies by an ignored box.
    """

    TERMS = ("score", "box")

    def __init__(
        self, box_weight: float = 1.0, name: str = "face_quality_loss", reduction: str = "sum_over_batch_size"
    ) -> None:
        super().__init__(name=name, reduction=reduction)
        self.box_weight = box_weight

    def terms(self, y_true: Any, y_pred: Any) -> dict[str, Any]:
        """Each weighted term as (batch,), from (batch, boxes, 5) targets and (batch, anchors, 8) predictions."""
        has_area = ops.min(y_true[..., 2:4], axis=-1, keepdims=True) > 0
        labels = ops.where(has_area, y_true, 0.0)
        truth, distance = _nearest(labels, ops.stop_gradient(y_pred[0, :, Predicted.ANCHOR]))
        kind = truth[..., Target.KIND]
        iou, hull_waste = _overlap(truth[..., Target.BOX], y_pred[..., Predicted.BOX])
        is_face = (kind == Target.FACE) & (distance < 1)
        excused = (iou > _GOOD_ENOUGH_IOU) | ((kind == Target.IGNORED) & (distance < _IGNORED_REACH**2))
        face = ops.cast(is_face, y_pred.dtype)
        quality = ops.stop_gradient(face * iou)
        logit = y_pred[..., Predicted.LOGIT]
        focal = ops.square(ops.sigmoid(logit) - quality) * (ops.softplus(logit) - quality * logit)
        per_anchor = {
            "score": ops.cast(is_face | ~excused, y_pred.dtype) * focal,
            "box": self.box_weight * face * (1 - iou + hull_waste),
        }
        matches = ops.maximum(ops.mean(ops.sum(face, axis=-1)), 1.0)
        return {term: ops.sum(value, axis=-1) / matches for term, value in per_anchor.items()}

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"box_weight": self.box_weight}


def _nearest(y_true: Any, anchors: Any) -> tuple[Any, Any]:
    """The (batch, anchors, 5) label nearest each of (anchors, 3), and its squared distance, 1 on the ellipsoid."""
    smallest, largest = ops.min(anchors[:, 2]), ops.max(anchors[:, 2])
    size = y_true[..., 2:4]
    scale = ops.log(ops.clip(ops.sqrt(size[..., :1] * size[..., 1:]), smallest, largest))
    centre = ops.concatenate([y_true[..., :2], scale], axis=-1)
    reach = ops.concatenate([_REACH * ops.maximum(size, 0.9 * smallest), ops.full_like(scale, _SCALE_REACH)], axis=-1)
    weight = 1 / ops.square(reach)
    constant = ops.sum(weight * centre * centre, axis=-1) + ops.where(y_true[..., Target.KIND] == 0, _NEVER, 0.0)
    # Σ weight · (place - centre)², multiplied out: one matrix product is far cheaper than a dozen broadcasts.
    place = ops.concatenate([anchors[:, :2], ops.log(anchors[:, 2:])], axis=-1)
    powers = ops.concatenate([place * place, place, ops.ones_like(place[:, :1])], axis=-1)
    factors = ops.concatenate([weight, -2 * weight * centre, constant[..., None]], axis=-1)
    distance = ops.matmul(powers[None], ops.swapaxes(factors, 1, 2))  # (batch, anchors, boxes)
    return rows_at(y_true, ops.argmin(distance, axis=-1)), ops.min(distance, axis=-1)


def _overlap(true: Any, predicted: Any) -> tuple[Any, Any]:
    """IoU of (..., 4) centre-and-size boxes, and the share of their hull that neither covers."""
    true_x, true_y, true_width, true_height = ops.unstack(true, 4, axis=-1)
    x, y, width, height = ops.unstack(predicted, 4, axis=-1)
    hull_width = ops.maximum(ops.abs(x - true_x) + (width + true_width) / 2, ops.maximum(width, true_width))
    hull_height = ops.maximum(ops.abs(y - true_y) + (height + true_height) / 2, ops.maximum(height, true_height))
    shared = ops.relu(width + true_width - hull_width) * ops.relu(height + true_height - hull_height)
    union = width * height + true_width * true_height - shared
    return shared / union, 1 - union / (hull_width * hull_height)
