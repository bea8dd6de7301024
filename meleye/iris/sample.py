"""One judged eye, and the files that it is saved as."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from meleye.core import landmarks
from meleye.core.measurements import Ellipse
from meleye.core.results import Eye
from meleye.io.files import check_free, writing
from meleye.io.images import write_image
from meleye.iris.contours import contour_files
from meleye.iris.quality import IrisQuality
from meleye.iris.verdict import Verdict


@dataclass(frozen=True, eq=False)
class IrisSample:
    """One eye's verdict and pictures. Those that need a rim are `None` where it cannot be seen."""

    eye: Eye
    quality: IrisQuality
    verdict: Verdict
    side_doubtful: bool
    pupil: Ellipse | None  # the strip's inner rim: `eye.pupil`, or where that is `None` the landmarks'
    periocular: np.ndarray = field(repr=False)  # (h, w, 3) uint8 RGB
    iris_crop: np.ndarray | None = field(repr=False)  # (h, w, 3), with the iris in its middle
    unwrapped: np.ndarray | None = field(repr=False)  # (rows, columns) uint8
    mask: np.ndarray | None = field(repr=False)  # (rows, columns) bool, true on bare iris
    picture_mask: np.ndarray | None = field(repr=False)  # the same, of the picture's (height, width)

    @property
    def accepted(self) -> bool:
        return self.verdict.accepted

    @property
    def reasons(self) -> list[str]:
        """What the person should change, most important first."""
        return self.verdict.reasons

    @property
    def reason_codes(self) -> list[str]:
        """A stable code for each of `reasons`."""
        return self.verdict.codes

    @property
    def rank(self) -> tuple[bool, float]:
        """The key for `max`: an accepted sample beats a rejected one, and then the overall quality decides."""
        return self.accepted, self.quality.overall

    def pictures(self) -> dict[str, np.ndarray]:
        """The uint8 pictures that exist, by name."""
        mask = None if self.mask is None else self.mask * np.uint8(255)
        pictures = {"iris": self.iris_crop, "periocular": self.periocular, "unwrapped": self.unwrapped, "mask": mask}
        return {name: pixels for name, pixels in pictures.items() if pixels is not None}

    def save(self, prefix: str | Path, overwrite: bool = False, segmentation: bool = False) -> dict[str, Path]:
        """Write each picture as `<prefix>_<name>.png`, and return the paths by name.

        With `segmentation`, also the mask in the picture's own space, and the contours for OSIRIS and USIT.
        """
        pictures, texts = self.pictures(), {}
        if segmentation and self.eye.iris and self.pupil and self.picture_mask is not None:
            pictures["picture_mask"] = self.picture_mask * np.uint8(255)
            texts = contour_files(self.eye.iris, self.pupil, landmarks.renumber(self.eye.landmarks, self.eye.side))
        paths = {name: Path(f"{prefix}_{name}.png") for name in pictures}
        paths |= {name: Path(f"{prefix}{ending}") for name, (ending, _) in texts.items()}
        for path in paths.values():
            check_free(path, overwrite)
        for name, pixels in pictures.items():
            write_image(paths[name], pixels)
        for name, (_, text) in texts.items():
            with writing(paths[name]) as partial:
                partial.write_text(text, "ascii")
        return paths

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as they stand in JSON."""
        marks = {"side_doubtful": self.side_doubtful, "pupil_from_landmarks": bool(self.pupil and not self.eye.pupil)}
        return self.verdict.to_dict() | self.quality.to_dict() | marks | self.eye.to_dict()
