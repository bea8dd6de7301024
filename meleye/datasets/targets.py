"""From labels to what the loss compares each cell with."""

from collections.abc import Sequence

import numpy as np

from meleye.core import boxes, grid
from meleye.core.grid import Target
from meleye.core.labels import EyeLabel

# Box widths in pixels. The ranges overlap so that no size falls between the two grids.
_WIDEST_ON_FINE_GRID, _NARROWEST_ON_COARSE_GRID = 135, 100
_ROUGH_BOX_WEIGHT = 0.25


def eye_targets(eyes: Sequence[EyeLabel], ignore: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(cells, 100) targets (see `grid.Target`) for an input of `size` (width, height).

    Box and confidence train in the cell that holds the eye's centre; classes and landmarks in the four nearest.
    The eyes' landmarks are in image order, and `ignore` is (n, 4).
    """
    table = grid.cells(*size)
    middles, strides = table[:, :2], table[:, 2]
    targets = np.zeros((len(table), Target.COLUMNS), np.float32)
    targets[:, Target.SIZE] = 1
    targets[:, Target.STRIDE] = strides
    targets[:, [Target.LEFT, Target.GLASSES, Target.OPEN]] = -1
    fine = strides == grid.STRIDES[0]
    reach = grid.STRIDES[0] / 2 * np.array([-1, -1, 1, 1])
    targets[:, Target.OBJECT_WEIGHT] = ~boxes.contain(ignore + reach, middles).any(0) if len(ignore) else 1

    for eye in eyes:
        centre, sides = boxes.centres(eye.box), boxes.sizes(eye.box)
        if (sides <= 0).any():
            continue
        suits = np.where(fine, sides[0] < _WIDEST_ON_FINE_GRID, sides[0] > _NARROWEST_ON_COARSE_GRID)
        away = np.where(suits, np.maximum(*np.abs(middles - centre).T) / strides, np.inf)  # in cells
        free = (targets[:, Target.OBJECT] == 0) | (away <= 0.5)
        own, near = np.flatnonzero(away <= 0.5), np.flatnonzero((away < 1) & free)
        # A neighbouring cell that fires is not wrong enough to punish.
        targets[(away < (1.2 if eye.rough_box else 0.75)) & free, Target.OBJECT_WEIGHT] = 0
        targets[own, Target.OBJECT] = targets[own, Target.OBJECT_WEIGHT] = 1
        targets[own, Target.BOX_WEIGHT] = _ROUGH_BOX_WEIGHT if eye.rough_box else 1

        left = None if eye.side is None else eye.side == "left"
        targets[near, Target.CENTRE], targets[near, Target.SIZE] = centre, sides
        targets[near, Target.AREA_SHARE] = min(1, sides.prod() / (size[0] * size[1]))
        targets[near, Target.EYE_WEIGHT] = 1 / max(1, len(near))
        targets[near, Target.LEFT : Target.OPEN + 1] = [-1 if f is None else f for f in (left, eye.glasses, eye.open)]
        known = ~np.isnan(eye.landmarks).any(1)
        targets[near, Target.POINTS] = np.where(known[:, None], eye.landmarks, 0).ravel()
        targets[near, Target.POINT_KNOWN] = known
    return targets
