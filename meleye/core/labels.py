"""The records that every label reader returns. Coordinates put the top-left pixel's centre at (0.5, 0.5)."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from meleye.core import landmarks as schema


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
