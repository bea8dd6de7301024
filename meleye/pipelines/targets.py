"""From labels to what the losses compare each cell with."""

import math
from collections.abc import Sequence

import numpy as np

from meleye.core import boxes, finder, grid, landmarks
from meleye.core.attributes import Attributes, column_count, one_hot
from meleye.core.grid import Target
from meleye.core.labels import EyeLabel
from meleye.pipelines.tile import TrainingEye, box_width, has_corners, has_lids

# Box widths in pixels. The ranges overlap so that no size falls between the two grids.
_WIDEST_ON_FINE_GRID, _NARROWEST_ON_COARSE_GRID = 135, 100
_NARROWEST = 10
_ROUGH_BOX_WEIGHT = 0.25
# With this many pixels of detail across it, an eye's lids show nothing, and show plainly.
_UNREADABLE, _READABLE = 6, 18
_OPEN_IF_UNREADABLE = 0.56  # most eyes are open
_POSITIVE_WEIGHTS = {finder.EYE: 1.5, finder.PAIR: 0.8}  # false pairs have far more places to arise
_SIZE_SLACK = 1.5  # within this factor of the finder's sizes, it may answer or not


def eye_targets(
    eyes: Sequence[EyeLabel], ignore: np.ndarray, size: tuple[int, int], attributes: Attributes | None = None
) -> np.ndarray:
    """MEL-YOLO's (cells, 104) targets (see `grid.Target`) for an input of `size` (width, height).

    Box and confidence train in the cell that holds the eye's centre; classes and landmarks in the four nearest.
    The eyes' landmarks are in image order, and `ignore` is (n, 4). A hidden eye is background.
    """
    table = grid.cells(*size)
    middles, strides = table[:, :2], table[:, 2]
    targets = np.zeros((len(table), Target.COLUMNS + column_count(attributes or {})), np.float32)
    targets[:, Target.SIZE] = 1
    targets[:, Target.STRIDE] = strides
    targets[:, [Target.LEFT, Target.GLASSES, Target.OPEN, Target.OPEN_PROBABILITY]] = -1
    targets[:, Target.OBJECT_WEIGHT] = _outside(ignore, middles)
    fine = strides == grid.STRIDES[0]

    for label in eyes:
        eye = label if isinstance(label, TrainingEye) else TrainingEye(**vars(label))
        centre, sides = boxes.centres(eye.box), boxes.sizes(eye.box)
        if (sides <= 0).any() or eye.visible is False:
            continue
        suits = np.where(fine, sides[0] < _WIDEST_ON_FINE_GRID, sides[0] > _NARROWEST_ON_COARSE_GRID)
        away = np.where(suits, np.maximum(*np.abs(middles - centre).T) / strides, np.inf)  # in cells
        free = (targets[:, Target.OBJECT] == 0) | (away <= 0.5)
        own, near = np.flatnonzero(away <= 0.5), np.flatnonzero((away < 1) & free)
        # A neighbouring cell that fires is not wrong enough to punish.
        targets[(away < (1.5 if eye.rough_box or not eye.visible else 1.1)) & free, Target.OBJECT_WEIGHT] = 0
        if not eye.visible or sides[0] < _NARROWEST:
            continue
        targets[own, Target.OBJECT] = targets[own, Target.OBJECT_WEIGHT] = 1
        targets[own, Target.BOX_WEIGHT] = _ROUGH_BOX_WEIGHT if eye.rough_box else 1

        targets[near, Target.CENTRE], targets[near, Target.SIZE] = centre, sides
        targets[near, Target.AREA_SHARE] = min(1, sides.prod() / (size[0] * size[1]))
        targets[near, Target.EYE_WEIGHT] = 1 / max(1, len(near))
        targets[near, Target.ROLL] = math.cos(eye.roll), math.sin(eye.roll)
        if abs(eye.roll) > grid.LEVEL_ROLL:
            targets[near, Target.TURNED] = 1
            continue
        left = None if eye.side is None else eye.side == "left"
        # The lids of an eye that shows nothing are left to their labels.
        is_open = eye.open if eye.resolution > _READABLE else None
        targets[near, Target.LEFT : Target.OPEN + 1] = [-1 if f is None else f for f in (left, eye.glasses, is_open)]
        targets[near, Target.OPEN_PROBABILITY] = _open_probability(eye)
        known = ~np.isnan(eye.landmarks).any(1)
        targets[near, Target.POINTS] = np.where(known[:, None], eye.landmarks, 0).ravel()
        targets[near, Target.POINT_KNOWN] = known
        if attributes:
            targets[near, Target.COLUMNS :] = one_hot(attributes, eye.attributes)
    return targets


