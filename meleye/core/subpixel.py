"""Drawing finer than a pixel: soft edges, and the fixed-point coordinates that OpenCV's drawing calls take."""

import numpy as np

SHIFT = 4
_FURTHEST = 1e6  # pixels; keeps a wild point within 32 bits


def fixed(points: np.ndarray) -> np.ndarray:
    """(..., 2) points as int32. OpenCV puts pixel centres on whole numbers; meleye puts them on halves."""
    return np.rint(np.clip(points - 0.5, -_FURTHEST, _FURTHEST) * 2**SHIFT).astype(np.int32)


def soft_edge(distance: np.ndarray, softness: float) -> np.ndarray:
    """Cover, from 0 to 1, at a signed `distance` inside an edge that is `softness` wide."""
    return np.clip(distance / softness + 0.5, 0, 1)
