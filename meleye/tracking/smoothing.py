"""The One Euro filter (Casiez, Roussel and Vogel, 2012): a low-pass filter whose cutoff rises with speed."""

import math

import numpy as np

from meleye.geometry.ellipses import as_complex, as_pairs

_RESTING_CUTOFF = 0.5  # Hz
_CUTOFF_PER_SPEED = 60.0  # Hz for each size a second: at 30 frames a second, 2% of the size is left of a jump
_SPEED_CUTOFF = 1.0  # Hz


class OneEuro:
    """Steadies (n, 2) points. Each has its own speed, so a falling lid does not shake the corners."""

    def __init__(self, points: np.ndarray) -> None:
        self._points = as_complex(points).copy()
        self._lead = np.zeros_like(self._points)  # the low-passed velocity, over 2π · `_SPEED_CUTOFF`

    def __call__(self, points: np.ndarray, elapsed: float, size: float) -> np.ndarray:
        """The smoothed points, `elapsed` seconds (more than 0) later. Speeds count in units of `size` pixels."""
        places = as_complex(points)
        step = places - self._points
        turn = 2 * math.pi * elapsed  # a cutoff of f Hz keeps 1 / (1 + turn * f) of the old value
        self._lead += step
        self._lead *= 1 / (1 + turn * _SPEED_CUTOFF)
        gain = turn * _CUTOFF_PER_SPEED * 2 * math.pi * _SPEED_CUTOFF / size
        self._points = places - step / (gain * np.abs(self._lead) + (1 + turn * _RESTING_CUTOFF))
        return as_pairs(self._points.copy())
