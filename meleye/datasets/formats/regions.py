"""Regions and edges in masks, which are (height, width) arrays of bool."""

from collections.abc import Callable

import cv2
import numpy as np

Placing = Callable[[np.ndarray], np.ndarray]  # takes (n, 2) points from a mask to its picture
_SPECK = 0.05  # of the largest piece's area
_MOST_PIECES = 50


def crop(mask: np.ndarray, picture_size: tuple[int, int]) -> tuple[np.ndarray, Placing]:
    """The marked part of a uint8 mask with a margin. Some masks were resized apart from their picture."""
    x, y, width, height = cv2.boundingRect(mask)
    left, top, scale = max(x - 2, 0), max(y - 2, 0), np.divide(picture_size, mask.shape[::-1])
    return mask[top : y + height + 2, left : x + width + 2], lambda points: np.add(points, (left, top)) * scale


def eyes_in(mask: np.ndarray) -> list[np.ndarray]:
    """A mask for each eye, largest first. Specks are dropped, and pieces that lie close together are one eye."""
    _, numbers, stats, centres = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = stats[1:, cv2.CC_STAT_AREA]
    pieces = 1 + np.argsort(-areas)[: np.sum(areas >= max(8, _SPECK * areas.max(initial=0)))]
    if len(pieces) > _MOST_PIECES:
        raise ValueError(f"it has {len(pieces)} separate regions, so it is no mask of an eye. Give the mask.")
    eyes: dict[int, list[int]] = {}
    for piece in pieces:
        near = (first for first in eyes if np.hypot(*(centres[piece] - centres[first])) < 1.7 * stats[first, 2:4].max())
        eyes.setdefault(next(near, piece), []).append(piece)
    return [np.logical_or.reduce([numbers == piece for piece in group]) for group in eyes.values()]


def largest(mask: np.ndarray) -> np.ndarray:
    """The largest piece, with its holes filled."""
    filled = np.zeros(mask.shape, np.uint8)
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if contours:
        cv2.drawContours(filled, [max(contours, key=cv2.contourArea)], 0, 1, cv2.FILLED)
    return filled.view(bool)


def hull(mask: np.ndarray) -> np.ndarray:
    """The smallest convex region that holds the mask."""
    contours, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.fillConvexPoly(np.zeros(mask.shape, np.uint8), cv2.convexHull(np.vstack(contours)), 1).view(bool)


def core(mask: np.ndarray) -> np.ndarray:
    """The mask without its outermost pixels."""
    return cv2.erode(mask.view(np.uint8), np.ones((3, 3), np.uint8)).view(bool)


def edge(inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """(n, 2) points halfway between the centres of neighbouring pixels, one of each mask."""
    across = (inside[:, :-1] & outside[:, 1:]) | (outside[:, :-1] & inside[:, 1:])
    down = (inside[:-1] & outside[1:]) | (outside[:-1] & inside[1:])
    return np.vstack([np.argwhere(across)[:, ::-1] + (1, 0.5), np.argwhere(down)[:, ::-1] + (0.5, 1)])
