"""Finding the eyes in one picture: propose, refine, pair, measure."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from meleye import weights
from meleye.core import grid
from meleye.core.errors import InputError
from meleye.core.results import Eyes
from meleye.geometry.measure import measure
from meleye.inference import people, refine
from meleye.inference.detection import Detection, Window, describe
from meleye.inference.people import Person
from meleye.inference.propose import merge, propose, propose_finest, pyramid
from meleye.inference.settings import DetectorSettings, check_channel_order, check_threshold
from meleye.io.images import Source, as_picture
from meleye.runtime.loading import is_shipped, load_network

THRESHOLD = 0.5
Region = tuple[float, float, float, float]


class EyeDetector:
    """Finds and measures every eye in a picture, at any roll. Threads may share one, and it pickles.

    Args:
        model: `"research"`, the default; `"open"`, whose weights are free for any use; or a trained or exported
            MEL-YOLO or finder, as a file or a Keras model.
        threshold: the lowest score that is reported.
        refine: `False` gives the paper's single pass: the network's own points, of upright eyes, with no edge fitting.
        channel_order: `"bgr"` for OpenCV's arrays.
        max_people: report only this many people, the nearest ones. Far faces are then not looked for, which is quicker.
        finder: your own finder, or `"open/eye_finder"`, beside your own `model`.
        settings: the numbers that steer each step.

    Examples:
        >>> eyes = meleye.EyeDetector(max_people=1)(meleye.samples.PHOTOGRAPH, region=(130, 30, 330, 230))
        >>> sorted(eyes.sides.tolist())
        ['left', 'right']
    """

    def __init__(
        self,
        model: Any = None,
        threshold: float = THRESHOLD,
        refine: bool = True,
        channel_order: str = "rgb",
        max_people: int | None = None,
        finder: Any = None,
        settings: DetectorSettings | None = None,
    ) -> None:
        check_threshold(threshold)
        check_channel_order(channel_order)
        if max_people is not None and not (isinstance(max_people, int | np.integer) and max_people > 0):
            raise InputError(f"max_people is {max_people!r}. Give a whole number above 0, or None for everybody.")
        is_own = model is not None and not is_shipped(model)
        model, finder = (None if one is None else load_network(one) for one in (model, finder))
        if model is not None and model.description.kind == "finder" and finder is None:
            model, finder = None, model
        # The network that is not given has the terms of the one that is.
        is_free = any(one.description.free_weights for one in (model, finder) if one is not None)
        shipped = weights.SETS["open" if is_free else "research"]
        self.network = load_network(shipped / weights.EYES.name if model is None else model)
        self.finder = load_network(shipped / weights.FINDER.name if finder is None else finder)
        if self.network.description.kind != "eyes":
            raise InputError(f"{self.network.name} does not find eyes. Give an eye model, or none for the shipped one.")
        if self.finder.description.kind != "finder":
            raise InputError(f"{self.finder.name} is no finder. Give one trained from eye_finder, or none.")
        # A model that was trained on another camera may know eyes that the shipped finder does not.
        self._also_scans = is_own and finder is None
        self.threshold = threshold
        self.refine = refine
        self.channel_order = channel_order
        self.max_people = max_people
        self.settings = settings or DetectorSettings()

    def __call__(self, image: Source, region: Region | None = None) -> Eyes:
        """The eyes in a path, an array or a PIL image, best first.

        With a `region` (x1, y1, x2, y2), only those whose centres lie in it. Coordinates stay the whole picture's.
        """
        picture = as_picture(image, self.channel_order)
        found = self._people(picture, region)
        size = picture.shape[1], picture.shape[0]
        pairs = [person for person in found if len(person) == 2] if self.refine else []
        for number, (right, left) in enumerate(pairs):
            right.face = left.face = number
        faces = np.reshape([people.face_box(pair) for pair in pairs], (-1, 4)).clip(0, size * 2)
        fit = partial(measure, settings=self.settings.rims, refine=self.refine)
        return Eyes([describe(picture, eye, None, fit) for eye in _best_first(found)], size, faces)

    def search(
        self, picture: np.ndarray, region: Region | None = None, known: Sequence[Detection] = ()
    ) -> list[Detection]:
        """The eyes in (height, width, 3) uint8 RGB, not yet measured. Those `known` already get no second crop."""
        return _best_first(self._people(picture, region, known))

    def zoom(self, picture: np.ndarray, sighting: Window, size: tuple[int, int] = grid.ZOOM_SIZE) -> Detection:
        """One pass over a crop of `size` where `sighting` is. Its score is on the same scale as those of `search`."""
        return refine.crop(self.network, picture, sighting, size)

    def _people(self, picture: np.ndarray, region: Region | None, known: Sequence[Detection] = ()) -> list[Person]:
        left, top, right, bottom = _inside(region, picture)
        part, corner = picture[top:bottom, left:right], complex(left, top)
        if not self.refine:
            return self._nearest(
                [_moved(eye, corner) for eye in refine.single_pass(self.network, part, self.threshold)]
            )

        def confirmed(proposals: Sequence[Window]) -> list[Person]:
            windows = [_moved(one, corner) for one in merge(proposals)]
            eyes = refine.confirm(self.network, picture, windows, known, self.threshold, self.settings)
            return self._nearest([eye for eye in eyes if region is None or eye.is_in(region)])

        proposals: list[Window] = []
        scales = pyramid(right - left, bottom - top, self.settings)
        for scale in scales:
            is_finest = scale == scales[-1]
            if is_finest:
                proposals += propose_finest(self.finder, part, scale, proposals, self.settings)
            else:
                proposals += propose(self.finder, part, scale, False, self.settings)
            if is_finest or (self.max_people and proposals):
                found = confirmed(proposals)
                if len(found) == self.max_people and all(len(person) == 2 for person in found):
                    break  # finer levels hold only people who are further away
        if not found and self._also_scans:
            scanned = refine.single_pass(self.network, part, self.threshold / 2)
            found = confirmed([Window(eye.centre, eye.width, eye.roll, eye.score) for eye in scanned])
        for person in found:
            people.agree(person, self.settings)
        return found

    def _nearest(self, eyes: Sequence[Detection]) -> list[Person]:
        return sorted(people.group(eyes), key=people.nearness, reverse=True)[: self.max_people]


def _best_first(found: Sequence[Person]) -> list[Detection]:
    return sorted((eye for person in found for eye in person), key=lambda eye: -eye.score)


def _moved(window: Any, shift: complex) -> Any:
    if not shift:
        return window
    window = replace(window, centre=window.centre + shift)
    if isinstance(window, Detection):
        offset = np.array([shift.real, shift.imag])
        window.points, window.box = window.points + offset, window.box + np.tile(offset, 2)
    return window


def _inside(region: Region | None, picture: np.ndarray) -> tuple[int, int, int, int]:
    """The whole pixels of `region` that lie in the picture."""
    height, width = picture.shape[:2]
    if region is None:
        return 0, 0, width, height
    try:
        x1, y1, x2, y2 = map(float, region)
        left, top = max(0, math.floor(x1)), max(0, math.floor(y1))
        right, bottom = min(width, math.ceil(x2)), min(height, math.ceil(y2))
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"region is {region!r}. Give four numbers of pixels: x1, y1, x2, y2.") from error
    if left >= right or top >= bottom:
        raise InputError(
            f"The region {x1:g}, {y1:g}, {x2:g}, {y2:g} holds nothing of a {width}×{height} picture. "
            "Give x1, y1, x2, y2 inside it, with x1 < x2 and y1 < y2."
        )
    return left, top, right, bottom
