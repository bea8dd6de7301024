"""A piece of a labelled picture as the network sees it, with its labels moved along."""

from dataclasses import dataclass, replace

import numpy as np

from meleye.core import boxes, landmarks
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.core.view import View

_OTHER_SIDE = {"left": "right", "right": "left", None: None}


@dataclass(eq=False)
class Tile:
    """Pixels and labels in one coordinate frame. The eyes' landmarks are in image order."""

    pixels: np.ndarray  # (height, width, 3), or (height, width) once it is grey
    inside: np.ndarray  # (height, width) uint8, 1 where the pixels come from the picture
    eyes: list[EyeLabel]
    ignore: np.ndarray  # (n, 4)

    def shows(self, points: np.ndarray) -> np.ndarray:
        """(n,): whether each of (n, 2) points lies on the picture's pixels."""
        height, width = self.inside.shape
        return np.array([0 <= x < width and 0 <= y < height and self.inside[int(y), int(x)] for x, y in points], bool)

    def drop_eyes_outside(self) -> None:
        """An eye whose centre is not in sight counts neither as an eye nor as background."""
        seen = []
        for eye in self.eyes:
            if self.shows(boxes.centres(eye.box)[None])[0]:
                seen.append(eye)
            else:
                self.ignore = np.vstack([self.ignore, eye.box])
        self.eyes = seen


def cut_tile(image: LabelledImage, picture: np.ndarray, view: View) -> Tile:
    """What `view` shows of `picture`, which holds `image`'s pixels. A mirroring view swaps the sides."""
    pixels, inside = view.cut(picture)
    eyes = [_move_eye(eye, view) for eye in image.eyes if (boxes.sizes(eye.box) > 0).all()]
    # A face that has a box and no eye labels still has eyes.
    unlabelled = image.ignore if image.eyes else np.vstack([image.ignore, image.faces])
    return Tile(pixels, inside, eyes, _move_boxes(unlabelled, view))


def has_lids(eye: EyeLabel) -> bool:
    return not np.isnan(eye.landmarks.take(landmarks.OUTLINE, 0).sum())


def _move_boxes(corners: np.ndarray, view: View) -> np.ndarray:
    return boxes.around(view.from_picture(boxes.centres(corners)), boxes.sizes(corners) * view.scale)


def _move_eye(eye: EyeLabel, view: View) -> EyeLabel:
    points, side = view.from_picture(landmarks.renumber(eye.landmarks, eye.side)), eye.side
    if view.mirrors:
        points, side = points[landmarks.MIRROR], _OTHER_SIDE[side]
    box = landmarks.eye_box(points) if has_lids(eye) and not eye.rough_box else _move_boxes(eye.box, view)
    return replace(eye, box=box, landmarks=points, side=side)
