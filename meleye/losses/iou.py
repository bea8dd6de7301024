"""Box losses built on intersection over union."""

import math
from typing import Any

from keras import ops

_TINY = 1e-6


def ciou_loss(true: Any, predicted: Any) -> Any:
    """Complete-IoU loss (Zheng et al. 2020) of (..., 4) boxes given as centre x, centre y, width, height."""
    true_centre, true_size = true[..., :2], ops.maximum(true[..., 2:], _TINY)
    centre, size = predicted[..., :2], ops.maximum(predicted[..., 2:], _TINY)
    true_low, true_high = true_centre - true_size / 2, true_centre + true_size / 2
    low, high = centre - size / 2, centre + size / 2

    overlap = _area(ops.relu(ops.minimum(true_high, high) - ops.maximum(true_low, low)))
    iou = overlap / (_area(true_size) + _area(size) - overlap + _TINY)
    hull = ops.maximum(true_high, high) - ops.minimum(true_low, low)
    distance = ops.sum(ops.square(centre - true_centre), axis=-1) / (ops.sum(ops.square(hull), axis=-1) + _TINY)
    aspect = 4 / math.pi**2 * ops.square(_slant(true_size) - _slant(size))
    trade_off = ops.stop_gradient(aspect / (1 - iou + aspect + _TINY))
    return 1 - iou + distance + trade_off * aspect


def _area(size: Any) -> Any:
    return size[..., 0] * size[..., 1]


def _slant(size: Any) -> Any:
    return ops.arctan(size[..., 0] / size[..., 1])
