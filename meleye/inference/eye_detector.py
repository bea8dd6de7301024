"""Finding the eyes in one picture."""

from typing import Any

import numpy as np

from meleye import weights
from meleye.core import grid
from meleye.core.errors import InputError
from meleye.core.results import Eyes
from meleye.core.view import letterbox
from meleye.inference import passes
from meleye.inference.runtime import Network
from meleye.inference.sighting import Sighting, describe, logit, sigmoid, suppress
from meleye.io.images import Source, as_picture

THRESHOLD = 0.5
_CANDIDATE_THRESHOLD = 0.15
_SEARCH_SIZE = (320, 240)


class EyeDetector:
    """Finds and measures every eye in a picture. Threads may share one, and it pickles."""

    def __init__(
        self, model: Any = None, threshold: float = THRESHOLD, refine: bool = True, channel_order: str = "rgb"
    ) -> None:
        if not 0 <= threshold <= 1:
            raise InputError(f"threshold is {threshold}. Give a score from 0 to 1.")
        if channel_order not in ("rgb", "bgr"):
            raise InputError(f"channel_order is {channel_order!r}. Give 'rgb', or 'bgr' for OpenCV's arrays.")
        self.network = model if isinstance(model, Network) else Network(weights.EYES if model is None else model)
        self.threshold = threshold
        self.refine = refine
        self.channel_order = channel_order

    def __call__(self, image: Source) -> Eyes:
        picture = as_picture(image, self.channel_order)
        return Eyes((describe(picture, sighting) for sighting in self.search(picture)), picture.shape[1::-1])

    def search(self, picture: np.ndarray) -> list[Sighting]:
        """The eyes in (height, width, 3) uint8 RGB, best first and not yet measured."""
        if not self.refine:
            return passes.scan(self.network, *letterbox(picture, grid.FRAME_SIZE), self.threshold)
        found = self._confirm(picture, _SEARCH_SIZE)
        if not found:
            found = self._confirm(picture, grid.ZOOM_SIZE)
        return found

    def zoom(self, picture: np.ndarray, sighting: Sighting) -> Sighting:
        """One zoomed pass where `sighting` is. The score is that pass's alone."""
        return passes.zoom(self.network, picture, sighting)

    def _confirm(self, picture: np.ndarray, size: tuple[int, int]) -> list[Sighting]:
        found = []
        for first in passes.scan(self.network, *letterbox(picture, size), _CANDIDATE_THRESHOLD):
            second = self.zoom(picture, first)
            second.score = (first.score + 2 * second.score) / 3
            second.left = sigmoid((logit(first.left) + logit(second.left)) / 2)
            second.glasses = sigmoid((logit(first.glasses) + logit(second.glasses)) / 2)
            found.append(second)
        return suppress(sighting for sighting in found if sighting.score >= self.threshold)
