"""An eyeball fitted to the pupil's ellipses, for a camera that is fixed to the head.

The pupil is a disc on a ball, seen from far away. It flattens as it turns from the camera, with its minor axis pointing
to the ball's centre. That gives the centre and the radius, and then the pupil's place alone gives each frame's gaze.
The cornea's refraction is not modelled, and neither is a headset that slips.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import least_squares

_RADIUS, _RADIUS_SPREAD = 0.9, 0.08  # in iris diameters, as 10.5 mm is to 11.7; and how far eyes differ, as a share
_CENTRE_SPREAD = 0.5  # iris diameters from the middle of the lids
_SHAPE_NOISE = 0.01  # of (major - minor) / (major + minor)
_CELLS = 15  # to an iris's diameter. Each counts once, however long the pupil stayed in it.


class Eyeball(NamedTuple):
    """In the picture's pixels, with points as x + iy."""

    centre: complex
    radius: float  # from the centre to the pupil
    residual: float  # the median misfit of the pupils' (major - minor) / (major + minor)

    def gaze(self, pupils: np.ndarray, roll: float) -> tuple[np.ndarray, np.ndarray]:
        """(n,) yaw and pitch in degrees from the line to the camera, for (n,) centres and an eye at `roll` degrees."""
        lean = (pupils - self.centre) / self.radius * np.exp(-1j * np.radians(roll))
        lean = np.where(abs(lean) < 1, lean, complex(np.nan, np.nan))
        return np.degrees(np.arctan2(lean.real, np.sqrt(1 - abs(lean) ** 2))), np.degrees(np.arcsin(-lean.imag))


def fit_eyeball(pupils: pd.DataFrame, middle: complex, iris: float) -> Eyeball:
    """From rows of clear pupils. Where the gaze hardly varies, the eye's `middle` and its `iris` diameter decide."""
    flatness = (pupils["pupil_px"] - pupils["pupil_minor"]) / (pupils["pupil_px"] + pupils["pupil_minor"])
    turn = 2 * np.radians(pupils["pupil_angle"])
    shapes = pupils[["pupil_x", "pupil_y"]].assign(a=flatness * np.cos(turn), b=flatness * np.sin(turn))
    cells = shapes.groupby([(shapes[axis] * _CELLS / iris).round().to_numpy() for axis in ("pupil_x", "pupil_y")])
    x, y, a, b = cells.median().to_numpy(float).T

    def misfit(guess: np.ndarray) -> np.ndarray:
        lean = (x + 1j * y - middle - iris * complex(*guess[:2])) / (_RADIUS * iris * np.exp(guess[2]))
        return a + 1j * b + lean**2 / (1 + np.sqrt(np.maximum(1 - abs(lean) ** 2, 1e-3))) ** 2

    def residuals(guess: np.ndarray) -> np.ndarray:
        errors = misfit(guess) / _SHAPE_NOISE
        errors /= (1 + abs(errors) ** 2) ** 0.25  # a pupil that a lid has cut must not pull far
        return np.r_[errors.real, errors.imag, guess[:2] / _CENTRE_SPREAD, guess[2] / _RADIUS_SPREAD]

    # One ellipse fits a ball on either side of it.
    starts = ((0, 0, 0), (0.5, 0, 0), (-0.5, 0, 0), (0, 0.5, 0), (0, -0.5, 0))
    best = min((least_squares(residuals, start) for start in starts), key=lambda fit: fit.cost).x
    radius = float(_RADIUS * iris * np.exp(best[2]))
    return Eyeball(middle + iris * complex(*best[:2]), radius, float(np.median(abs(misfit(best)))))
