"""Everything that is measured on one eye."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from meleye.core import landmarks as schema
from meleye.core.measurements import Ellipse, Measurements
from meleye.geometry.ellipses import Ring, as_complex, as_pairs, through_rim
from meleye.geometry.gaze import gaze_angles
from meleye.geometry.intensity import Intensities, sample_intensities
from meleye.geometry.lids import lid_curves
from meleye.geometry.rims import EllipseFitter, Rings, Start
from meleye.geometry.settings import DEFAULT_SETTINGS, RimSettings
from meleye.geometry.small_rims import fit_circles

# Index arrays are quicker than lists.
_OUTLINE, _IRIS_RIM, _PUPIL_RIM = np.array(schema.OUTLINE), np.array(schema.IRIS_RIM), np.array(schema.PUPIL_RIM)
_PUPIL = np.array([schema.PUPIL_CENTRE, *schema.PUPIL_RIM])
_UNFITTED = Rings(None, None)


class Rims(NamedTuple):
    """An eye's iris and pupil, or `None` for one that the picture does not show."""

    points: np.ndarray  # (29, 2) in image order, with each rim on its boundary if one was found
    iris: Ellipse | None = None
    pupil: Ellipse | None = None
    rings: Rings | None = None  # if ellipses were fitted and show a pupil: where a video's next frame can start


def measure(
    picture: np.ndarray,
    points: np.ndarray,
    side: str,
    is_open: bool,
    settings: RimSettings = DEFAULT_SETTINGS,
    refine: bool = True,
) -> tuple[np.ndarray, Measurements]:
    """Measure the eye whose (29, 2) `points` lie in image order on (height, width, 3) uint8 RGB `picture`.

    Returns the points too, with each rim moved onto the picture's edge if one was found. With `refine=False` no edge
    is fitted: the points stay as they are, the iris runs through them, and there is no pupil.
    """
    points, iris, pupil, _ = find_rims(picture, points, settings, refine) if is_open else Rims(points)
    return points, measure_landmarks(points, side, iris, pupil)


def measure_landmarks(points: np.ndarray, side: str, iris: Ellipse | None, pupil: Ellipse | None) -> Measurements:
    """Adds to known rims all that follows from (29, 2) `points` in image order."""
    place = as_complex(points).item
    first, last = place(schema.INNER_CORNER), place(schema.OUTER_CORNER)
    upper, lower = lid_curves(points, side)
    return Measurements(
        iris=iris,
        pupil=pupil,
        openness=schema.openness(points),
        roll=math.degrees(cmath.phase(last - first)),
        gaze=gaze_angles(first, last, place(schema.PUPIL_CENTRE), side) if iris and first != last else None,
        upper_lid=upper,
        lower_lid=lower,
    )


def find_rims(
    picture: np.ndarray,
    points: np.ndarray,
    settings: RimSettings = DEFAULT_SETTINGS,
    refine: bool = True,
    start: Start | None = None,
) -> Rims:
    """The rims of an open eye. The network's word is enough for an iris, but a pupil must show its boundary.

    Args:
        picture, points, settings, refine: as for `measure`.
        start: in a video, ellipses to begin from.
    """
    places = as_complex(points)
    axis = places.item(schema.OUTER_CORNER) - places.item(schema.INNER_CORNER)
    iris, seen = through_rim(points.take(_IRIS_RIM, 0).tolist()), sample_intensities(picture, places)
    # A model without landmarks gives no size.
    if not axis or iris.diameter < 1 or seen.sclera < settings.min_sclera_intensity * seen.skin:
        return Rims(points)
    axis /= abs(axis)

    rings, can_follow = _UNFITTED, False
    if refine and (start or _needs_ellipses(iris.diameter, picture, seen, settings)):
        pupil = through_rim(points.take(_PUPIL_RIM, 0).tolist())
        rough = Ring.of(pupil) if pupil.diameter else Ring(complex(*pupil.centre), 0, 0)
        white = max(seen.sclera, seen.skin, seen.iris) + 1
        fitter = EllipseFitter(picture, places[_OUTLINE], Ring.of(iris), rough, white, settings)
        rings = fitter.follow(start) if start else fitter.search()
        can_follow = rings.pupil is not None
    elif refine and iris.diameter >= settings.min_circle_diameter:
        rings = fit_circles(picture, Ring.of(iris), axis, seen.sclera, settings)
    if not rings.pupil and seen.sclera - seen.iris <= settings.min_iris_contrast * seen.skin:
        return Rims(points)
    if not refine:
        return Rims(points, iris)

    places = places.copy()
    if rings.iris:
        if not rings.pupil:
            places[_PUPIL] += rings.iris.centre - complex(*iris.centre)
        iris, places[_IRIS_RIM] = rings.iris.ellipse(), rings.iris.landmarks(axis)
    if not rings.pupil:
        if not seen.grey and seen.iris - seen.pupil < settings.faintest_pupil * seen.sclera:
            _lean_to_usual_pupil(places, complex(*iris.centre), settings)
        return Rims(as_pairs(places), iris)
    pupil, places[_PUPIL] = rings.pupil.ellipse(), [rings.pupil.centre, *rings.pupil.landmarks(axis)]
    is_iris = pupil.diameter <= settings.max_pupil_ratio * iris.diameter
    return Rims(as_pairs(places), iris if is_iris else None, pupil, rings if can_follow else None)


def _needs_ellipses(diameter: float, picture: np.ndarray, seen: Intensities, settings: RimSettings) -> bool:
    """Whether an iris is worth the slower fit."""
    if seen.grey and seen.iris - seen.pupil > settings.min_infrared_contrast * seen.sclera:
        return diameter >= settings.min_circle_diameter
    in_close_up = settings.min_grey_close_up_diameter if seen.grey else settings.min_close_up_diameter
    if diameter >= in_close_up and diameter >= settings.close_up_share * min(picture.shape[:2]):
        return True
    return diameter >= settings.min_ellipse_diameter


def _lean_to_usual_pupil(places: np.ndarray, iris_centre: complex, settings: RimSettings) -> None:
    """Moves the pupil's rim among (29,) complex `places` toward that of a pupil of the usual size."""
    weight, ratio = settings.usual_pupil_weight, settings.usual_pupil_ratio
    offset = weight * (places.item(schema.PUPIL_CENTRE) - ratio * iris_centre)
    places[_PUPIL_RIM] = (1 - weight) * places[_PUPIL_RIM] + weight * ratio * places[_IRIS_RIM] + offset
