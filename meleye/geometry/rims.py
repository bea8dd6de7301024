"""Fitting ellipses to the boundaries of a pupil and an iris, in infrared and in close-ups."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from meleye.core import landmarks as schema
from meleye.core.ellipses import through_rim
from meleye.geometry.blur import is_blurred
from meleye.geometry.edges import BRIGHT, DARK, Boundary, Patch, fit_ring, search_ring
from meleye.geometry.ellipses import Ring, as_complex
from meleye.geometry.intensity import Intensities, surroundings
from meleye.geometry.settings import RimSettings

_OUTLINE = np.array(schema.OUTLINE)
# Lengths are in iris radii.
_PATCH_REACH = 1.8
_SEARCH_STEP = 1 / 40
_PUPIL_STEPS = {DARK: 1 / 70, BRIGHT: 1 / 50}  # between the samples across an edge. A bright pupil's is softer.
_FINEST_STEP = 0.3  # pixels
_SMALLEST_IRIS, _LARGEST_IRIS = 0.75, 1.55  # of the one expected
_AMPLE = 1.25  # a power: the further off the network is, the further out an iris is sought
# A bow tie in the order of an eye's outline: the limbus at each side, from 30° above the axis to 45° below it.
_ALONG = 2 * np.array([-1, -1, -0.5, -0.25, 0, 0.25, 0.5, 1, 1, 1, 0.5, 0.25, 0, -0.25, -0.5, -1])
_FLANKS = _ALONG + 1j * np.abs(_ALONG) * np.array([0, *[-0.6] * 7, 0, *[1] * 7])
_PUPIL_SKIRT = 0.12  # beyond a pupil's rim, where its blur still brightens
_PUPIL_PRIOR, _COVERED_PUPIL_PRIOR, _IRIS_PRIOR = (0.1, 0.3), (0.1, 1.0), (0.25, 4.0)  # see `fit_ring`


class Rings(NamedTuple):
    """Fitted boundaries, with `None` for one that has no clear edge."""

    iris: Ring | None
    pupil: Ring | None
    confidence: float = 0.0  # in the pupil
    blurred: bool = False  # the pupil is then not to be reported


class Ellipses(NamedTuple):
    """Rings that include a pupil, and what it takes to fit them again in a video's next frame."""

    iris: Ring | None
    pupil: Ring
    polarity: int  # the pupil's
    white: float  # see `EllipseFitter`
    confidence: float
    blurred: bool

    def moved(self, shift: complex) -> "Ellipses":
        return Ellipses(self.iris and self.iris.moved(shift), self.pupil.moved(shift), *self[2:])


