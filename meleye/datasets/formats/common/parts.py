"""From whatever parts of an eye a format has, to its box and 29 points."""

import math
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np

from meleye.core import boxes, landmarks
from meleye.core.ellipses import rim_landmarks
from meleye.core.labels import EyeLabel
from meleye.core.measurements import Ellipse

# A rough box, as the corpus has them: its width in iris or pupil diameters, and its height over its width.
IRISES_WIDE, PUPILS_WIDE, _ROUGH_HEIGHT = 2.6, 7.0, 0.43
_CORNERS = [landmarks.INNER_CORNER, landmarks.OUTER_CORNER]
# Landmarks that face each other: along the eye from inner to outer, and down across it.
_INNER = [landmarks.INNER_CORNER, *landmarks.UPPER_LID[:3], *landmarks.LOWER_LID[:3]]
_INNER += [*landmarks.PUPIL_RIM[:3], *landmarks.IRIS_RIM[:3]]
_UPPER = [*landmarks.UPPER_LID[2:5], *landmarks.PUPIL_RIM[::3], *landmarks.IRIS_RIM[::3]]
_LOWER = [*landmarks.LOWER_LID[2:5], *landmarks.PUPIL_RIM[2::3], *landmarks.IRIS_RIM[2::3]]


@dataclass(eq=False)
class EyeParts:
    """The labelled parts of one eye, in the picture's pixels."""

    box: np.ndarray | None = None  # (4,)
    outline: np.ndarray | None = None  # (16, 2) corners and lids, in image order
    pupil: Ellipse | None = None
    iris: Ellipse | None = None
    # (29, 3) x, y and COCO's visibility, for points that are labelled by name or number
    keypoints: np.ndarray = field(default_factory=lambda: np.zeros((landmarks.COUNT, 3)))
    attributes: dict[str, Any] = field(default_factory=dict)  # fields of `EyeLabel`

    def label(self) -> EyeLabel:
        """What is missing stays unlabelled, except the box. That is rough unless the lids give it."""
        attributes = dict(self.attributes)
        given = np.where(self.keypoints[:, 2:] > 0, self.keypoints[:, :2], np.nan)
        numbering = _numbering(given)
        if numbering == "right":
            attributes.setdefault("side", "right")
        # A stated side comes before the numbering, since people correct the side and leave the points alone.
        numbering = numbering or attributes.get("side")
        given, visibility = (landmarks.renumber(rows, numbering) for rows in (given, self.keypoints[:, 2]))
        points = self._complete(given)
        hidden = np.where(visibility, visibility == 1, behind_lids(points))
        has_lids = not np.isnan(points[landmarks.OUTLINE]).any()
        box = self.box
        if box is None:
            box = landmarks.eye_box(points) if has_lids else _box_from(points)
            attributes["rough_box"] = attributes.get("rough_box", False) or not has_lids
        points, hidden = (landmarks.renumber(rows, attributes.get("side")) for rows in (points, hidden))
        return EyeLabel(box, points, hidden=hidden, **attributes)

    def _complete(self, given: np.ndarray) -> np.ndarray:
        """(29, 2) in image order: the points given, and those that the outline and the rims add."""
        points = np.full((landmarks.COUNT, 2), np.nan)
        if self.outline is not None:
            points[landmarks.OUTLINE] = self.outline
        if self.pupil or self.iris:
            x, y = landmarks.eye_axes(np.where(np.isnan(given), points, given))[0]
            for rim, rows in ((self.pupil, landmarks.PUPIL_RIM), (self.iris, landmarks.IRIS_RIM)):
                if rim:
                    points[rows] = rim_landmarks(rim, math.atan2(y, x))
        if self.pupil:
            points[landmarks.PUPIL_CENTRE] = self.pupil.centre
        return np.where(np.isnan(given), points, given)


def _numbering(points: np.ndarray) -> str | None:
    """The side for which (29, 2) points are numbered, if they show it."""
    along, down = points[landmarks.MIRROR[_INNER]] - points[_INNER], points[_LOWER] - points[_UPPER]
    (x, y), (down_x, down_y) = (np.nansum(rows, 0) / max(1, np.isfinite(rows[:, 0]).sum()) for rows in (along, down))
    turn = x * down_y - y * down_x  # has the same sign however the picture is turned
    if abs(turn) > 0.2 * (x * x + y * y):
        return "left" if turn > 0 else "right"
    # A shut eye, or its corners alone, is taken to be upright.
    return None if abs(x) <= abs(y) else "left" if x > 0 else "right"


def behind_lids(points: np.ndarray) -> np.ndarray:
    """(29,) which of (29, 2) points are on the eyeball and outside the opening, where that is labelled."""
    hidden, opening = np.zeros(landmarks.COUNT, bool), points[landmarks.OUTLINE].astype(np.float32)
    for index in () if np.isnan(opening).any() else landmarks.EYEBALL:
        point = points[index].tolist()
        hidden[index] = not math.isnan(point[0]) and cv2.pointPolygonTest(opening, point, False) < 0
    return hidden


def ellipse(centre: np.ndarray, width: float, height: float, degrees: float = 0) -> Ellipse:
    """From full axes in either order. `degrees` is the direction of `width`."""
    if min(width, height) < 0.01:
        raise ValueError("a circle or ellipse has no size, or a negative one. Correct or remove it.")
    angle = degrees if width >= height else degrees + 90
    return Ellipse((float(centre[0]), float(centre[1])), max(width, height), min(width, height), angle)


def rough_box(centre: np.ndarray, width: float) -> np.ndarray:
    """(4,) of an eye's usual shape."""
    return boxes.around(np.asarray(centre), width * np.array([1, _ROUGH_HEIGHT]))


def _box_from(points: np.ndarray) -> np.ndarray:
    sources = (
        (_CORNERS, 1 + 2 * landmarks.BOX_MARGIN),
        (landmarks.IRIS_RIM, IRISES_WIDE),
        (landmarks.PUPIL_RIM, PUPILS_WIDE),
        (landmarks.OUTLINE, 1.5),
    )
    for rows, widening in sources:
        known = points[rows][~np.isnan(points[rows, 0])]
        if len(known) > 1 and (span := np.linalg.norm(known[:, None] - known, axis=2).max()) > 0:
            return rough_box(known.mean(0), widening * span)
    raise ValueError("an eye has no box, and too few points to say how large it is. Draw a box around it.")
