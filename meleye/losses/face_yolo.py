"""FaceYoLo's loss."""

from typing import Any

import keras
from keras import ops

from meleye.core.anchors import Predicted, Target
from meleye.layers.face_decoding import CENTRE_VARIANCE, SIZE_VARIANCE
from meleye.losses.center import center_loss
from meleye.losses.terms import SumOfTerms, rows_at

_MATCH_IOU = 0.35
_SLIGHTEST_IOU = 0.1  # a face that overlaps no anchor by this much cannot be learnt


@keras.saving.register_keras_serializable("meleye")
class FaceYoloLoss(SumOfTerms):
    """Softmax with hard negative mining, center loss and smooth L1, over the batch's mean count of matched anchors.

    A face takes its best anchor and all above IoU 0.35. Anchors that match an ignored box count for nothing.

    Args:
        negative_ratio: background anchors mined for each matched one. An image without faces counts as one match.
        center_weight: has no effect on a model that was built without center loss.
    """

    TERMS = ("softmax", "center", "box")

    def __init__(
        self,
        negative_ratio: int = 7,
        center_weight: float = 0.01,
        box_weight: float = 2.0,
        name: str = "face_yolo_loss",
        reduction: str = "sum_over_batch_size",
    ) -> None:
        super().__init__(name=name, reduction=reduction)
        self.negative_ratio = negative_ratio
        self.center_weight = center_weight
        self.box_weight = box_weight

    def terms(self, y_true: Any, y_pred: Any) -> dict[str, Any]:
        """Each weighted term as (batch,), from (batch, boxes, 5) targets and (batch, anchors, 8 or 10) predictions."""
        anchors = ops.stop_gradient(y_pred[0, :, Predicted.ANCHOR])
        truth, matched = _match(y_true, anchors)
        is_face = matched & (truth[..., Target.KIND] == Target.FACE)
        face = ops.cast(is_face, y_pred.dtype)
        logit = y_pred[..., Predicted.LOGIT]
        entropy = ops.softplus(logit) - face * logit
        wanted = self.negative_ratio * ops.maximum(ops.sum(face, axis=-1), 1.0)
        used = face + _hardest(ops.stop_gradient(logit), ~matched, wanted)

        box, true_box = y_pred[..., Predicted.BOX], truth[..., Target.BOX]
        shift = (box[..., :2] - true_box[..., :2]) / anchors[:, 2:] / CENTRE_VARIANCE
        stretch = ops.log(box[..., 2:] / ops.maximum(true_box[..., 2:], 1.0)) / SIZE_VARIANCE
        has_centres = y_pred.shape[-1] == Predicted.CENTRE_DISTANCES.stop
        center = center_loss(is_face, y_pred[..., Predicted.CENTRE_DISTANCES]) if has_centres else 0.0
        per_anchor = {
            "softmax": used * entropy,
            "center": self.center_weight * used * center,
            "box": self.box_weight * face * ops.sum(_smooth_l1(shift) + _smooth_l1(stretch), axis=-1),
        }
        matches = ops.maximum(ops.mean(ops.sum(face, axis=-1)), 1.0)
        return {term: ops.sum(value, axis=-1) / matches for term, value in per_anchor.items()}

    def get_config(self) -> dict[str, Any]:
        names = ("negative_ratio", "center_weight", "box_weight")
        return super().get_config() | {name: getattr(self, name) for name in names}


def _match(y_true: Any, anchors: Any) -> tuple[Any, Any]:
    """The (batch, anchors, 5) label that each of (anchors, 3) lies on, and whether it does so enough to match."""
    x, y, width, height = (y_true[..., column, None] for column in range(4))
    width, height = ops.relu(width), ops.relu(height)
    anchor_x, anchor_y, side = ops.unstack(anchors, 3, axis=-1)
    overlap = _shared_length(x, width, anchor_x, side) * _shared_length(y, height, anchor_y, side)
    iou = overlap / (width * height + side * side - overlap)  # (batch, boxes, anchors)
    is_best = iou >= ops.maximum(ops.max(iou, axis=2, keepdims=True), _SLIGHTEST_IOU)
    claim = iou + ops.cast(is_best, iou.dtype)
    return rows_at(y_true, ops.argmax(claim, axis=1)), ops.max(claim, axis=1) > _MATCH_IOU


def _shared_length(centre: Any, length: Any, other_centre: Any, other_length: Any) -> Any:
    high = ops.minimum(centre + length / 2, other_centre + other_length / 2)
    return ops.relu(high - ops.maximum(centre - length / 2, other_centre - other_length / 2))


def _hardest(logit: Any, is_background: Any, count: Any) -> Any:
    """(batch, anchors): 1 for each image's `count` background anchors that look most like faces."""
    order = ops.argsort(ops.where(is_background, -logit, 1e9))
    rank = ops.cast(ops.argsort(order), count.dtype)
    return ops.cast(is_background & (rank < count[:, None]), logit.dtype)


def _smooth_l1(error: Any) -> Any:
    size = ops.abs(error)
    return ops.where(size < 1, size * size / 2, size - 0.5)
