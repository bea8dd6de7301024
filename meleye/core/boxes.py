"""Boxes as (..., 4) arrays of x1 y1 x2 y2."""

import math

import numpy as np


def centres(boxes: np.ndarray) -> np.ndarray:
    """(..., 2)"""
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def sizes(boxes: np.ndarray) -> np.ndarray:
    """(..., 2) width and height."""
    return boxes[..., 2:] - boxes[..., :2]


def around(centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    """(..., 4) boxes from (..., 2) centres and sizes."""
    return np.concatenate([centre - size / 2, centre + size / 2], axis=-1)


def transformed_sizes(size: np.ndarray, linear: np.ndarray) -> np.ndarray:
    """(..., 2) bounds of the ellipses in boxes of `size`, after the (2, 2) map `linear`.

    Faces and eyes are nearer ellipses than boxes, and a turned box's bounds would be too large.
    """
    return np.sqrt(np.square(size) @ np.square(linear).T)


def around_turned(centre: complex, width: float, height: float, roll: float) -> np.ndarray:
    """(4,) box around one ellipse whose width lies along `roll`. It runs for every eye, so it takes plain floats."""
    cos, sin = math.cos(roll), math.sin(roll)
    across, down = math.hypot(width * cos, height * sin) / 2, math.hypot(width * sin, height * cos) / 2
    return np.array([centre.real - across, centre.imag - down, centre.real + across, centre.imag + down])


def iou(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(n, m) intersection over union of (n, 4) and (m, 4) boxes; 0 where both are empty."""
    low = np.maximum(first[:, None, :2], second[:, :2])
    high = np.minimum(first[:, None, 2:], second[:, 2:])
    overlap = np.clip(high - low, 0, None).prod(-1)
    union = sizes(first).prod(-1)[:, None] + sizes(second).prod(-1) - overlap
    return overlap / np.maximum(union, 1e-12)


def contain(boxes: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(n, m): whether each of (n, 4) boxes holds each of (m, 2) points."""
    return np.all((boxes[:, None, :2] <= points) & (points <= boxes[:, None, 2:]), axis=-1)