def finder_targets(eyes: Sequence[TrainingEye], ignore: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The finder's (cells, 18) targets (see `finder.Target`). A pair counts even if its eyes are hidden."""
    middles = grid.cells(*size, (finder.STRIDE,))[:, :2]
    targets = np.zeros((len(finder.KINDS), len(middles), finder.Target.COLUMNS), np.float32)
    targets[..., finder.Target.CONFIDENCE_WEIGHT] = _outside(ignore, middles)
    places = middles[:, 0] + 1j * middles[:, 1]
    people = {(eye.person, eye.side): eye for eye in eyes if eye.person is not None}
    for eye in eyes:
        centre, width = complex(*boxes.centres(eye.box)), box_width(eye)
        weight = 1.0 if has_corners(eye) else 2 * _ROUGH_BOX_WEIGHT
        if eye.visible is not False:
            _mark(targets, finder.EYE, places, centre, width, eye.roll, width, weight if eye.visible else 0)
        other = people.get((eye.person, "left" if eye.side == "right" else "right"))  # type: ignore[arg-type]
        if other is None and eye.person is not None and width < finder.WIDTHS[finder.PAIR][1]:  # half a face
            unsure = (targets[finder.PAIR, :, finder.Predicted.CONFIDENCE] == 0) & (
                abs(places - centre) < 12 + 1.2 * width
            )
            targets[finder.PAIR, unsure, finder.Target.CONFIDENCE_WEIGHT] = 0
        elif other is not None and eye.side == "right":
            apart, widest = complex(*boxes.centres(other.box)) - centre, max(width, box_width(other))
            # In profile, the line through the eyes is too short to give a direction.
            roll = float(np.angle(apart)) if abs(apart) > widest else eye.roll
            _mark(targets, finder.PAIR, places, centre + apart / 2, widest, roll, max(abs(apart), widest / 4), weight)
    return np.hstack(list(targets))


def _mark(
    targets: np.ndarray,
    kind: int,
    places: np.ndarray,
    centre: complex,
    width: float,
    roll: float,
    distance: float,
    weight: float,
) -> None:
    """Enter one eye or pair in the cells around it. With a `weight` of 0, they count for nothing."""
    (least, most), table = finder.WIDTHS[kind], targets[kind]
    if width > _SIZE_SLACK * most or (kind == finder.EYE and width < least / _SIZE_SLACK):
        return
    offsets = (centre - places) / finder.STRIDE
    away = np.maximum(np.abs(offsets.real), np.abs(offsets.imag))
    reach = max(1, (0.4 if kind == finder.EYE else 0.3) * distance / finder.STRIDE)
    table[(away < 1.15 * reach) & (table[:, finder.Predicted.CONFIDENCE] == 0), finder.Target.CONFIDENCE_WEIGHT] = 0
    own, near = away <= 0.6 * reach, away < 0.9 * reach
    if not weight or not own.any() or width < least / _SIZE_SLACK:
        return
    if least <= width <= most:
        table[own, finder.Predicted.CONFIDENCE] = 1
        table[own, finder.Target.CONFIDENCE_WEIGHT] = _POSITIVE_WEIGHTS[kind] / math.sqrt(own.sum())
    table[near, finder.Predicted.OFFSET] = np.column_stack([offsets.real[near], offsets.imag[near]])
    table[near, finder.Predicted.LOG_WIDTH] = math.log(width / finder.STRIDE)
    table[near, finder.Predicted.ROLL] = math.cos(roll), math.sin(roll)
    table[near, finder.Predicted.LOG_DISTANCE] = math.log(distance / finder.STRIDE)
    table[near, finder.Target.SHAPE_WEIGHT] = weight / near.sum()


def _outside(ignore: np.ndarray, middles: np.ndarray) -> np.ndarray:
    """(cells,): whether each cell of stride 16 lies clear of the (n, 4) boxes."""
    return np.logical_not(boxes.contain(ignore + 8 * np.array([-1, -1, 1, 1]), middles).any(0))


def _open_probability(eye: TrainingEye) -> float:
    """-1 if it is not known."""
    if eye.open is None and not has_lids(eye):
        return -1
    truth = landmarks.open_probability(eye.landmarks) if eye.open is None else float(eye.open)
    clarity = min(1, max(0.1, (eye.resolution - _UNREADABLE) / (_READABLE - _UNREADABLE)))
    return _OPEN_IF_UNREADABLE + clarity * (truth - _OPEN_IF_UNREADABLE)
