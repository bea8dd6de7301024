"""Results and labels drawn on a copy of their picture."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from meleye.core import landmarks
from meleye.core.labels import LabelledImage
from meleye.core.measurements import Ellipse
from meleye.core.results import Eye, Faces
from meleye.core.subpixel import SHIFT, fixed
from meleye.io.images import Source, as_picture

Colour = tuple[int, int, int]

SIDE_COLOURS: dict[str | None, Colour] = {"left": (86, 180, 233), "right": (255, 170, 30), None: (220, 220, 220)}
LID, IRIS, PUPIL, FACE, IGNORED = (255, 255, 255), (40, 225, 160), (255, 90, 160), (240, 228, 66), (130, 130, 130)
_SMALLEST_CAPTIONED = 16  # drawn pixels across a box. The captions of smaller eyes would cover the face.


def draw_eyes(picture: Source, eyes: Iterable[Eye], scale: float = 1.0) -> np.ndarray:
    """Each eye's box, caption, lids and measured rims, on an RGB copy of a path, an array or a PIL image.

    The copy is enlarged by `scale`.
    """
    canvas = _Canvas(as_picture(picture), scale)
    for eye in eyes:
        pen = canvas.pen_for(eye.box)
        if landmarks.are_known(eye.landmarks):
            canvas.outline(eye.landmarks[landmarks.OUTLINE], LID, pen)
        canvas.dots(eye.landmarks[landmarks.OUTLINE], SIDE_COLOURS[eye.side], eye.box)
        for rim, colour in ((eye.iris, IRIS), (eye.pupil, PUPIL)):
            if rim is not None:
                canvas.ellipse(rim, colour, pen)
        if eye.iris is not None or eye.pupil is not None:
            canvas.dots(eye.landmarks[[landmarks.PUPIL_CENTRE]], PUPIL, eye.box)
        name = eye.side if eye.id is None else f"#{eye.id} {eye.side}"
        canvas.box(eye.box, SIDE_COLOURS[eye.side], _caption(f"{name} {eye.score:.2f}", eye.glasses, eye.open))
    return canvas.pixels


def draw_faces(picture: Source, faces: Faces) -> np.ndarray:
    """Each face's box and score, on an RGB copy of a path, an array or a PIL image."""
    return draw_boxes(as_picture(picture), faces.boxes, [f"{score:.2f}" for score in faces.scores])


def draw_boxes(picture: np.ndarray, boxes: np.ndarray, captions: Sequence[str]) -> np.ndarray:
    """(n, 4) boxes, each with its caption."""
    canvas = _Canvas(picture)
    for box, caption in zip(boxes, captions, strict=True):
        canvas.box(box, FACE, caption)
    return canvas.pixels


def draw_labels(picture: np.ndarray, image: LabelledImage, scale: float = 1.0) -> np.ndarray:
    """Whatever is labelled, on the picture enlarged by `scale`. The inner corner has the side's colour."""
    canvas = _Canvas(picture, scale)
    for colour, regions in ((IGNORED, image.ignore), (FACE, image.faces)):
        for box in regions:
            canvas.box(box, colour)
    for eye in image.eyes:
        groups = (
            (landmarks.OUTLINE, LID),
            (landmarks.IRIS_RIM, IRIS),
            ([landmarks.PUPIL_CENTRE, *landmarks.PUPIL_RIM], PUPIL),
            ([landmarks.INNER_CORNER], SIDE_COLOURS[eye.side]),
        )
        for group, colour in groups:
            canvas.dots(eye.landmarks[group], colour, eye.box)
        canvas.box(eye.box, SIDE_COLOURS[eye.side], _caption(eye.side or "eye", eye.glasses, eye.open))
    return canvas.pixels


def _caption(name: str, glasses: bool | None, is_open: bool | None) -> str:
    return name + " glasses" * bool(glasses) + " shut" * (is_open is False)


class _Canvas:
    """Antialiased drawing in the picture's coordinates, to a sixteenth of a pixel."""

    def __init__(self, picture: np.ndarray, scale: float = 1.0) -> None:
        self.scale = scale
        self._captions: list[tuple[int, int, int]] = []  # left, right and top of each
        self.pixels = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)

    def pen_for(self, box: np.ndarray) -> int:
        return int(np.clip((box[2] - box[0]) * self.scale / 280 + 0.5, 1, 12))

    def outline(self, points: np.ndarray, colour: Colour, pen: int) -> None:
        cv2.polylines(self.pixels, [fixed(points * self.scale)], True, colour, pen, cv2.LINE_AA, SHIFT)

    def dots(self, points: np.ndarray, colour: Colour, box: np.ndarray) -> None:
        radius = int(2**SHIFT * np.clip((box[2] - box[0]) * self.scale / 95, 0.5, 20))
        for point in fixed(points[~np.isnan(points).any(1)] * self.scale).tolist():
            cv2.circle(self.pixels, point, radius, colour, -1, cv2.LINE_AA, SHIFT)

    def ellipse(self, rim: Ellipse, colour: Colour, pen: int) -> None:
        turns = np.linspace(0, 2 * np.pi, 64, endpoint=False)
        offsets = (rim.diameter * np.cos(turns) + 1j * rim.minor_diameter * np.sin(turns)) / 2
        offsets *= np.exp(1j * np.radians(rim.angle))
        self.outline(np.column_stack([offsets.real, offsets.imag]) + rim.centre, colour, pen)

    def box(self, box: np.ndarray, colour: Colour, caption: str = "") -> None:
        self.outline(box[[[0, 1], [2, 1], [2, 3], [0, 3]]], colour, self.pen_for(box))
        if not caption or max(box[2:] - box[:2]) * self.scale < _SMALLEST_CAPTIONED:
            return
        left, top, right, _ = np.clip(box * self.scale, 0, self.pixels.shape[1::-1] * 2).astype(int).tolist()
        size = float(np.clip((right - left) / 260, 0.33, max(0.55, max(self.pixels.shape) / 1500)))
        (width, height), depth = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, size, 1)
        top, line = max(0, top - height - depth), height + depth + 1
        if top >= line and any(a < left + width + 4 and left < b and abs(c - top) < line for a, b, c in self._captions):
            top -= line + line // 2  # on a small face, both eyes' captions would share a place
        self._captions.append((left, left + width + 4, top))
        cv2.rectangle(self.pixels, (left, top), (left + width + 4, top + height + depth), colour, -1)
        cv2.putText(self.pixels, caption, (left + 2, top + height), cv2.FONT_HERSHEY_SIMPLEX, size, 0, 1, cv2.LINE_AA)
