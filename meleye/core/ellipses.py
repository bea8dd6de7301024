"""Ellipses from rim landmarks, and back."""

import math

import numpy as np

from meleye.core import landmarks as schema
from meleye.core.measurements import Ellipse

_FLATTEST = 0.3  # minor over major axis: a rim seen from 73° off its axis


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
