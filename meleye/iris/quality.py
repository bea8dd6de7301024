"""How fit an iris is for enrolment, after the metrics of ISO/IEC 29794-6, and what the person can do about it."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import cv2
import numpy as np

from meleye.core.landmarks import PUPIL_CENTRE, UPPER_LID
from meleye.core.measurements import IRIS_MM, Ellipse
from meleye.core.results import Eye
from meleye.geometry.ellipses import Ring

MIN_DIAMETER = 100.0  # pixels
SIDE_MARGIN, TOP_MARGIN = 0.6, 0.2  # the iris radii of picture that ISO/IEC 19794-6 wants beside and above an iris


@dataclass(frozen=True, kw_only=True)
class IrisSettings:
    """The limits of `IrisEnroller(settings=...)` on the figures of `IrisQuality`. Loosen them to accept more."""

    min_usable_share: float = 0.7
    min_sharpness: float = 0.5
    min_dilation: float = 0.2
    max_dilation: float = 0.7
    max_off_axis: float = 30.0  # degrees
    min_margin_adequacy: float = 0.8  # the narrowest margin, as a share of what ISO/IEC 19794-6 wants
    min_lid_clearance: float = 0.25  # in iris diameters. A nearer upper lid is taken to be why no pupil shows.


class Margins(NamedTuple):
    """From the iris to the picture's edges, in iris radii. Negative where the iris is cut off."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def adequacy(self) -> float:
        """1 if every margin is as wide as it should be, 0 if one is missing."""
        beside, above = min(self.left, self.right) / SIDE_MARGIN, min(self.top, self.bottom) / TOP_MARGIN
        return max(0.0, min(1.0, beside, above))


@dataclass(frozen=True)
class IrisQuality:
    """Each figure is `None` where the rim that it needs cannot be seen."""

    iris_diameter: float | None = None  # pixels
    usable_share: float | None = None  # of the ring's area: not under a lid, lash or glint, nor outside the picture
    sharpness: float | None = None  # the share of contrast that detail of one line a millimetre keeps
    dilation: float | None = None  # the pupil's diameter over the iris's
    off_axis: float | None = None  # degrees between the gaze and the camera's axis, from the pupil's foreshortening
    margins: Margins | None = None

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as they stand in JSON."""
        figures = {name: value and round(value, 3) for name, value in vars(self).items() if name != "margins"}
        margins = self.margins and {edge: round(width, 2) for edge, width in self.margins._asdict().items()}
        return figures | {"margins": margins}


def assess(grey: np.ndarray, eye: Eye, mask: np.ndarray | None) -> IrisQuality:
    """The quality of `eye` in (height, width) uint8 `grey`. `mask` is the unwrapped iris's, if there is a pupil."""
    if eye.iris is None:
        return IrisQuality()
    (x, y), radius = eye.iris.centre, eye.iris.diameter / 2
    margins = Margins(*(gap / radius - 1 for gap in (x, y, grey.shape[1] - x, grey.shape[0] - y)))
    if eye.pupil is None or mask is None:
        return IrisQuality(eye.iris.diameter, margins=margins)
    # A row of the strip stands for an area that grows with its radius.
    radii = np.linspace(eye.pupil.diameter, eye.iris.diameter, len(mask))
    return IrisQuality(
        iris_diameter=eye.iris.diameter,
        usable_share=float(np.average(mask.mean(1), weights=radii)),
        sharpness=_sharpness(grey, eye.iris, eye.pupil),
        dilation=eye.pupil_ratio,
        off_axis=math.degrees(math.acos(eye.pupil.minor_diameter / eye.pupil.diameter)),
        margins=margins,
    )


def advise(eye: Eye, quality: IrisQuality, min_diameter: float, limits: IrisSettings) -> list[str]:
    """What the person should change, most important first. Nothing, if the iris can be enrolled."""
    reasons = ["take off glasses"] if eye.glasses else []
    if not eye.open:
        return [*reasons, "open the eye"]
    if quality.iris_diameter is None or quality.margins is None:
        return reasons or ["uncover the eye, and light it evenly"]
    too_small = quality.iris_diameter < min_diameter
    off_axis = quality.off_axis is not None and quality.off_axis > limits.max_off_axis
    lid_gap = np.linalg.norm(eye.landmarks[UPPER_LID] - eye.landmarks[PUPIL_CENTRE], axis=1).min()
    pupil_hidden = eye.pupil is None and lid_gap < limits.min_lid_clearance * quality.iris_diameter
    lids_in_the_way = pupil_hidden or (
        quality.usable_share is not None and quality.usable_share < limits.min_usable_share
    )
    blurred = quality.sharpness is not None and quality.sharpness < limits.min_sharpness
    dilation = quality.dilation
    checks = {
        "move closer": too_small,
        "centre the eye in the picture, or move back": quality.margins.adequacy < limits.min_margin_adequacy,
        "use infrared or brighter light, and check the focus": eye.pupil is None and not (too_small or pupil_hidden),
        "look at the camera": off_axis,
        "open wider": lids_in_the_way and not off_axis,
        "hold still, and check the focus": blurred and not too_small,
        "brighten the room, to narrow the pupil": dilation is not None and dilation > limits.max_dilation,
        "dim the room, to widen the pupil": dilation is not None and dilation < limits.min_dilation,
    }
    return reasons + [advice for advice, applies in checks.items() if applies]


def _sharpness(grey: np.ndarray, iris: Ellipse, pupil: Ellipse) -> float:
    """From the blur of the pupil's rim, which is a sharp edge in life. So light and texture do not count."""
    ring, reach = Ring.of(pupil), 0.07 * iris.diameter
    spokes = ring.spokes(np.exp(2j * np.pi * np.arange(256) / 256))[:, None]
    across, step = np.linspace(-reach, reach, 41, retstep=True)
    places = ring.centre + spokes + spokes / np.abs(spokes) * across - (0.5 + 0.5j)
    left, top = max(0, int(places.real.min()) - 2), max(0, int(places.imag.min()) - 2)
    part = grey[top : int(places.imag.max()) + 3, left : int(places.real.max()) + 3].astype(np.float32)
    x, y = (places.real - left).astype(np.float32), (places.imag - top).astype(np.float32)
    profiles = cv2.remap(part, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE).reshape(32, 8, -1).mean(1)
    rise = np.abs(profiles[:, -4:].mean(1) - profiles[:, :4].mean(1))
    steepest = np.abs(profiles[:, 2:] - profiles[:, :-2]).max(1) / (2 * step)
    # A Gaussian's deviation, had one blurred the edge. Shaking blurs only some directions, so the worse ones count.
    blur = np.percentile(rise / (steepest + 1e-6), 70) / math.sqrt(2 * math.pi)
    return math.exp(-2 * (math.pi * blur * IRIS_MM / iris.diameter) ** 2)
