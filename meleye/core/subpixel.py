"""Coordinates for OpenCV's drawing calls, which take whole numbers with a count of fractional bits."""

import numpy as np

SHIFT = 4
_FURTHEST = 1e6  # pixels; keeps a wild point within 32 bits


def fixed(points: np.ndarray) -> np.ndarray:
    """(..., 2) points as int32. OpenCV puts pixel centres on whole numbers; meleye puts them on halves."""
    return np.rint(np.clip(points - 0.5, -_FURTHEST, _FURTHEST) * 2**SHIFT).astype(np.int32)