class EllipseFitter:
    """Fits one eye in one picture, near where the network has it.

    Args:
        picture: (height, width, 3) uint8 RGB.
        points: the network's (29, 2) landmarks in image order, whose lids say what part of a rim to believe.
        white: the intensity that a pupil's contrast is measured against.
    """

    def __init__(self, picture: np.ndarray, points: np.ndarray, white: float, settings: RimSettings) -> None:
        self.picture, self.points, self.white, self.settings = picture, points, white, settings
        self.outline = as_complex(points)[_OUTLINE]

    @cached_property
    def iris(self) -> Ring:
        """The network's."""
        return Ring.of(through_rim(self.points[schema.IRIS_RIM].tolist()))

    @cached_property
    def pupil(self) -> Ring:
        """The network's."""
        return Ring.of(through_rim(self.points[schema.PUPIL_RIM].tolist()))

    def search(self, seen: Intensities) -> Rings | Ellipses:
        """Finds the clearest dark disc first, and then whether it is the pupil or the iris."""
        patch = self._patch(self.iris, self.outline)
        if patch is None:
            return Rings(None, None)
        if disc := self._search_pupil(patch, self.pupil, self.iris.radius, DARK):
            iris = self._iris_around(disc, patch)
            if iris or disc.ring.radius < self.settings.large_pupil_ratio * self.iris.radius:
                return self._ellipses(iris, disc, DARK)
        disc = self._search_iris(patch, self.iris, _SMALLEST_IRIS * self.iris.radius)
        if not disc:
            return Rings(None, None)
        if self.settings.seek_larger_iris and disc.complete and (iris := self._iris_around(disc, patch)):
            return self._ellipses(iris, disc, DARK)
        rings = self._pupil_within(disc.ring, patch, may_be_bright=seen.pupil > seen.iris)
        # In infrared, an evenly dark disc that no lid touches is a pupil, whatever the network took it for.
        if seen.grey and not rings.pupil and disc.support > self.settings.min_lone_pupil_support:
            return self._ellipses(None, disc, DARK)
        return rings

    def follow(self, start: Ellipses, fit_iris: bool, may_search: bool) -> Ellipses | None:
        """Fits from the ellipses of a moment ago, moved to where the eye is now. `None` if the pupil is lost.

        Args:
            fit_iris: without it, the iris only moves with its pupil.
            may_search: whether a pupil that is not clearly there is worth more work.
        """
        iris, pupil, polarity = start.iris or self.iris, start.pupil, start.polarity
        reach = 1.5 * iris.radius if fit_iris else pupil.radius + 0.35 * iris.radius
        patch = Patch.cut(self.picture, self.outline, Ring(pupil.centre, iris.radius, 0j), reach)
        if patch is None or iris.radius < 1:
            return None
        # Most frames need neither the glints painted out nor a search. A round prior keeps the shape from drifting.
        circle = Ring(pupil.centre, pupil.radius, 0j)
        disc = self._fit_pupil(patch, pupil, circle, iris.radius, polarity, is_close=True, may_retry=may_search)
        if may_search and not self._is_clear(disc):
            patch = patch.cleaned(iris.radius)
            disc = self._fit_pupil(patch, pupil, circle, iris.radius, polarity, is_close=True)
        if may_search and not self._is_clear(disc):
            patch = self._patch(iris, self.outline) or patch
            disc = self._search_pupil(patch, self.pupil._replace(radius=pupil.radius), iris.radius, polarity)
        if not disc:
            return None
        iris = iris.moved(disc.ring.centre - pupil.centre)
        if start.iris and fit_iris:
            expected = self._expected_iris(disc, iris.radius)
            fitted = self._fit_iris(self._without(disc, patch), iris, expected, is_close=True)
            iris = fitted.ring if fitted else iris
        return self._ellipses(start.iris and iris, disc, polarity)

    def _ellipses(self, iris: Ring | None, pupil: Boundary, polarity: int) -> Ellipses:
        # Smooth skin in infrared has little detail, and a faint pupil a soft edge. Only blur gives both.
        centre, radius, _ = iris or self.iris
        blurred = pupil.width > self.settings.max_pupil_edge_width * radius and is_blurred(
            surroundings(self.picture, centre, radius)[0], radius, self.settings
        )
        return Ellipses(iris, pupil.ring, polarity, self.white, self._confidence(pupil), blurred)

    def _iris_around(self, disc: Boundary, patch: Patch) -> Ring | None:
        """The rim around a dark disc. If the disc is a large one, only a rim that proves it to be a pupil counts."""
        settings, radius, ratio = self.settings, disc.ring.radius, disc.ring.radius / self.iris.radius
        near = None
        if ratio < 1:
            least = max(1.2 * radius, _SMALLEST_IRIS * self.iris.radius)
            near = self._search_iris(self._without(disc, patch), self._expected_iris(disc, self.iris.radius), least)
        if near and near.ring.radius - radius < settings.min_iris_width * self.iris.radius:
            near = None  # the pupil's own blur
        if near and (ratio < 0.45 or (near.outside > 1.15 * near.inside and near.support > 0.2)):
            return near.ring

        growth, is_large = ratio / settings.usual_pupil_ratio, ratio >= settings.large_pupil_ratio
        if settings.seek_larger_iris and (growth > 1 or not near) and (disc.complete or not is_large):
            # The network has misjudged the eye, and so its lids. Only the pupil and the flanks are relied on.
            grown = self._expected_iris(disc, max(growth, 1) ** _AMPLE * self.iris.radius)
            grown = grown._replace(centre=disc.ring.centre)
            patch = self._patch(grown, grown.centre + grown.radius * patch.axis * _FLANKS) or patch
            far = self._search_iris(self._without(disc, patch), grown, max(1.3 * radius, _SMALLEST_IRIS * grown.radius))
            if far and far.outside > 1.1 * disc.outside and not (near and near.support >= far.support):
                return far.ring
        return near.ring if near and not is_large else None

    def _pupil_within(self, iris: Ring, patch: Patch, may_be_bright: bool) -> Rings | Ellipses:
        """A second search: for a bright pupil, or a dark one that was missed because the network's iris was off."""
        expected = iris._replace(radius=self.settings.usual_pupil_ratio * iris.radius)
        was_off = abs(iris.centre - self.iris.centre) + abs(iris.radius - self.iris.radius) > 0.1 * iris.radius
        for polarity in [DARK] * was_off + [BRIGHT] * may_be_bright:
            disc = self._search_pupil(patch, expected, iris.radius, polarity)
            if disc and disc.ring.radius < 0.78 * iris.radius:
                return self._ellipses(iris, disc, polarity)
        return Rings(iris, None)

    def _search_pupil(self, patch: Patch, expected: Ring, iris_radius: float, polarity: int) -> Boundary | None:
        expected = expected._replace(radius=max(expected.radius, 0.2 * iris_radius))
        limits = self._least_pupil(iris_radius, polarity), self.settings.max_pupil_ratio * iris_radius
        ring = search_ring(patch, expected, limits, _SEARCH_STEP * iris_radius, spread=1.0, polarity=polarity)
        return self._fit_pupil(patch, ring, expected, iris_radius, polarity)

    def _fit_pupil(
        self,
        patch: Patch,
        start: Ring,
        expected: Ring,
        iris_radius: float,
        polarity: int,
        is_close: bool = False,
        may_retry: bool = True,
    ) -> Boundary | None:
        """With `may_retry`, a pupil whose top may be under a lid or lashes is fitted again without it."""
        settings, step = self.settings, max(_PUPIL_STEPS[polarity] * iris_radius, _FINEST_STEP)
        disc = fit_ring(patch, start, expected, _PUPIL_PRIOR, step, polarity, is_close)
        if disc and polarity == DARK and may_retry and self._may_be_covered(disc):
            rest = fit_ring(patch, disc.ring, expected, _COVERED_PUPIL_PRIOR, step, DARK, is_close, under_lid=True)
            # A lid only ever takes from a pupil, so what lies under it is larger than what shows.
            is_larger = rest is not None and rest.ring.radius > disc.ring.radius + step
            if (
                rest
                and rest.residual < settings.max_refit_residual * disc.residual
                and (is_larger or not self._is_borne_out(disc))
            ):
                disc = rest
        if disc is None or disc.ring.radius < self._least_pupil(iris_radius, polarity) or not self._is_borne_out(disc):
            return None
        # Reflections pass for a bright pupil, and a dark iris's shading for a faint one, but not round all the way.
        contrast = polarity * (disc.outside - disc.inside) / self.white
        if self._is_clear(disc):
            return disc if contrast > settings.min_pupil_contrast / 2 else None
        return disc if contrast > settings.min_pupil_contrast and polarity == DARK else None

    def _may_be_covered(self, pupil: Boundary) -> bool:
        settings = self.settings
        is_broken = pupil.top_support < settings.min_top_support or pupil.top_shading > settings.max_top_shading
        shows = pupil.outside - pupil.inside > settings.min_pupil_contrast * self.white
        return is_broken and shows and pupil.support > settings.min_pupil_confidence

    def _is_borne_out(self, pupil: Boundary) -> bool:
        is_round = pupil.agreement > self.settings.min_pupil_agreement
        return is_round and self._confidence(pupil) >= self.settings.min_pupil_confidence

    def _confidence(self, pupil: Boundary) -> float:
        """The share of the rim that shows, less for one that is ragged, soft or flattened by a lid."""
        ragged = pupil.residual / (self.settings.ragged_pupil_residual * pupil.ring.radius)
        soft = min(pupil.width / (self.settings.soft_pupil_width * pupil.ring.radius), 0.5)
        # A gap in a flat rim leaves more open than one in a round rim.
        gap = (1 - pupil.support) * (1 + abs(pupil.ring.stretch))
        # What a lid leaves of a round pupil passes for a flat one, but fits it less well than a flat one would.
        misfit = self.settings.flat_misfit_weight * (1 - pupil.agreement) * abs(pupil.ring.stretch)
        return max(1 - gap, 0) / (1 + ragged**2 + soft**2) / (1 + misfit)

    def _search_iris(self, patch: Patch, expected: Ring, least: float) -> Boundary | None:
        limits = least, _LARGEST_IRIS * expected.radius
        ring = search_ring(patch, expected, limits, _SEARCH_STEP * expected.radius, spread=0.3)
        return self._fit_iris(patch, ring, expected)

    def _fit_iris(self, patch: Patch, start: Ring, expected: Ring, is_close: bool = False) -> Boundary | None:
        step = max(_SEARCH_STEP * expected.radius, _FINEST_STEP)
        rim = fit_ring(patch, start, expected, _IRIS_PRIOR, step, DARK, is_close)
        if rim is None or rim.support <= self.settings.min_iris_support:
            return None
        is_round = rim.residual <= self.settings.max_iris_residual * rim.ring.radius
        return rim if is_round and rim.outside > self.settings.min_iris_gain * rim.inside else None

    def _is_clear(self, pupil: Boundary | None) -> bool:
        return pupil is not None and pupil.agreement > self.settings.clear_pupil_agreement

    def _least_pupil(self, iris_radius: float, polarity: int) -> float:
        ratio = self.settings.min_dark_pupil_ratio if polarity == DARK else self.settings.min_bright_pupil_ratio
        return max(ratio * iris_radius, 2)

    def _expected_iris(self, pupil: Boundary, radius: float) -> Ring:
        """A clear pupil shows where the iris is, and how it is foreshortened."""
        return Ring((self.iris.centre + pupil.ring.centre) / 2, radius, 0.8 * pupil.agreement**4 * pupil.ring.stretch)

    def _without(self, pupil: Boundary, patch: Patch) -> Patch:
        radius = pupil.ring.radius
        return patch.without(pupil.ring._replace(radius=radius + _PUPIL_SKIRT * max(self.iris.radius, radius)))

    def _patch(self, iris: Ring, outline: np.ndarray) -> Patch | None:
        patch = Patch.cut(self.picture, outline, iris, _PATCH_REACH * iris.radius)
        return patch and patch.cleaned(iris.radius)
