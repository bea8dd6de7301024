"""Finding the eyes in one picture."""

import copy
from functools import cached_property
from typing import Any

import numpy as np

from meleye import weights
from meleye.core import grid
from meleye.core.errors import InputError
from meleye.core.grid import Predicted
from meleye.core.results import Eyes
from meleye.core.view import letterbox
from meleye.inference import face_detector, passes
from meleye.inference.options import check_channel_order, check_threshold
from meleye.inference.runtime import Network
from meleye.inference.search import Search
from meleye.inference.sighting import Sighting, describe
from meleye.io.images import Source, as_picture

THRESHOLD = 0.5
# Faces are looked for at this share of the picture's size, so that one of 50 pixels still has the 20 it needs.
_FACE_SCALE, _LARGEST_FACE_PASS = 0.4, 2560


class EyeDetector:
    """Finds and measures every eye in a picture. Threads may share one, and it pickles.

    Args:
        model: a trained or exported eye model, as a file or a Keras model. By default the shipped one.
        threshold: the lowest score that is reported.
        refine: `False` gives the paper's single pass, with no zoom on each eye and no search for small faces.
        channel_order: `"bgr"` for OpenCV's arrays.
    """

    def __init__(
        self, model: Any = None, threshold: float = THRESHOLD, refine: bool = True, channel_order: str = "rgb"
    ) -> None:
        check_threshold(threshold)
        check_channel_order(channel_order)
        self.network = model if isinstance(model, Network) else Network(weights.EYES if model is None else model)
        if set(self.network.columns) not in ({Predicted.COLUMNS}, {Predicted.POINTS.start}):
            raise InputError(f"{self.network.name} does not find eyes. Give an eye model, or none for the shipped one.")
        self.threshold = threshold
        self.refine = refine
        self.channel_order = channel_order

    def __call__(self, image: Source) -> Eyes:
        """The eyes in a path, an array or a PIL image, best first."""
        picture = as_picture(image, self.channel_order)
        sightings, faces = self._find(picture)
        return Eyes([describe(picture, eye) for eye in sightings], (picture.shape[1], picture.shape[0]), faces)

    def search(self, picture: np.ndarray) -> list[Sighting]:
        """The eyes in (height, width, 3) uint8 RGB, not yet measured."""
        return self._find(picture)[0]

    def zoom(self, picture: np.ndarray, sighting: Sighting, size: tuple[int, int] = grid.ZOOM_SIZE) -> Sighting:
        """One zoomed pass of `size` where `sighting` is. The score is that pass's alone."""
        return passes.zoom(self.network, picture, sighting, size=size)

    def _find(self, picture: np.ndarray) -> tuple[list[Sighting], np.ndarray | None]:
        if not self.refine:
            return passes.scan(self.network, *letterbox(picture, grid.FRAME_SIZE), self.threshold), None
        search = Search(self.network, self._find_faces, picture)
        return search.run(self.threshold), search.faces

    def _find_faces(self, picture: np.ndarray) -> np.ndarray:
        detector = copy.copy(self._face_detector)
        detector.max_side = int(np.clip(_FACE_SCALE * max(picture.shape), face_detector.MAX_SIDE, _LARGEST_FACE_PASS))
        return detector(picture).boxes

    @cached_property
    def _face_detector(self) -> face_detector.FaceDetector:
        return face_detector.FaceDetector()
