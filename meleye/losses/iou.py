"""Box losses built on intersection over union, for (..., 4) boxes given as centre x, centre y, width, height."""

import math
from typing import Any

from keras import ops

_TINY = 1e-6


def box_iou(true: Any, predicted: Any) -> Any:
    return _compare(true, predicted)[0]


def ciou_loss(true: Any, predicted: Any) -> Any:
    """Complete-IoU loss (Zheng et al. 2020)."""
    iou, _, hull = _compare(true, predicted)
    apart = ops.sum(ops.square(predicted[..., :2] - true[..., :2]), axis=-1)
    distance = apart / (ops.sum(ops.square(hull), axis=-1) + _TINY)
    aspect = 4 / math.pi**2 * ops.square(_slant(_size(true)) - _slant(_size(predicted)))
    trade_off = ops.stop_gradient(aspect / (1 - iou + aspect + _TINY))
    return 1 - iou + distance + trade_off * aspect


def giou_loss(true: Any, predicted: Any) -> Any:
    """Generalised-IoU loss (Rezatofighi et al. 2019)."""
    iou, union, hull = _compare(true, predicted)
    return 1 - iou + (_area(hull) - union) / (_area(hull) + _TINY)


def _compare(true: Any, predicted: Any) -> tuple[Any, Any, Any]:
    """The IoU, the union's area, and the (..., 2) size of the box around both."""
    true_size, size = _size(true), _size(predicted)
    true_low, true_high = true[..., :2] - true_size / 2, true[..., :2] + true_size / 2
    low, high = predicted[..., :2] - size / 2, predicted[..., :2] + size / 2
    overlap = _area(ops.relu(ops.minimum(true_high, high) - ops.maximum(true_low, low)))
    union = _area(true_size) + _area(size) - overlap
    return overlap / (union + _TINY), union, ops.maximum(true_high, high) - ops.minimum(true_low, low)


def _size(box: Any) -> Any:
    return ops.maximum(box[..., 2:], _TINY)


def _area(size: Any) -> Any:
    return size[..., 0] * size[..., 1]


def _slant(size: Any) -> Any:
    return ops.arctan(size[..., 0] / size[..., 1])
