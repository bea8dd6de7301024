"""The finder's loss."""

from typing import Any

import keras
import numpy as np
from keras import ops

from meleye.core import finder
from meleye.core.finder import Predicted, Target
from meleye.losses.terms import SumOfTerms, focal_bce, length

_IS_PAIR = np.float32(np.equal(finder.KINDS, finder.PAIR))
_FOCAL_FLOOR = 0.1
_NARROWEST = 0.4  # cells; in proportion to its width, a tinier eye's error would drown the rest


@keras.saving.register_keras_serializable("meleye")
class FinderLoss(SumOfTerms):
    """Confidence, place, size and roll of eyes and of pairs, each summed over an image's cells."""

    TERMS = ("confidence", "place", "size", "roll")

    def __init__(self, name: str = "finder_loss", reduction: str = "sum_over_batch_size") -> None:
        super().__init__(name=name, reduction=reduction)

    def terms(self, y_true: Any, y_pred: Any) -> dict[str, Any]:
        """Each weighted term as (batch,), from (batch, cells, 18) targets and (batch, cells, 14) predictions."""
        batch = ops.shape(y_true)[0]
        true = ops.reshape(y_true, (batch, -1, len(finder.KINDS), Target.COLUMNS))
        predicted = ops.reshape(y_pred, (batch, -1, len(finder.KINDS), Predicted.COLUMNS))
        miss, shape = predicted - true[..., : Predicted.COLUMNS], true[..., Target.SHAPE_WEIGHT]
        confidence = focal_bce(true[..., Predicted.CONFIDENCE], predicted[..., Predicted.CONFIDENCE], _FOCAL_FLOOR)
        width = ops.maximum(ops.exp(true[..., Predicted.LOG_WIDTH]), _NARROWEST)
        distance = ops.multiply(ops.abs(miss[..., Predicted.LOG_DISTANCE]), _IS_PAIR)
        per_cell = {
            "confidence": 2.5 * true[..., Target.CONFIDENCE_WEIGHT] * confidence,
            "place": 3 * shape * length(miss[..., Predicted.OFFSET], rounding=0.01) / width,
            "size": 2 * shape * (ops.abs(miss[..., Predicted.LOG_WIDTH]) + distance),
            "roll": 2 * shape * length(miss[..., Predicted.ROLL], rounding=0.03),
        }
        return {term: ops.sum(value, axis=(1, 2)) for term, value in per_cell.items()}
