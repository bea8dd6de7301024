"""Iris enrolment: a verdict on each eye, and the pictures that a matcher needs."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from meleye.core import landmarks
from meleye.core.errors import InputError
from meleye.core.results import Eye
from meleye.inference.eye_detector import EyeDetector
from meleye.io.files import check_free
from meleye.io.images import Source, as_picture, write_image
from meleye.iris.quality import MIN_DIAMETER, SIDE_MARGIN, TOP_MARGIN, IrisQuality, IrisSettings, advise, assess
from meleye.iris.unwrap import unwrap_iris

_PERIOCULAR_REACH = (0.9, 0.75)  # eye widths each way from the box's middle: the brow, and the side of the nose


@dataclass(frozen=True, eq=False)
class IrisSample:
    """One eye's verdict and pictures. Those that need a rim are `None` where it cannot be seen."""

    eye: Eye
    quality: IrisQuality
    reasons: list[str]  # what the person should change, most important first
    periocular: np.ndarray = field(repr=False)  # (h, w, 3) uint8 RGB
    iris_crop: np.ndarray | None = field(repr=False)  # (h, w, 3), with the iris in its middle
    unwrapped: np.ndarray | None = field(repr=False)  # (64, 512) uint8
    mask: np.ndarray | None = field(repr=False)  # (64, 512) bool, true on bare iris

    @property
    def accepted(self) -> bool:
        return not self.reasons

    def pictures(self) -> dict[str, np.ndarray]:
        """The uint8 pictures that exist, by name."""
        mask = None if self.mask is None else self.mask * np.uint8(255)
        pictures = {"iris": self.iris_crop, "periocular": self.periocular, "unwrapped": self.unwrapped, "mask": mask}
        return {name: pixels for name, pixels in pictures.items() if pixels is not None}

    def save(self, prefix: str | Path, overwrite: bool = False) -> dict[str, Path]:
        """Write each picture as `<prefix>_<name>.png`, and return the paths by name."""
        pictures = self.pictures()
        paths = {name: Path(f"{prefix}_{name}.png") for name in pictures}
        for path in paths.values():
            check_free(path, overwrite)
        for name, path in paths.items():
            write_image(path, pictures[name])
        return paths

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as they stand in JSON."""
        verdict = {"verdict": "accept" if self.accepted else "reject", "reasons": self.reasons}
        return verdict | self.quality.to_dict() | self.eye.to_dict()


class IrisEnroller:
    """Finds each eye in a picture, judges its iris, and unwraps it. Threads may share one, and it pickles.

    Args:
        detector: the default `EyeDetector` unless given.
        min_diameter: the smallest iris to accept, in pixels.
        settings: the other limits.
    """

    def __init__(
        self,
        detector: EyeDetector | None = None,
        min_diameter: float = MIN_DIAMETER,
        settings: IrisSettings | None = None,
    ) -> None:
        if not min_diameter >= 0:
            raise InputError(f"min_diameter is {min_diameter}. Give a number of pixels, such as 160.")
        self.detector = detector or EyeDetector()
        if not self.detector.network.description.has_landmarks:
            raise InputError(f"{self.detector.network.name} has no landmarks, so it finds no iris. Give a MEL-YOLO.")
        self.min_diameter = min_diameter
        self.settings = settings or IrisSettings()

    def __call__(self, image: Source) -> list[IrisSample]:
        """A sample for each eye in a path, an array or a PIL image, the best detection first."""
        picture = as_picture(image, self.detector.channel_order)
        # The detector would swap an array's channels a second time.
        eyes = self.detector(picture[..., ::-1] if self.detector.channel_order == "bgr" else picture)
        return [self.sample(picture, eye) for eye in eyes]

    def sample(self, picture: np.ndarray, eye: Eye) -> IrisSample:
        """Judge an `eye` that was found, or tracked, in (height, width, 3) uint8 RGB `picture`."""
        red = picture[..., 0]  # nearest to infrared, so it shows most of a brown iris's texture
        iris_crop = unwrapped = mask = None
        if eye.iris:
            reach = eye.iris.diameter / 2 * np.array([1 + SIDE_MARGIN, 1 + TOP_MARGIN])
            iris_crop = _crop(picture, np.array(eye.iris.centre), reach)
        if eye.iris and eye.pupil:
            unwrapped, mask = unwrap_iris(red, eye.iris, eye.pupil, landmarks.renumber(eye.landmarks, eye.side))
        reach = landmarks.eye_width(eye.landmarks) * np.array(_PERIOCULAR_REACH)
        periocular = _crop(picture, (eye.box[:2] + eye.box[2:]) / 2, reach)
        quality = assess(red, eye, mask)
        reasons = advise(eye, quality, self.min_diameter, self.settings)
        return IrisSample(eye, quality, reasons, periocular, iris_crop, unwrapped, mask)


def _crop(picture: np.ndarray, centre: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """The picture's own pixels within (2,) `reach` of `centre`, and black where it ends."""
    left, top = np.rint(centre - reach).astype(int)
    width, height = np.maximum(np.rint(2 * reach), 1).astype(int).tolist()
    crop = np.zeros((height, width, 3), np.uint8)
    part = picture[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
    crop[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]] = part
    return crop
