"""Rims and lids fitted to outlines that were drawn, or traced from masks. All points are (n, 2)."""

import itertools
import math

import cv2
import numpy as np
from scipy.interpolate import CubicSpline, PchipInterpolator

from meleye.core.ellipses import from_conic
from meleye.core.measurements import Ellipse

_WIDEST_GAP = math.radians(225)  # a rim that is hidden for longer than this could have any size
_INDEPENDENT = 30  # points of an outline whose errors differ, however many pixels it has
_CUTS = (0, 0.15, 0.3, 0.45)  # shares of an outline's height that a lid may have shaped
_STEPS = np.arange(1, 8) / 8


def fit_rim(points: np.ndarray, like: Ellipse | None = None) -> Ellipse | None:
    """The ellipse through points of a rim, or `None` if they show too little of it.

    What the points leave open is settled by the shape and centre of the eye's other rim, `like`, or else by a circle.
    """
    if len(points) < 3:
        return None
    origin = points.mean(0) if like is None else np.array(like.centre)
    scale = float(np.hypot(*(points - origin).T).mean())
    if scale < 0.5:
        return None
    # x² + y² + p (x² − y²) + 2 q x y + d x + e y + f = 0, where p and q are 0 for a circle.
    x, y = ((points - origin) / scale).T
    weight = math.sqrt(min(1, _INDEPENDENT / len(x))) / (0.02 + 0.5 / scale)
    terms = weight * np.column_stack([x * x - y * y, 2 * x * y, x, y, np.ones_like(x)])
    beliefs = np.diag([5, 5, 0, 0, 0] if like is None else [12, 12, 5, 5, 0])
    wanted = np.concatenate([-weight * (x * x + y * y), beliefs @ [*_stretch(like), 0, 0, 0]])
    p, q, d, e, f = np.linalg.lstsq(np.vstack([terms, beliefs]), wanted)[0].tolist()
    if math.hypot(p, q) > 0.9:
        return None
    centre = np.linalg.solve([[1 + p, q], [q, 1 - p]], [-d / 2, -e / 2])
    size = (-f - (d * centre[0] + e * centre[1]) / 2) * scale**2
    bearings = np.sort(np.arctan2(y - centre[1], x - centre[0]))
    if size <= 0 or np.diff(bearings, append=bearings[0] + 2 * math.pi).max() > _WIDEST_GAP:
        return None
    cx, cy = (origin + centre * scale).tolist()
    return from_conic((cx, cy), (1 + p) / size, q / size, (1 - p) / size)


def fit_cut_rim(outline: np.ndarray, like: Ellipse | None = None) -> Ellipse | None:
    """The whole ellipse for the outline of a rim's visible part, whose top and bottom may be the lids' edges."""
    if len(outline) < 8:
        return fit_rim(outline, like)
    tolerance = 0.4 + 0.008 * float(np.ptp(outline, axis=0).max())
    whole = fit_rim(outline, like)
    if whole and np.sqrt(np.mean(_outside(whole, outline) ** 2)) < tolerance * 0.7:
        return whole
    height = (outline[:, 1] - outline[:, 1].min()) / max(np.ptp(outline[:, 1]), 1e-9)
    best, best_score = None, -math.inf
    for top, bottom in itertools.product(_CUTS, _CUTS):
        rim = fit_rim(outline[(top <= height) & (height <= 1 - bottom)], like)
        if rim is None:
            continue
        distance = _outside(rim, outline) / tolerance
        # Lids only take away, so an outline may lie inside its rim and never outside.
        score = np.mean(np.exp(-(distance**2) / 2) - 2 * (distance > 2))
        score -= (math.dist(_stretch(rim), _stretch(like)) / (0.5 if like is None else 0.3)) ** 2
        if score > best_score:
            best, best_score = rim, score
    return best and (fit_rim(outline[_outside(best, outline) > -tolerance], like) or best)


def _stretch(ellipse: Ellipse | None) -> tuple[float, float]:
    """The `p` and `q` of `fit_rim`."""
    if ellipse is None:
        return 0.0, 0.0
    ratio, angle = (ellipse.minor_diameter / ellipse.diameter) ** 2, 2 * math.radians(ellipse.angle)
    amount = (ratio - 1) / (ratio + 1)
    return amount * math.cos(angle), amount * math.sin(angle)


