"""From a detection to the `Eye` that users get."""

from collections.abc import Callable

import numpy as np

from meleye.core import landmarks
from meleye.core.measurements import Measurements
from meleye.core.results import Eye
from meleye.inference.detection import Detection

# `geometry.measure.measure`, or a call that stands in for it.
Measure = Callable[[np.ndarray, np.ndarray, str, bool], tuple[np.ndarray, Measurements]]


def describe(picture: np.ndarray, found: Detection, id: int | None, measure: Measure) -> Eye:
    """Settle on the likelier answers, and measure the eye in the full (height, width, 3) picture."""
    side, is_open = "left" if found.left >= 0.5 else "right", found.open
    points, measurements = measure(picture, found.points, side, is_open >= 0.5)
    return Eye(
        **vars(measurements),
        box=found.box,
        score=found.score,
        landmarks=landmarks.renumber(points, side),
        side=side,
        side_probability=max(found.left, 1 - found.left),
        glasses=found.glasses >= 0.5,
        glasses_probability=max(found.glasses, 1 - found.glasses),
        open=is_open >= 0.5,
        open_probability=max(is_open, 1 - is_open),
        face=found.face,
        id=id,
    )
