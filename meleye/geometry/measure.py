"""Everything that is measured on one eye."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from meleye.core import landmarks as schema
from meleye.core.ellipses import through_rim
from meleye.core.measurements import Ellipse, Gaze, Lid, Measurements, PupilMissing, bezier_weights
from meleye.geometry.ellipses import Ring, as_complex, as_pairs
from meleye.geometry.intensity import Intensities, sample_intensities
from meleye.geometry.rims import EllipseFitter, Ellipses, Rings
from meleye.geometry.settings import DEFAULT_SETTINGS, RimSettings
from meleye.geometry.small_rims import fit_circles

# Index arrays are quicker than lists.
_IRIS_RIM, _PUPIL_RIM = np.array(schema.IRIS_RIM), np.array(schema.PUPIL_RIM)
_PUPIL = np.array([schema.PUPIL_CENTRE, *schema.PUPIL_RIM])
_LIDS = [*schema.UPPER_LID[1:-1], *schema.LOWER_LID[1:-1]]
_UNFITTED = Rings(None, None)
# In eye widths: where the pupil rests when the eye looks straight ahead, from the middle of the corners,
_REST_OUTWARD, _REST_UPWARD = 0.04, 0.08
# and how far it lies from the point that the eyeball turns about: 10.5 mm in an eye 27 mm wide.
_TURNING_RADIUS = 0.39


class Rims(NamedTuple):
    """An eye's iris and pupil, or `None` for one that the picture does not show."""

    points: np.ndarray  # (29, 2) in image order, with each rim on its boundary if one was found
    iris: Ellipse | None = None
    pupil: Ellipse | None = None
    ellipses: Ellipses | None = None  # where a video's next frame can start, if the pupil is such a fit
    confidence: float = 0.0  # in the pupil
    missing: PupilMissing = "not_measured"  # why there is none, if so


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
    rims = find_rims(picture, points, settings, refine) if is_open else Rims(points, missing="shut")
    return rims.points, measure_landmarks(rims, side)


def measure_landmarks(rims: Rims, side: str) -> Measurements:
    """Adds to known rims all that follows from their landmarks."""
    points, iris, pupil = rims[:3]
    place = as_complex(points).item
    first, last = place(schema.INNER_CORNER), place(schema.OUTER_CORNER)
    upper, lower = lid_curves(points, side)
    return Measurements(
        iris=iris,
        pupil=pupil,
        pupil_confidence=rims.confidence if pupil else 0.0,
        pupil_missing=None if pupil else rims.missing,
        openness=schema.openness(points),
        roll=math.degrees(cmath.phase(last - first)),
        gaze=gaze_angles(first, last, place(schema.PUPIL_CENTRE), side) if (iris or pupil) and first != last else None,
        upper_lid=upper,
        lower_lid=lower,
    )


def find_rims(picture: np.ndarray, points: np.ndarray, settings: RimSettings, refine: bool = True) -> Rims:
    """The rims of an open eye, with arguments as for `measure`.

    A pupil must show its boundary. So must the iris around an ellipse; for any other, the network's word is enough.
    """
    places = as_complex(points)
    iris, seen, axis = _network_iris(points), sample_intensities(picture, places), _axis(places)
    if not axis or iris.diameter < 1 or seen.sclera < settings.min_sclera_intensity * seen.skin:
        return Rims(points, missing="covered")

    rings = _fit_rings(picture, points, iris, axis, seen, settings) if refine else _UNFITTED
    if not rings.pupil and seen.sclera - seen.iris <= settings.min_iris_contrast * seen.skin:
        return Rims(points, missing="covered")

    is_faint = not seen.grey and seen.iris - seen.pupil < settings.faintest_pupil * seen.sclera
    if rings.pupil and not rings.blurred:
        # Where a pupil's ellipse shows and no limbus does, the iris is burnt out, or is not where the network has it.
        return _move_onto(rings, points, None if isinstance(rings, Ellipses) else iris, settings)
    if not refine:
        return Rims(points, iris)
    missing: PupilMissing = "low_contrast"
    if rings.pupil:
        missing = "blurred"
    elif iris.diameter < settings.min_circle_diameter:
        missing = "too_small"
    elif not is_faint and _lid_crosses_pupil(places):
        missing = "occluded"
    if rings.iris:
        points, iris = _move_iris(rings.iris, places, iris), rings.iris.ellipse()
    return Rims(_lean_to_usual_pupil(points, iris, settings) if is_faint else points, iris, missing=missing)


def follow_rims(
    picture: np.ndarray, points: np.ndarray, settings: RimSettings, start: Ellipses, fit_iris: bool, may_search: bool
) -> Rims:
    """As `find_rims`, in a video. The last three arguments are as for `EllipseFitter.follow`."""
    ellipses = EllipseFitter(picture, points, start.white, settings).follow(start, fit_iris, may_search)
    if ellipses and not ellipses.blurred:
        return _move_onto(ellipses, points, None, settings)
    rims = find_rims(picture, points, settings, refine=False)
    if not rims.iris:
        return rims
    missing: PupilMissing = "blurred" if ellipses else "occluded"
    if not start.iris:
        return Rims(points, missing=missing)
    return Rims(_move_iris(start.iris, as_complex(points), rims.iris), start.iris.ellipse(), missing=missing)