def _outside(ellipse: Ellipse, points: np.ndarray) -> np.ndarray:
    """(n,) pixels by which each point lies outside the ellipse, roughly."""
    cos, sin = math.cos(math.radians(ellipse.angle)), math.sin(math.radians(ellipse.angle))
    along, across = ((points - ellipse.centre) @ [[cos, -sin], [sin, cos]]).T
    reach = np.hypot(2 * along / ellipse.diameter, 2 * across / ellipse.minor_diameter)
    return (reach - 1) * (ellipse.diameter + ellipse.minor_diameter) / 4


def outline_from_lids(upper: np.ndarray, lower: np.ndarray) -> np.ndarray | None:
    """(16, 2) in the order of `landmarks.OUTLINE`, for points along each lid, from either end.

    Lids that stop short of the corners or run past them meet where their parabolas cross. `None` if they never do.
    """
    upper, lower = (lid if lid[0, 0] <= lid[-1, 0] else lid[::-1] for lid in (upper, lower))
    corners = (upper[[0, -1]] + lower[[0, -1]]) / 2
    if np.hypot(*(upper[[0, -1]] - lower[[0, -1]]).T).max() > 0.1 * math.dist(*corners):
        if min(len(np.unique(lid[:, 0].round(2))) for lid in (upper, lower)) < 3:
            return None
        both = np.vstack([upper, lower])
        middle, width = (both.min(0) + both.max(0)) / 2, max(np.ptp(both[:, 0]), 1)
        top, bottom = (_parabola((lid - middle) / width) for lid in (upper, lower))
        crossings = np.sort(np.roots(top - bottom))
        if len(crossings) < 2 or np.iscomplexobj(crossings) or np.abs(crossings).max() > 0.8:
            return None
        corners = middle + width * np.column_stack([crossings, np.polyval(top, crossings)])
    return _sample_lids(corners, upper, lower)


def outline_from_ring(ring: np.ndarray) -> np.ndarray | None:
    """(16, 2) in the order of `landmarks.OUTLINE`, for points once around the opening. Its ends are the corners."""
    hull = cv2.convexHull(ring.astype(np.float32), returnPoints=False).ravel()
    hull = hull[:: math.ceil(len(hull) / 500)]
    spans = np.linalg.norm(ring[hull, None] - ring[hull], axis=2)
    first, last = np.sort(hull[list(np.unravel_index(spans.argmax(), spans.shape))])
    one, other = ring[first : last + 1], np.vstack([ring[last:], ring[: first + 1]])
    corners = one[[0, -1]] if one[0, 0] <= one[-1, 0] else one[[-1, 0]]
    outline = _sample_lids(corners, one, other)
    if outline is not None and outline[1:8, 1].mean() > outline[9:, 1].mean():
        outline[1:] = outline[:0:-1].copy()
    return outline


def by_bearing(points: np.ndarray) -> np.ndarray:
    """The points in order around their middle."""
    x, y = (points - points.mean(0)).T
    return points[np.argsort(np.arctan2(y, x))]


def _parabola(points: np.ndarray) -> np.ndarray:
    return np.linalg.lstsq(np.vander(points[:, 0], 3), points[:, 1])[0]


def _sample_lids(corners: np.ndarray, upper: np.ndarray, lower: np.ndarray) -> np.ndarray | None:
    x, y = corners[1] - corners[0]
    if math.hypot(x, y) < 1:
        return None
    axes = np.array([[x, y], [-y, x]])
    lids = []
    for lid in (upper, lower):
        along, down = ((lid - corners[0]) @ np.linalg.inv(axes)).T
        between = (along > 0.03) & (along < 0.97)
        _, which = np.unique(along[between].round(3), return_inverse=True)  # points at one place are averaged
        places, heights = (np.bincount(which, values[between]) / np.bincount(which) for values in (along, down))
        knots = np.array([0, *places, 1])
        # A few points need a spline's curvature; among many, or close ones, it would overshoot.
        spline = CubicSpline if np.diff(knots).min() > 0.1 else PchipInterpolator
        lids.append(corners[0] + np.column_stack([_STEPS, spline(knots, [0, *heights, 0])(_STEPS)]) @ axes)
    return np.vstack([corners[0], lids[0], corners[1], lids[1][::-1]])
