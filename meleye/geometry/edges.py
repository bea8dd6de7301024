"""Finding a round edge near where it is expected, to a fraction of a pixel.

Points are complex numbers here, x + iy, which keeps ellipses linear in their parameters.
"""

import cmath
import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from meleye.core.measurements import Ellipse

_RAYS = np.exp(2j * np.pi * (np.arange(64) + 0.5) / 64)
_SIDES = (np.array([[48], [0], [16], [32]]) + np.arange(-6, 6)) % 64  # the rays up, right, down and left
_SEARCH_RAYS = np.exp(2j * np.pi * (np.arange(32) + 0.5) / 32)
_ON = 14  # of the samples along each normal, the one on the ring
_ACROSS = np.arange(-_ON, _ON + 1, dtype=np.float32)
_FLATTEST = 0.5  # a stretch that makes one axis three times the other
# A search tries every radius with each of these shifts and stretches, which are in its radial steps.
_SHIFTS = [complex(x, y) for x in range(-6, 7, 2) for y in range(-6, 7, 2) if math.hypot(x, y) < 6.5]
_MOVES = np.array([(shift, stretch) for shift in _SHIFTS for stretch in (0, 2, 2j, -2, -2j)])
_MOVE_REACH = 9
BARE, _CLAIMED = 1, 2


def _move_weights() -> np.ndarray:
    """(moves, rays × offsets) weights that average a polar picture along each moved ring. Large moves count less."""
    offsets = (_MOVES[:, :1] * _SEARCH_RAYS.conj() + _MOVES[:, 1:] * _SEARCH_RAYS.conj() ** 2).real
    weights = np.maximum(1 - np.abs(offsets[..., None] - np.arange(-_MOVE_REACH, _MOVE_REACH + 1)), 0)
    belief = 1 - np.abs(_MOVES) ** 2 @ [0.003, 0.015]
    return (weights.reshape(len(_MOVES), -1) * belief[:, None] / len(_SEARCH_RAYS)).astype(np.float32)


_MOVE_WEIGHTS = _move_weights()


class Ring(NamedTuple):
    """The ellipse centre + radius · (ray + stretch · ray̅), over all unit rays. A circle has no stretch."""

    centre: complex
    radius: float
    stretch: complex

    @classmethod
    def of(cls, ellipse: Ellipse) -> "Ring":
        major, minor = ellipse.diameter, ellipse.minor_diameter
        stretch = cmath.rect((major - minor) / (major + minor), 2 * math.radians(ellipse.angle))
        return cls(complex(*ellipse.centre), (major + minor) / 4, stretch)

    def ellipse(self) -> Ellipse:
        amount, turn = cmath.polar(self.stretch)
        major, minor = 2 * self.radius * (1 + amount), 2 * self.radius * (1 - amount)
        return Ellipse((self.centre.real, self.centre.imag), major, minor, math.degrees(turn) / 2)

    def spokes(self, rays: np.ndarray) -> np.ndarray:
        """From the centre to the rim, for each unit ray."""
        return self.radius * (rays + self.stretch * rays.conj())


class Edge(NamedTuple):
    """A fitted ring, and how well the picture bears it out."""

    ring: Ring
    inside: float  # grey levels next to it
    outside: float
    support: float  # the share of the ring that lies between the lids and on the edge
    agreement: float  # that, as a share of the part between the lids
    whole: bool  # the edge runs all around, wherever the lids are said to be
    veil: float  # how far one side of the inside, the top above all, has turned to the outside's shade; 0 if even


