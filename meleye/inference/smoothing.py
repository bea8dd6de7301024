"""The One Euro filter (Casiez, Roussel and Vogel, 2012): a low-pass filter whose cutoff rises with speed."""

import math

import numpy as np

_RESTING_CUTOFF = 0.5  # Hz
_CUTOFF_PER_SPEED = 60.0  # Hz for each size a second: at 30 frames a second, 2% of the size is left of a jump
_SPEED_CUTOFF = 1.0  # Hz


class OneEuro:
    """Steadies (n, 2) points. Each has its own speed, so a falling lid does not shake the corners."""

    def __init__(self, points: np.ndarray) -> None:
        self._points = _as_complex(points).copy()
        self._velocity = np.zeros_like(self._points)

    def __call__(self, points: np.ndarray, elapsed: float, size: float) -> np.ndarray:
        """The smoothed points, `elapsed` seconds (more than 0) later. Speeds count in units of `size` pixels."""
        step = _as_complex(points) - self._points
        turn = 2 * math.pi * elapsed  # a cutoff of f Hz keeps 1 / (1 + turn * f) of the old value
        keep = 1 / (1 + turn * _SPEED_CUTOFF)
        self._velocity = keep * self._velocity + (1 - keep) / elapsed * step
        pull = turn * _RESTING_CUTOFF + turn * _CUTOFF_PER_SPEED / size * np.abs(self._velocity)
        self._points = self._points + step * (pull / (1 + pull))
        return self._points.view(float).copy()


def _as_complex(points: np.ndarray) -> np.ndarray:
    """(n, 1) x + iy, so that a length is one call."""
    return np.ascontiguousarray(points, float).view(complex)
