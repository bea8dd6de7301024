"""The form of an ellipse that edges are fitted in.

Points are often complex numbers here, x + iy, which keeps ellipses linear in their parameters.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from meleye.core import landmarks as schema
from meleye.core.measurements import Ellipse

_RIM_RAYS = np.exp(1j * schema.RIM_ANGLES).tolist()


class Ring(NamedTuple):
    """The ellipse centre + radius · (ray + stretch · ray̅), over all unit rays. A circle has no stretch."""

    centre: complex
    radius: float
    stretch: complex

    @classmethod
    def of(cls, ellipse: Ellipse) -> "Ring":
        major, minor = ellipse.diameter, ellipse.minor_diameter
        stretch = cmath.rect((major - minor) / (major + minor or 1), 2 * math.radians(ellipse.angle))
        return cls(complex(*ellipse.centre), (major + minor) / 4, stretch)

    def ellipse(self) -> Ellipse:
        centre, radius, stretch = self
        amount, turn = cmath.polar(stretch)
        major, minor = 2 * radius * (1 + amount), 2 * radius * (1 - amount)
        return Ellipse((centre.real, centre.imag), major, minor, math.degrees(turn) / 2)

    def moved(self, shift: complex) -> "Ring":
        return Ring(self.centre + shift, self.radius, self.stretch)

    def spokes(self, rays: np.ndarray) -> np.ndarray:
        """From the centre to the rim, for each unit ray."""
        return self.radius * (rays + self.stretch * rays.conj())

    def landmarks(self, axis: complex) -> list[complex]:
        """The six landmarks in image order, for an eye that lies along the unit vector `axis`."""
        centre, radius, stretch = self
        if not stretch:
            spoke = axis * radius
            return [centre + spoke * ray for ray in _RIM_RAYS]
        reach, level = axis * radius * (1 - abs(stretch) ** 2), stretch / (axis * axis)
        return [centre + reach * ray / abs(ray * ray - level) for ray in _RIM_RAYS]


def as_complex(points: np.ndarray) -> np.ndarray:
    """(n, 2) points as (n,) x + iy, which may share their memory."""
    return np.ascontiguousarray(points, float).view(complex).ravel()


def as_pairs(points: np.ndarray) -> np.ndarray:
    """(n,) x + iy as (n, 2) points, which share their memory."""
    return points.view(float).reshape(-1, 2)
