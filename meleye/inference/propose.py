"""The finder's pass over a pyramid of the whole picture, which says where to cut crops."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from meleye.core import finder
from meleye.core.finder import Predicted
from meleye.core.network import Network
from meleye.core.view import scaled
from meleye.inference.detection import Window, clusters, logit, sigmoid, suppress
from meleye.inference.settings import DetectorSettings
from meleye.inference.upright import QUARTER, quarter_turns, turn_upright

_WIDEST_STEP = 5.2  # between the scales of two levels, within which the finder's ranges of size still overlap
_NARROWEST_STEP = 1.3
_MOST_FIRING = 0.5  # of a level's cells, which bounds the time that an untrained network can take
_SMALLEST_PLACED = finder.WIDTHS[finder.PAIR][1] / _WIDEST_STEP
_USUAL_CELLS = 300
_LIKE_SIZE = 1.6
_LARGEST_LOGARITHM = 4.0


def pyramid(width: int, height: int, settings: DetectorSettings) -> list[float]:
    """The scales at which to look at a picture of this size, coarsest first."""
    longer = max(width, height)
    coarsest = finder.COARSEST_SIDE / longer
    finest = max(settings.finest_scale, min(1, math.sqrt(settings.finder_pixels / (width * height))))
    span = min(finest, settings.largest_side / longer) / coarsest
    steps = math.ceil(math.log(span, _WIDEST_STEP)) if span > _NARROWEST_STEP else 0
    return [coarsest * span ** (step / max(1, steps)) for step in range(steps + 1)]


def propose(
    network: Network, picture: np.ndarray, scale: float, is_finest: bool, settings: DetectorSettings
) -> list[Window]:
    """A window for each eye that the finder sees at one `scale`, alone or as one of a pair. Some are duplicates."""
    pixels, origin, step = scaled(picture, scale)
    # An eye of a few pixels is placed roughly, so it is left to a finer level if there is one.
    least = max(settings.smallest_eye, 0 if is_finest else _SMALLEST_PLACED / scale)
    return [window for window in decode(network(pixels)[0], origin, step, settings) if window.width >= least]


def propose_finest(
    network: Network, picture: np.ndarray, scale: float, coarser: Sequence[Window], settings: DetectorSettings
) -> list[Window]:
    """The finest level's windows. If they or the `coarser` ones lie turned, from a copy that proves upright."""
    windows = propose(network, picture, scale, True, settings)
    turned = suppress(one for one in (*coarser, *windows) if abs(one.roll) > QUARTER / 2)
    if not (quarters := quarter_turns(((eye.roll, eye.score) for eye in turned), settings.turned_evidence)):
        return windows
    upright, view = turn_upright(picture, quarters)
    others = propose(network, upright, scale, True, settings)
    if _upright_evidence(others) <= _upright_evidence(windows):
        return windows
    return [
        replace(one, centre=view.place(one.centre.real, one.centre.imag), roll=one.roll + quarters * QUARTER)
        for one in others
    ]


def _upright_evidence(windows: Sequence[Window]) -> float:
    return sum(one.score for one in windows if abs(one.roll) <= QUARTER / 2)


def propose_pairs(
    network: Network, picture: np.ndarray, scale: float, settings: DetectorSettings
) -> list[tuple[Window, Window]]:
    """The right and the left eye of each person that the finder sees at one `scale`. Some are duplicates."""
    pixels, origin, step = scaled(picture, scale)
    head = network(pixels)[0].copy()
    head[..., Predicted.CONFIDENCE] = -np.inf  # of lone eyes
    eyes = decode(head, origin, step, settings)
    return list(zip(eyes[::2], eyes[1::2], strict=True))


def decode(head: np.ndarray, origin: complex, step: complex, settings: DetectorSettings) -> list[Window]:
    """The finder's (rows, columns, 14) output, for an input with its corner at `origin` and pixels of `step`."""
    rows = head.reshape(-1, Predicted.COLUMNS)  # the kinds take turns
    # The fewer cells there are, the fewer chances a false alarm has had. That helps an eye that fills the picture.
    bonus = settings.few_cells_weight * math.log(_USUAL_CELLS / (head.shape[0] * head.shape[1])), 0.0
    least = [logit(settings.proposal_threshold) - one for one in bonus]
    firing = np.flatnonzero(head[..., Predicted.CONFIDENCE :: Predicted.COLUMNS] > least)
    firing = firing[: max(32, int(_MOST_FIRING * len(rows)))]
    windows = []
    for index, values in zip(firing.tolist(), rows[firing].tolist(), strict=True):
        confidence, x, y, log_width, cos, sin, log_distance = values
        cell, kind = divmod(index, len(finder.KINDS))
        row, column = divmod(cell, head.shape[1])
        centre = origin + finder.STRIDE * complex((column + 0.5 + x) * step.real, (row + 0.5 + y) * step.imag)
        width, roll = _length(log_width, step), math.atan2(sin, cos)
        confidence += bonus[kind]
        score = sigmoid(confidence)
        prior = min(settings.finder_weight * (confidence - settings.neutral_proposal), settings.most_prior)
        if kind == finder.EYE:
            windows.append(Window(centre, width, roll, score, prior))
        else:
            half = cmath.rect(_length(log_distance, step) / 2, roll)
            windows += [Window(centre + way, width, roll, score, prior) for way in (-half, half)]
    return windows


def _length(logarithm: float, step: complex) -> float:
    return finder.STRIDE * step.real * math.exp(min(logarithm, _LARGEST_LOGARITHM))


def merge(windows: Sequence[Window]) -> list[Window]:
    """One window for each eye, at the mean of those of like size, weighted by their odds."""
    merged = []
    for best, *others in clusters(windows):
        total, centre, width, axis = 0.0, 0j, 0.0, 0j
        for window in (best, *others):
            if 1 / _LIKE_SIZE < window.width / best.width < _LIKE_SIZE:
                weight = math.sqrt(window.score / (1.001 - window.score))
                total, centre, width = total + weight, centre + weight * window.centre, width + weight * window.width
                axis += cmath.rect(weight, window.roll)
        merged.append(Window(centre / total, width / total, cmath.phase(axis), best.score, best.prior))
    return merged
