"""Center loss (Wen et al. 2016), for the two classes of a face detector."""

from typing import Any

from keras import ops


def center_loss(is_face: Any, squared_distances: Any) -> Any:
    """½‖x - c_y‖² from (...) booleans and the (..., 2) output of `layers.Centers`."""
    return ops.where(is_face, squared_distances[..., 1], squared_distances[..., 0]) / 2
