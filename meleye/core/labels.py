"""The records that every label reader returns. Coordinates put the top-left pixel's centre at (0.5, 0.5)."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from meleye.core import landmarks as schema
from meleye.core.ellipses import rim_landmarks, through_rim
from meleye.core.errors import InputError
from meleye.core.measurements import Ellipse


@dataclass(eq=False)
class EyeLabel:
    """What is known of one eye. `None` and NaN mean unlabelled."""

    box: np.ndarray  # (4,) x1 y1 x2 y2
    # (29, 2), numbered for `side`, or as a left eye where the side is unknown
    landmarks: np.ndarray = field(default_factory=lambda: np.full((schema.COUNT, 2), np.nan))
    side: str | None = None  # the person's "left" or "right"
    glasses: bool | None = None
    open: bool | None = None
    rough_box: bool = False  # the box only says about where and how large the eye is
    hidden: np.ndarray = field(default_factory=lambda: np.zeros(schema.COUNT, bool))  # (29,) behind a lid
    attributes: dict[str, str] = field(default_factory=dict)  # further ones, such as {"iris_colour": "blue"}

    def __post_init__(self) -> None:
        self.box = _numbers(self.box, "box", (4,), "x1, y1, x2, y2")
        self.landmarks = _numbers(self.landmarks, "landmarks", (schema.COUNT, 2), "(29, 2), with NaN where unlabelled")
        for name, answers in (("side", ("left", "right")), ("glasses", (True, False)), ("open", (True, False))):
            if np.ndim(answer := getattr(self, name)) or answer not in (*answers, None):
                raise InputError(f"An eye's {name} is {answer!r}. Give {answers[0]!r}, {answers[1]!r} or None.")

    @property
    def pupil(self) -> Ellipse | None:
        return self._ellipse(schema.PUPIL_RIM)

    @property
    def iris(self) -> Ellipse | None:
        return self._ellipse(schema.IRIS_RIM)

    def with_rims_along(self, roll: float) -> "EyeLabel":
        """The same ellipses, with their points laid out for an eye whose axis lies at `roll` radians.

        A label without corners has no axis of its own, so its points are read as if the eye were level.
        """
        points = schema.renumber(self.landmarks, self.side).copy()
        for rim, ellipse in ((schema.PUPIL_RIM, self.pupil), (schema.IRIS_RIM, self.iris)):
            if ellipse:
                points[rim] = rim_landmarks(ellipse, roll)
        return replace(self, landmarks=schema.renumber(points, self.side))

    def _ellipse(self, rim: list[int]) -> Ellipse | None:
        """A rim's six points hold its whole ellipse."""
        ellipse = through_rim(schema.renumber(self.landmarks, self.side)[rim].tolist())
        return ellipse if ellipse.minor_diameter > 0 else None


def _numbers(values: np.ndarray, name: str, shape: tuple[int, ...], wanted: str) -> np.ndarray:
    try:
        numbers = values if isinstance(values, np.ndarray) and values.dtype.kind == "f" else np.array(values, float)
    except (TypeError, ValueError):
        raise InputError(f"An eye's {name} is no array of numbers. Give {wanted}.") from None
    if numbers.shape != shape:
        raise InputError(f"An eye's {name} has the shape {numbers.shape}. Give {wanted}.")
    return numbers


@dataclass(eq=False)
class LabelledImage:
    """One picture and its labels. Its pixels stay on disk unless `pixels` holds them."""

    path: Path
    eyes: list[EyeLabel] = field(default_factory=list)
    faces: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))  # (n, 4) boxes
    ignore: np.ndarray = field(default_factory=lambda: np.zeros((0, 4)))  # (n, 4) regions that are not labelled
    subject: str | None = None
    framing: str | None = None  # "strip", "face" or "scene"
    pixels: np.ndarray | None = field(default=None, repr=False)  # (height, width, 3) uint8 RGB
    frame: int | None = None  # counted from 0, where `path` is a video
    side: str | None = None  # of the one eye that the picture shows, where only its name says so
    model_labelled: bool = False
    split: str | None = None  # "train", "val" or "test", where the set has parts of its own