def _fit_rings(
    picture: np.ndarray, points: np.ndarray, iris: Ellipse, axis: complex, seen: Intensities, settings: RimSettings
) -> Rings | Ellipses:
    """By the method that the network's `iris` is worth."""
    if not _needs_ellipses(iris.diameter, picture, seen, settings):
        if iris.diameter < settings.min_circle_diameter:
            return _UNFITTED
        circles = fit_circles(picture, Ring.of(iris), axis, seen, settings)
        # Two circles this close may both lie on a pupil that the network took for the iris.
        limbus = circles.iris.radius if circles.iris else iris.diameter / 2
        if not (seen.grey and circles.pupil and circles.pupil.radius > settings.large_pupil_ratio * limbus):
            return circles
    return EllipseFitter(picture, points, max(seen.sclera, seen.skin, seen.iris) + 1, settings).search(seen)


def _lid_crosses_pupil(places: np.ndarray) -> bool:
    """By the network's (29,) complex `places`."""
    points = places.tolist()
    centre = points[schema.PUPIL_CENTRE]
    return min(abs(points[lid] - centre) for lid in _LIDS) < abs(points[schema.PUPIL_RIM[1]] - centre)


def _move_onto(rings: Rings | Ellipses, points: np.ndarray, iris: Ellipse | None, settings: RimSettings) -> Rims:
    """The rims of `rings` that have a pupil. `iris` stands in, if theirs was not fitted."""
    assert rings.pupil
    places, ellipses = as_complex(points).copy(), rings if isinstance(rings, Ellipses) else None
    axis = _axis(places)
    if rings.iris:
        places[_IRIS_RIM], iris = rings.iris.landmarks(axis), rings.iris.ellipse()
    pupil, places[_PUPIL] = rings.pupil.ellipse(), [rings.pupil.centre, *rings.pupil.landmarks(axis)]
    is_iris = iris and pupil.diameter <= settings.max_pupil_ratio * iris.diameter
    return Rims(as_pairs(places), iris if is_iris else None, pupil, ellipses, rings.confidence)


def _move_iris(ring: Ring, places: np.ndarray, iris: Ellipse) -> np.ndarray:
    """(29, 2) points, from (29,) complex `places` whose `iris` moves onto `ring` and takes the pupil with it."""
    places = places.copy()
    places[_IRIS_RIM] = ring.landmarks(_axis(places))
    places[_PUPIL] += ring.centre - complex(*iris.centre)
    return as_pairs(places)


def _network_iris(points: np.ndarray) -> Ellipse:
    return through_rim(points.take(_IRIS_RIM, 0).tolist())


def _axis(places: np.ndarray) -> complex:
    """The unit vector from corner to corner of (29,) complex `places`; 0 if those coincide."""
    axis = places.item(schema.OUTER_CORNER) - places.item(schema.INNER_CORNER)
    return axis and axis / abs(axis)


def _needs_ellipses(diameter: float, picture: np.ndarray, seen: Intensities, settings: RimSettings) -> bool:
    """Whether an iris is worth the slower fit."""
    if seen.grey and seen.iris - seen.pupil > settings.min_infrared_contrast * seen.sclera:
        return diameter >= settings.min_circle_diameter
    in_close_up = settings.min_grey_close_up_diameter if seen.grey else settings.min_close_up_diameter
    if diameter >= in_close_up and diameter >= settings.close_up_share * min(picture.shape[:2]):
        return True
    return diameter >= settings.min_ellipse_diameter


def _lean_to_usual_pupil(points: np.ndarray, iris: Ellipse, settings: RimSettings) -> np.ndarray:
    """(29, 2) `points` with the pupil's rim moved toward that of a pupil of the usual size."""
    places, weight, ratio = as_complex(points).copy(), settings.usual_pupil_weight, settings.usual_pupil_ratio
    offset = weight * (places.item(schema.PUPIL_CENTRE) - ratio * complex(*iris.centre))
    places[_PUPIL_RIM] = (1 - weight) * places[_PUPIL_RIM] + weight * ratio * places[_IRIS_RIM] + offset
    return as_pairs(places)


def gaze_angles(first: complex, last: complex, pupil: complex, side: str) -> Gaze:
    """The gaze of an eye whose corners, in image order, are `first` and `last`. Points are x + iy."""
    place = (pupil - first) / (last - first)  # in eye widths along the axis, and down across it
    along = place.real - 0.5 - (_REST_OUTWARD if side == "left" else -_REST_OUTWARD)
    up = -place.imag - _REST_UPWARD
    ahead = math.sqrt(max(_TURNING_RADIUS**2 - along**2 - up**2, 0))
    return Gaze(math.degrees(math.atan2(along, ahead)), math.degrees(math.atan2(up, math.hypot(along, ahead))))


def _curve_fit(lid: list[int]) -> np.ndarray:
    """(4, 29) weights that give the control points of the least-squares curve from corner to corner."""
    pick, weights = np.eye(schema.COUNT), bezier_weights(np.arange(1, 8) / 8)
    corners = pick[[schema.INNER_CORNER, schema.OUTER_CORNER]]
    handles = np.linalg.pinv(weights[:, 1:3]) @ (pick[lid] - weights[:, ::3] @ corners)
    return np.vstack([corners[0], handles, corners[1]])


_CURVE_FITS = np.vstack([_curve_fit(schema.UPPER_LID), _curve_fit(schema.LOWER_LID)])


def lid_curves(points: np.ndarray, side: str) -> tuple[Lid, Lid]:
    """The upper and the lower lid, for (29, 2) points in image order."""
    a, b, c, d, e, f, g, h = map(tuple, _CURVE_FITS.dot(points).tolist())
    return (Lid(d, c, b, a), Lid(h, g, f, e)) if side == "right" else (Lid(a, b, c, d), Lid(e, f, g, h))