class Patch(NamedTuple):
    """A part of a picture, from which every `step`-th pixel was taken."""

    levels: np.ndarray  # (h, w) float32
    opening: np.ndarray  # (h, w) uint8: `BARE` between the lids, `_CLAIMED` on a rim that is known, else 0
    origin: complex  # the place of its first pixel's centre
    step: int

    def sample(self, places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The grey levels at (n, m) places in the picture, and what the opening says of each."""
        grid = ((places - self.origin) * (1 / self.step)).astype(np.complex64).view(np.float32)
        grid = grid.reshape(*places.shape, 2)
        levels = cv2.remap(self.levels, grid, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return levels, cv2.remap(self.opening, grid, None, cv2.INTER_NEAREST)

    def without(self, ring: Ring) -> "Patch":
        """The same patch, in which no edge inside `ring` counts."""
        outline = (ring.centre + ring.spokes(_SEARCH_RAYS) - self.origin) / self.step
        corners = np.rint(outline.view(float)).astype(np.int32).reshape(-1, 2)
        return self._replace(opening=cv2.fillConvexPoly(self.opening.copy(), corners, _CLAIMED))


def search_ring(
    patch: Patch, start: Ring, limits: tuple[float, float], step: float, doubt: float, sign: int = 1
) -> Ring:
    """The ring near `start` along which the picture most steadily brightens outward (darkens, for `sign` -1).

    Args:
        limits: the least and the greatest radius, which is tried at every `step` pixels between them.
        doubt: the relative error of `start`'s radius.
    """
    radii = np.arange(limits[0] - _MOVE_REACH * step, limits[1] + _MOVE_REACH * step, step)
    levels, opening = patch.sample(start.centre + np.outer(start.spokes(_SEARCH_RAYS), radii.clip(0) / start.radius))
    slope = cv2.Sobel(cv2.GaussianBlur(levels, (5, 1), 1), -1, 1, 0, ksize=1, scale=sign) * (opening == BARE)
    # The root lets a faint edge all around outvote a strong one, such as a lid's, on a few rays.
    votes = slope / np.sqrt(np.abs(slope) + 1e-3)
    radii = radii[_MOVE_REACH:-_MOVE_REACH]
    scores = _MOVE_WEIGHTS @ sliding_window_view(votes, len(radii), axis=1).reshape(-1, len(radii))
    scores *= np.exp(-0.5 * (np.log(radii / start.radius) / doubt) ** 2)
    move, index = divmod(int(scores.argmax()), len(radii))
    shift, stretch = (step * _MOVES[move]).tolist()
    return Ring(start.centre + shift, float(radii[index]), start.stretch + stretch / max(radii[index], 10 * step))


def fit_ring(
    patch: Patch, ring: Ring, expected: Ring, trust: tuple[float, float], step: float, sign: int = 1
) -> Edge | None:
    """Move `ring` onto the edge that lies within about ten `step`s of it.

    Args:
        expected: settles the centre and stretch where the edge does not, as under a lid.
        trust: in those two, as the number of rays that each is worth.
    """
    pull = np.array([trust[0], trust[0], 1e-3, trust[1], trust[1]])
    for reach in (5.0, 3.5, 3.5, 3.5, 3.5):  # how many steps from the ring an edge is looked for
        normals = _RAYS - ring.stretch * _RAYS.conj()
        normals /= np.abs(normals)
        levels, opening = patch.sample((ring.centre + ring.spokes(_RAYS))[:, None] + np.outer(normals, step * _ACROSS))
        slope = cv2.Sobel(cv2.GaussianBlur(levels, (9, 3), 1.5), -1, 1, 0, ksize=1, scale=sign)
        peaks = np.square(np.square(np.maximum(slope, 0))) * np.exp(-0.5 * (_ACROSS / reach) ** 2)
        peaks *= opening != _CLAIMED  # a wide pupil's strong edge would draw the iris's rim to it
        strength = peaks.sum(1) + 1e-12
        offsets = peaks @ _ACROSS / strength
        seen = (opening[:, _ON - 2] & opening[:, _ON + 3]) == BARE
        if np.count_nonzero(seen) < 8:
            return None
        strength = np.sqrt(np.sqrt(strength))
        strength /= _middle(strength[seen])
        belief = seen * np.minimum(strength, 1) ** 2

        # How far each normal's edge moves with the centre, the radius and the stretch.
        stretched = normals * _RAYS
        basis = np.array([normals.real, normals.imag, (normals * _RAYS.conj()).real, stretched.real, stretched.imag])
        shift, bend = expected.centre - ring.centre, (expected.stretch - ring.stretch) * ring.radius
        prior = pull * [shift.real, shift.imag, 0, bend.real, bend.imag] / step
        misses = offsets
        # Least squares, in which rays that caught a lash or a glint count less each time.
        for tolerance in (reach, reach / 2, reach / 3):
            weighted = basis * (belief / (1 + (misses / tolerance) ** 2) ** 2)
            change = np.linalg.solve(weighted @ basis.T + np.diag(pull), weighted @ offsets + prior)
            misses = offsets - change @ basis
        x, y, growth, along, across = (change * step).tolist()
        radius = ring.radius + growth
        if not radius > step:
            return None
        ring = Ring(ring.centre + complex(x, y), radius, (ring.stretch * ring.radius + complex(along, across)) / radius)
        if abs(ring.stretch) > _FLATTEST:
            return None
        # Only a clean edge is worth following further, such as that of a pupil seen far off its axis.
        if reach < 5 and (np.abs(change).max() < 0.2 or _middle(np.abs(misses)) > 0.45):
            break
    found = (np.abs(misses) < 1.5) & (strength > 0.4)
    count, whole = np.count_nonzero(found & seen), bool(found.mean() > 0.85)
    within = levels[:, _ON - min(7, round(0.6 * ring.radius / step))]
    inside, outside = _middle(within[seen]), _middle(levels[seen, _ON + 7])
    # Each side is taken at its middle level, so that a glint does not count.
    sides = (np.sort(within[_SIDES])[:, 6] - inside) / (outside - inside + 1e-6)
    veil = float(max(sides[0], sides.max() / 3))
    return Edge(ring, inside, outside, count / len(_RAYS), count / np.count_nonzero(seen), whole, veil)


def _middle(values: np.ndarray) -> float:
    """The median, at a tenth of NumPy's cost for a few values."""
    return float(np.sort(values)[len(values) // 2])
