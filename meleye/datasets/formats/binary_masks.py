"""Masks that show a white pupil, or a white iris whose hole is the pupil, as in InP, IITD, MMU and NIR-ISL."""

from typing import NamedTuple

import numpy as np

from meleye.core.measurements import Ellipse
from meleye.datasets.formats import regions
from meleye.datasets.formats.parts import EyeParts
from meleye.geometry import fitting

_SMALLEST_PUPIL = 0.025  # of the visible iris's area; a glint is smaller


class Blob(NamedTuple):
    """One eye's white region."""

    rim: Ellipse | None
    hole: Ellipse | None

    def eye(self, among_irises: bool) -> EyeParts:
        """A region without a hole is a pupil, unless the set's others are irises."""
        return EyeParts(iris=self.rim, pupil=self.hole) if among_irises else EyeParts(pupil=self.rim)


def blobs(white: np.ndarray, place: regions.Placing) -> list[Blob]:
    """The regions of a (height, width) bool mask."""
    found = []
    for region in regions.eyes_in(white):
        whole = regions.hull(region)
        gap = regions.largest(whole & ~region)  # open at the top where a lid covers part of the pupil
        hole = fitting.fit_rim(place(regions.edge(gap, region))) if gap.sum() > _SMALLEST_PUPIL * whole.sum() else None
        # Lashes and glints bite into the outline: only the hull's edge can be the rim, and only where it is white.
        outline = place(regions.edge(region, ~region & ~regions.core(whole)))
        if not len(outline):  # the frame cuts it on every side
            continue
        if hole and (np.abs(hole.centre - outline.mean(0)) > 0.3 * np.ptp(outline, axis=0).max()).any():
            hole = None
        found.append(Blob(fitting.fit_cut_rim(outline, hole), hole))
    return found
