"""Putting what the user knows of an eye in the place of what was detected."""

import math
from dataclasses import replace

import numpy as np

from meleye.core import landmarks as schema
from meleye.core.ellipses import rim_landmarks
from meleye.core.errors import InputError
from meleye.core.measurements import Ellipse
from meleye.core.results import Eye
from meleye.geometry.measure import Rims, measure_landmarks

_CORNER, _LID = 2.3, 0.85  # of a usual eye, in iris radii from the iris's centre


def with_side(eyes: list[Eye], side: str) -> list[Eye]:
    """A lone eye is taken to be on that side. Of several, those on the other side are left out."""
    if side not in ("left", "right"):
        raise InputError(f"side is {side!r}. Give 'left' or 'right': the person's own.")
    if len(eyes) != 1:
        return [eye for eye in eyes if eye.side == side]
    return [_remeasured(replace(eyes[0], side_probability=1.0), _rims(eyes[0]), side)]


def with_rims(eyes: list[Eye], iris: Ellipse | None, pupil: Ellipse | None) -> list[Eye]:
    """The eye that the known rims lie in, with them. If none was found, both rims make a level eye of their own."""
    rims = [rim for rim in (iris, pupil) if rim]
    for rim in rims:
        if not (np.isfinite([*rim.centre, rim.diameter, rim.angle]).all() and 1 <= rim.minor_diameter <= rim.diameter):
            raise InputError(f"{rim} is no rim. Give a centre, a major and a minor diameter in pixels, and an angle.")
    if iris and pupil and math.dist(iris.centre, pupil.centre) + pupil.diameter / 2 >= iris.diameter / 2:
        raise InputError("The given pupil does not lie inside the given iris. Check which is which.")
    centre = rims[0].centre
    eye = next((eye for eye in eyes if (eye.box[:2] <= centre).all() and (eye.box[2:] >= centre).all()), None)
    if eye is None:
        if not (iris and pupil):
            return []
        eye = _level_eye(iris)
    known = _rims(eye)
    points, roll = known.points.copy(), schema.eye_roll(known.points)
    if iris:
        points[schema.IRIS_RIM], known = rim_landmarks(iris, roll), known._replace(iris=iris)
    if pupil:
        points[schema.PUPIL_RIM], points[schema.PUPIL_CENTRE] = rim_landmarks(pupil, roll), pupil.centre
        known, eye = known._replace(pupil=pupil, confidence=1.0), replace(eye, open=True, open_probability=1.0)
    return [_remeasured(eye, known._replace(points=points), eye.side)]


def _rims(eye: Eye) -> Rims:
    points, missing = schema.renumber(eye.landmarks, eye.side), eye.pupil_missing or "not_measured"
    return Rims(points, eye.iris, eye.pupil, None, eye.pupil_confidence, missing)


def _remeasured(eye: Eye, rims: Rims, side: str) -> Eye:
    return replace(eye, **vars(measure_landmarks(rims, side)), side=side, landmarks=schema.renumber(rims.points, side))


def _level_eye(iris: Ellipse) -> Eye:
    """Lids of the usual shape, which the mask moves onto the picture's. Its score is 0, and its side a toss-up."""
    points, along = np.zeros((schema.COUNT, 2)), np.arange(-3, 4) / 4
    points[[schema.INNER_CORNER, schema.OUTER_CORNER], 0] = -_CORNER, _CORNER
    for lid, sign in ((schema.UPPER_LID, -1), (schema.LOWER_LID, 1)):
        points[lid] = np.column_stack([_CORNER * along, sign * _LID * (1 - along**2)])
    points = iris.centre + points * iris.diameter / 2
    return Eye(
        box=schema.eye_box(points),
        score=0.0,
        landmarks=points,
        side="left",
        side_probability=0.5,
        glasses=False,
        glasses_probability=0.5,
        open=True,
        open_probability=1.0,
    )
