"""Ellipses from rim landmarks, and back.

Points are often complex numbers here, x + iy, which keeps ellipses linear in their parameters.
"""

import cmath
import math
from typing import NamedTuple

import numpy as np

from meleye.core import landmarks as schema
from meleye.core.measurements import Ellipse

_FLATTEST = 0.3  # minor over major axis: a rim seen from 73° off its axis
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
        amount, turn = cmath.polar(self.stretch)
        major, minor = 2 * self.radius * (1 + amount), 2 * self.radius * (1 - amount)
        return Ellipse((self.centre.real, self.centre.imag), major, minor, math.degrees(turn) / 2)

    def moved(self, shift: complex) -> "Ring":
        return Ring(self.centre + shift, self.radius, self.stretch)

    def spokes(self, rays: np.ndarray) -> np.ndarray:
        """From the centre to the rim, for each unit ray."""
        return self.radius * (rays + self.stretch * rays.conj())

    def landmarks(self, axis: complex) -> list[complex]:
        """The six landmarks in image order, for an eye that lies along the unit vector `axis`."""
        centre, radius, stretch = self
        reach, level = axis * radius * (1 - abs(stretch) ** 2), stretch / (axis * axis)
        return [centre + reach * ray / abs(ray * ray - level) for ray in _RIM_RAYS]


def as_complex(points: np.ndarray) -> np.ndarray:
    """(n, 2) points as (n,) x + iy, which may share their memory."""
    return np.ascontiguousarray(points, float).view(complex).ravel()


def as_pairs(points: np.ndarray) -> np.ndarray:
    """(n,) x + iy as (n, 2) points, which share their memory."""
    return points.view(float).reshape(-1, 2)


def from_conic(centre: tuple[float, float], a: float, b: float, c: float) -> Ellipse | None:
    """The ellipse a x² + 2 b x y + c y² = 1 around `centre`, or `None` if that is no rim's shape."""
    mean, spread = (a + c) / 2, math.hypot((a - c) / 2, b)
    if not mean - spread > _FLATTEST**2 * (mean + spread) > 0:
        return None
    angle = math.degrees(math.atan2(-2 * b, c - a)) / 2
    return Ellipse(centre, 2 / math.sqrt(mean - spread), 2 / math.sqrt(mean + spread), angle)


def through_rim(rim: list[list[float]]) -> Ellipse:
    """The ellipse through a rim's six landmarks, which lie in three opposite pairs; a circle if none fits."""
    (x0, y0), (x1, y1), (x2, y2), (x3, y3), (x4, y4), (x5, y5) = rim
    centre = ((x0 + x1 + x2 + x3 + x4 + x5) / 6, (y0 + y1 + y2 + y3 + y4 + y5) / 6)
    px, py, qx, qy, rx, ry = x5 - x0, y5 - y0, x4 - x1, y4 - y1, x3 - x2, y3 - y2
    pq, qr, rp = px * qy - py * qx, qx * ry - qy * rx, rx * py - ry * px
    if pq * qr * rp:
        # Lagrange's form: each term is 1 at the end of one diameter, and 0 along the other two.
        p, q, r = -4 / (pq * rp), -4 / (qr * pq), -4 / (rp * qr)
        a = p * qy * ry + q * ry * py + r * py * qy
        b = -(p * (qx * ry + qy * rx) + q * (rx * py + ry * px) + r * (px * qy + py * qx)) / 2
        c = p * qx * rx + q * rx * px + r * px * qx
        if ellipse := from_conic(centre, a, b, c):
            return ellipse
    diameter = (math.hypot(px, py) + math.hypot(qx, qy) + math.hypot(rx, ry)) / 3
    return Ellipse(centre, diameter, diameter, 0.0)


def rim_landmarks(ellipse: Ellipse, roll: float) -> np.ndarray:
    """(6, 2) landmarks in image order, for an eye whose axis lies at `roll` radians."""
    radii = (ellipse.diameter / 2, ellipse.minor_diameter / 2)
    return schema.rim_points(np.array(ellipse.centre), radii, math.radians(ellipse.angle), roll)
