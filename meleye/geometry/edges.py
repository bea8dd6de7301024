"""Finding a round boundary near where it is expected, to a fraction of a pixel.

The picture is read along rays that turn with the eye, so an eye on its side is measured as an upright one is.
Every matrix product here is far too small for BLAS to spread it over threads, which is slow on a busy machine.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from meleye.geometry.ellipses import Ring, as_pairs

DARK, BRIGHT = 1, -1  # a disc's polarity. A pupil is bright when the lamp stands beside the lens.
_HIDDEN, _VISIBLE, _EXCLUDED = 0, 1, 2
_PATCH_RADIUS = 40  # an iris is thinned to between this radius and twice that, so the cost has a ceiling
_GLINT_REACH = 0.15  # half the widest one, in iris radii
_SMOOTH = cv2.getGaussianKernel(3, 0.6, cv2.CV_32F)


def _rays(count: int) -> np.ndarray:
    """(count,) unit rays, clockwise from the eye's axis."""
    return np.exp(2j * np.pi * (np.arange(count) + 0.5) / count)


def _polar_grid(rays: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """(5, rays, steps) terms, from which one product makes the places of a polar picture around any ring."""
    on_ring, outward = np.outer(rays, np.ones(len(steps))), np.outer(rays, steps)
    return np.array([np.ones(on_ring.shape), on_ring.real, on_ring.imag, outward.real, outward.imag], np.float32)


def _slope_filters(count: int, sigma: float) -> dict[int, np.ndarray]:
    """For each polarity, (count, count) weights that smooth and differentiate profiles of `count` samples."""
    smooth = cv2.GaussianBlur(np.eye(count, dtype=np.float32), (9, 1), sigma)
    return {polarity: cv2.Sobel(smooth, -1, 1, 0, ksize=1, scale=polarity) for polarity in (DARK, BRIGHT)}


# A search tries every radius with each of these shifts and stretches, which are in its radial steps.
_SHIFTS = [complex(x, y) for x in range(-6, 7, 2) for y in range(-6, 7, 2) if math.hypot(x, y) < 6.5]
_MOVES = np.array([(shift, stretch) for shift in _SHIFTS for stretch in (0, 2, 2j, -2, -2j)])
_MOVE_PRIOR = (1 - np.abs(_MOVES) ** 2 @ [[0.003], [0.015]]).astype(np.float32)  # large moves count less
_SEARCH_RAYS, _SEARCH_RADII, _MOVE_REACH = _rays(24), np.arange(32), 8
_SEARCH_GRID = _polar_grid(_SEARCH_RAYS, np.arange(-_MOVE_REACH, len(_SEARCH_RADII) + _MOVE_REACH))
_SEARCH_SLOPES = _slope_filters(_SEARCH_GRID.shape[2], 1.0)


def _move_starts() -> np.ndarray:
    """(rays, moves): where in the flattened polar picture each moved ring crosses each ray, at the least radius."""
    offsets = (_MOVES[:, :1] * _SEARCH_RAYS.conj() + _MOVES[:, 1:] * _SEARCH_RAYS.conj() ** 2).real
    rows = _SEARCH_GRID.shape[2] * np.arange(len(_SEARCH_RAYS))
    return np.ascontiguousarray((rows + _MOVE_REACH + np.rint(offsets).astype(int)).T)


_MOVE_STARTS = _move_starts()
_WINDOWS = np.arange(_MOVE_STARTS.max() + 1)[:, None] + _SEARCH_RADII  # from each start, through all the radii

_RAYS = _rays(64)
_ON = 14  # of the samples along each ray, the one on the ring
_STEPS = np.arange(-_ON, _ON + 1)
_FIT_GRID, _FIT_SLOPES = _polar_grid(_RAYS, _STEPS), _slope_filters(len(_STEPS), 1.5)
_NEIGHBOURS = np.mean([np.roll(np.eye(len(_RAYS)), turn, 0) for turn in (-1, 0, 1)], 0).astype(np.float32)
_WIDE, _NARROW = 5.0, 3.5  # reaches: how many steps from the ring an edge is looked for, at first and then
_TOLERANCES = {_WIDE: (5.0, 2.5, 1.7), _NARROW: (2.5, 1.2)}  # in steps, for each round of reweighting
# For each reach, (steps, 2) weights that give an edge's strength within it, and that times its offset.
_MOMENTS = {
    reach: (np.exp(-0.5 * (_STEPS / reach) ** 2) * [_STEPS**0, _STEPS]).astype(np.float32).T.copy()
    for reach in (_WIDE, _NARROW)
}
# (5, rays): how far each ray's edge moves with the ring's centre, its radius and its stretch.
_BASIS = np.array([_RAYS.real, _RAYS.imag, np.ones(len(_RAYS)), (_RAYS**2).real, (_RAYS**2).imag])
# The same with a prior on each term, and its transpose with room for what is to be explained.
_COLUMNS = np.hstack([_BASIS, np.eye(5)])
_ROWS = np.column_stack([*_COLUMNS, np.zeros(len(_RAYS) + 5)])
# (4, rays): the rays along the eye, across it and along the diagonals, each with their opposites.
_AXES = ((np.arange(len(_RAYS)) + 4) // 8 % 4 == np.arange(4)[:, None]).astype(np.float32)
# For each depth inside a ring, (steps, 2) weights: the rise along a whole ray, and over its middle four steps.
_PICK = np.eye(len(_STEPS), dtype=np.float32)
_RISES = [np.column_stack([_PICK[-1] - _PICK[_ON - n], _PICK[_ON + 2] - _PICK[_ON - 2]]) for n in _STEPS[_ON:]]
_TOP = slice(42, 54)  # the rays toward the upper lid
_BELOW_TOP = np.abs(np.arange(len(_RAYS)) - 47.5) > 10
_SAME_SHADE = 0.6  # a share of an edge's contrast
_FLATTEST = 0.5  # a stretch that makes one axis three times the other
_MOST_PASSES = 5


class Boundary(NamedTuple):
    """A fitted ring, and how well the picture bears it out."""

    ring: Ring
    inside: float  # the intensities next to it
    outside: float
    support: float  # the share of the ring that lies between the lids and on the edge
    agreement: float  # that, as a share of the part between the lids
    complete: bool  # the edge runs all around, wherever the lids are said to be
    residual: float  # the edge's median distance from the ring, in pixels
    width: float  # of the edge where it is softer, in pixels
    top_support: float  # the support of the part toward the upper lid
    top_shading: float  # how far the intensities there differ from the rest's, as a share of the contrast


class Patch(NamedTuple):
    """The red channel around an iris, which shows a pupil best, as it is nearest to infrared."""

    pixels: np.ndarray  # (h, w) uint8, which are quicker to erode
    intensity: np.ndarray  # (h, w) float32
    mask: np.ndarray  # (h, w) uint8: `_VISIBLE` between the lids, `_EXCLUDED` on a rim that is known, else `_HIDDEN`
    origin: complex  # the place of its first pixel's centre
    stride: int  # the picture's pixels for one of its own
    axis: complex  # the eye's, as a unit vector
    excludes: bool = False  # whether any of the mask is `_EXCLUDED`

    @classmethod
    def cut(cls, picture: np.ndarray, outline: np.ndarray, iris: Ring, reach: float) -> "Patch | None":
        """What lies within `reach` pixels of the iris's centre, if anything.

        `outline` is the (16,) complex corners and lids, in the order of `landmarks.OUTLINE`.
        """
        centre, stride = iris.centre, max(1, int(iris.radius / _PATCH_RADIUS))
        left, top = max(0, int(centre.real - reach)), max(0, int(centre.imag - reach))
        right, bottom = max(0, int(centre.real + reach) + 1), max(0, int(centre.imag + reach) + 1)
        red = picture[top:bottom:stride, left:right:stride, 0].copy()
        origin, axis = complex(left + 0.5, top + 0.5), outline.item(8) - outline.item(0)
        if min(red.shape) < 8 or not axis:
            return None
        mask = cv2.fillPoly(np.zeros(red.shape, np.uint8), [_corners(outline, origin, stride)], _VISIBLE)
        return cls(red, red.astype(np.float32), mask, origin, stride, axis / abs(axis))

    def cleaned(self, iris_radius: float) -> "Patch":
        """The same patch with less noise, and with glints painted over in the intensity around them."""
        whole, mask, radius = self.pixels.copy(), self.mask.copy(), iris_radius / self.stride
        # Glints matter only between the lids.
        (left, top, width, height), margin = cv2.boundingRect(mask), int(_GLINT_REACH * radius) + 1
        part = np.s_[max(0, top - margin) : top + height + margin, max(0, left - margin) : left + width + margin]
        grey = whole[part]
        # An opening by nearly a disc. A square's corners would eat into a pale iris, and a true disc is slow.
        reach = int(_GLINT_REACH * radius + 1.5)
        arm = round(reach / 2)
        square = np.ones((2 * (reach - arm) + 1,) * 2, np.uint8)
        cross = cv2.getStructuringElement(cv2.MORPH_CROSS, (2 * arm + 1,) * 2)
        behind = cv2.dilate(cv2.morphologyEx(cv2.erode(grey, square), cv2.MORPH_OPEN, cross), square)
        darkest, brightest = cv2.minMaxLoc(behind)[:2]
        glints = cv2.compare(grey - behind, max(0.3 * (brightest - darkest), 4), cv2.CMP_GT)
        halo = np.ones((int(0.07 * radius) | 3,) * 2, np.uint8)
        # An edge under a true glint is the paint's. The gaps between lashes are no brighter than the skin.
        true_glints = cv2.compare(grey, brightest + 0.5 * (brightest - darkest) + 4, cv2.CMP_GT)
        cv2.subtract(mask[part], cv2.dilate(true_glints, halo), mask[part])
        cv2.copyTo(behind, cv2.dilate(glints, halo), grey)
        return self._replace(intensity=cv2.sepFilter2D(whole, cv2.CV_32F, _SMOOTH, _SMOOTH), mask=mask)

    def without(self, ring: Ring) -> "Patch":
        """The same patch, in which no edge inside `ring` counts."""
        corners = _corners(ring.centre + ring.spokes(_SEARCH_RAYS), self.origin, self.stride)
        return self._replace(mask=cv2.fillConvexPoly(self.mask.copy(), corners, _EXCLUDED), excludes=True)

    def polar(self, grid: np.ndarray, ring: Ring, step: float) -> tuple[np.ndarray, np.ndarray]:
        """The (rays, steps) intensities and mask of a `_polar_grid` with steps of `step` pixels."""
        centre, scale = (ring.centre - self.origin) / self.stride, step / ring.radius
        turned = self.axis * ring.radius / self.stride
        mirrored = ring.stretch * turned.conjugate()
        along, down = turned + mirrored, 1j * (turned - mirrored)
        terms = np.array([centre, along, down, scale * along, scale * down], np.complex64).view(np.float32)
        # OpenCV shares a map's rows out among its threads, so all the places stand in one.
        places = terms.reshape(5, 2).T.dot(grid.reshape(5, -1))
        x, y, shape = places[:1], places[1:], grid.shape[1:]
        intensity = cv2.remap(self.intensity, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return intensity.reshape(shape), cv2.remap(self.mask, x, y, cv2.INTER_NEAREST).reshape(shape)


def _corners(points: np.ndarray, origin: complex, stride: int) -> np.ndarray:
    """(n,) complex points of the picture as (n, 2) whole pixels of a patch."""
    return np.rint(as_pairs((points - origin) / stride)).astype(np.int32)


def search_ring(
    patch: Patch, start: Ring, limits: tuple[float, float], step: float, spread: float, polarity: int = DARK
) -> Ring:
    """The ring near `start` along which the picture most steadily brightens outward, or darkens for `BRIGHT`.

    This is Daugman's integro-differential operator, over ellipses.

    Args:
        limits: the least and the greatest radius. Up to 32 are tried, `step` pixels apart.
        spread: the relative error of `start`'s radius.
    """
    intensity, mask = patch.polar(_SEARCH_GRID, Ring(start.centre, limits[0], start.stretch), step)
    slope = intensity.dot(_SEARCH_SLOPES[polarity]) * (mask == _VISIBLE)
    # The root lets a faint edge all around outvote a strong one, such as a lid's, on a few rays.
    votes = (64 * slope / np.sqrt(np.abs(slope) + 1e-3)).astype(np.int16)
    # Each move's votes are gathered and added. A matrix product of this size would start BLAS's threads.
    scores = np.add.reduce(votes.take(_WINDOWS).take(_MOVE_STARTS, 0), dtype=np.int16) * _MOVE_PRIOR  # (moves, radii)
    radii = limits[0] + step * _SEARCH_RADII
    scores *= np.exp(-0.5 * (np.log(radii / start.radius) / spread) ** 2, dtype=np.float32) * (radii <= max(limits))
    move, index = divmod(int(scores.argmax()), len(radii))
    shift, stretch = (step * _MOVES[move]).tolist()
    radius = float(radii[index])
    return _changed(
        Ring(start.centre, radius, start.stretch), patch.axis, shift, 0, stretch * min(1, radius / (10 * step))
    )


def fit_ring(
    patch: Patch,
    ring: Ring,
    expected: Ring,
    prior_weights: tuple[float, float],
    step: float,
    polarity: int = DARK,
    is_close: bool = False,
    under_lid: bool = False,
) -> Boundary | None:
    """Move `ring` onto the edge that lies within about ten `step`s of it, by robust least squares.

    Args:
        expected: settles the centre and stretch where the edge does not, as under a lid.
        prior_weights: of those two, as the number of rays that each is worth.
        is_close: `ring` was fitted a moment ago, so one pass may be enough.
        under_lid: a lid or lashes may cross the top, wherever the lids are said to be, so only the rest counts.
    """
    reach, level = _NARROW if is_close else _WIDE, patch.axis.conjugate()
    for _ in range(_MOST_PASSES):
        intensity, mask = patch.polar(_FIT_GRID, ring, step)
        visible = (mask[:, _ON - 2] & mask[:, _ON + 3]) == _VISIBLE
        if under_lid:
            visible = _bare_rays(intensity, visible, ring, step)
        if np.count_nonzero(visible) < 8:
            return None
        slope = _NEIGHBOURS.dot(intensity.dot(_FIT_SLOPES[polarity]))
        if patch.excludes:  # a wide pupil's strong edge would draw the iris's rim to it
            slope *= mask != _EXCLUDED
        offsets, strength = _edge_points(slope, reach)
        shift = (expected.centre - ring.centre) * level / step
        bend = (expected.stretch - ring.stretch) * level * level * ring.radius / step
        weights = np.minimum(strength / _median(strength[visible]), visible)
        (x, y, growth, along, across), errors = _robust_fit(offsets, weights, (shift, bend), prior_weights, reach)
        if not ring.radius + step * growth > step:
            return None
        ring = _changed(ring, patch.axis, step * complex(x, y), step * growth, step * complex(along, across))
        if abs(ring.stretch) > _FLATTEST:
            return None
        # Only a clean edge is worth following further, such as that of a pupil seen far off its axis.
        settled = max(math.hypot(x, y) / 3, abs(growth), math.hypot(along, across)) < 0.5
        if reach == _NARROW and (settled or _median(errors.copy()) > 0.45**2):
            break
        reach = _NARROW
    return _judge(ring, intensity, visible, errors, strength, step)


def _edge_points(slope: np.ndarray, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """Where each ray of (rays, steps) `slope` is steepest within about `reach` steps, and its slope there, squared."""
    # A high power picks out the peak, to a fraction of a step.
    np.maximum(slope, 1e-3, out=slope)
    slope *= slope
    slope *= slope
    moments = slope.dot(_MOMENTS[reach]).astype(float)
    total = moments[:, 0]
    return moments[:, 1] / total, np.sqrt(total)


def _robust_fit(
    offsets: np.ndarray,
    weights: np.ndarray,
    prior: tuple[complex, complex],
    prior_weights: tuple[float, float],
    reach: float,
) -> tuple[list[float], np.ndarray]:
    """The five terms of `_BASIS` that explain the (rays,) offsets, and the (rays,) squared errors that are left."""
    # The prior counts as five more rays, each of which measures one term.
    (shift, bend), (hold, stiffness), count = prior, prior_weights, len(offsets)
    rows, all_weights = _ROWS.copy(), np.empty(count + 5)
    rows[:count, 5], rows[count:, 5] = offsets, (shift.real, shift.imag, 0, bend.real, bend.imag)
    all_weights[count:] = hold, hold, 1e-3, stiffness, stiffness
    errors = offsets * offsets
    # Rays that caught a lash or a glint count less each time (Geman and McClure's weights).
    for tolerance in _TOLERANCES[reach]:
        damping = tolerance**2 / (errors + tolerance**2)
        np.multiply(weights, damping * damping, out=all_weights[:count])
        sums = (_COLUMNS * all_weights).dot(rows)
        change = cv2.solve(sums[:, :5], sums[:, 5:])[1].ravel()
        errors = np.square(offsets - change.dot(_BASIS))
    return change.tolist(), errors


def _changed(ring: Ring, axis: complex, shift: complex, growth: float, bend: complex) -> Ring:
    """`ring` after a change, in pixels, that was measured as if it were a circle around a level eye."""
    shift, bend, radius, stretch = shift * axis, bend * axis * axis, ring.radius + growth, ring.stretch
    turned, mirrored = radius + stretch * bend.conjugate(), bend + stretch * radius
    return Ring(ring.centre + shift + stretch * shift.conjugate(), abs(turned), mirrored / turned.conjugate())


def _judge(
    ring: Ring, intensity: np.ndarray, visible: np.ndarray, errors: np.ndarray, slopes: np.ndarray, step: float
) -> Boundary:
    """From the (rays, steps) intensities around `ring`, and each ray's squared error and squared slope."""
    # One table is sorted for all the medians, as each call costs more than its arithmetic.
    table = np.array([*_shores(intensity, ring, step), errors, slopes])
    between, top = table.compress(visible, 1), table[:2, _TOP]
    between.sort()
    top.sort()
    count = between.shape[1]
    inside, outside, error, slope = between[:, count // 2].tolist()
    top_inside, top_outside = top[:, top.shape[1] // 2].tolist()
    on_edge, contrast = (errors < 1.5**2) & (slopes > 0.4**2 * slope), outside - inside + 1e-6
    seen = (on_edge & visible).tobytes()
    return Boundary(
        ring,
        inside,
        outside,
        support=seen.count(1) / len(seen),
        agreement=seen.count(1) / count,
        complete=on_edge.tobytes().count(1) > 0.85 * len(seen),
        residual=step * math.sqrt(error),
        width=_edge_width(intensity, visible, ring, step),
        top_support=seen[_TOP].count(1) / top.shape[1],
        top_shading=max((top_inside - inside) / contrast, abs((top_outside - outside) / contrast)),
    )


def _edge_width(intensity: np.ndarray, visible: np.ndarray, ring: Ring, step: float) -> float:
    """In pixels, along the softest of four axes. Motion softens opposite sides alike, which lashes do not."""
    rises = intensity.dot(_RISES[min(_ON, round(ring.radius / step))])
    rises = _AXES.compress(visible, 1).dot(rises.compress(visible, 0))
    return 4 * step * max([abs(whole) / (abs(middle) + 1e-3) for whole, middle in rises.tolist()])


def _shores(intensity: np.ndarray, ring: Ring, step: float) -> tuple[np.ndarray, np.ndarray]:
    """The (rays,) intensities a little inside and a little outside `ring`."""
    return intensity[:, _ON - min(7, round(0.6 * ring.radius / step))], intensity[:, _ON + 7]


def _bare_rays(intensity: np.ndarray, visible: np.ndarray, ring: Ring, step: float) -> np.ndarray:
    """Which of the (rays,) that are `visible` avoid the top, and have the same two shades as most of the others."""
    below, (within, beyond) = visible & _BELOW_TOP, _shores(intensity, ring, step)
    if not below.any():
        return below
    inside, outside = _median(within[below]), _median(beyond[below])
    return below & (np.maximum(np.abs(within - inside), np.abs(beyond - outside)) < _SAME_SHADE * abs(outside - inside))


def _median(values: np.ndarray) -> float:
    """At a tenth of NumPy's cost for a few values, which are sorted in place."""
    values.sort()
    return values.item(len(values) // 2)
