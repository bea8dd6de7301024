"""What is measured on an eye. Whatever the picture cannot show is `None`."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

IRIS_MM = 11.7  # the mean width of an adult's iris

Point = tuple[float, float]
# Why an eye has no pupil. The codes are stable, and docs/measurements.md explains each.
PupilMissing = Literal["shut", "covered", "too_small", "occluded", "low_contrast", "blurred", "not_measured"]


@dataclass(frozen=True)
class Ellipse:
    """A rim, in the picture's pixels."""

    centre: Point
    diameter: float  # the major axis, which foreshortening leaves alone
    minor_diameter: float
    angle: float  # of the major axis, in degrees from +x with y down


@dataclass(frozen=True)
class Lid:
    """A lid's edge as a cubic Bézier curve from the inner corner to the outer, in the picture's pixels."""

    inner: Point
    inner_handle: Point
    outer_handle: Point
    outer: Point

    def points(self, count: int = 33) -> np.ndarray:
        """(count, 2) points along the curve, from inner to outer."""
        return bezier_weights(np.linspace(0, 1, count)) @ [self.inner, self.inner_handle, self.outer_handle, self.outer]


@dataclass(frozen=True)
class Gaze:
    """Where the eye points, in degrees from the head's straight ahead."""

    yaw: float  # positive toward the person's left, which is the right of an upright, unmirrored picture
    pitch: float  # positive upward


@dataclass(frozen=True, eq=False, kw_only=True)
class Measurements:
    iris: Ellipse | None = None
    pupil: Ellipse | None = None
    pupil_confidence: float = 0.0  # 0 to 1: how well the picture bears the pupil out; 0 without one
    pupil_missing: PupilMissing | None = "not_measured"  # `None` where there is a pupil
    openness: float | None = None  # the gap between the lids over the eye's width
    roll: float | None = None  # of the line through the corners, in degrees, clockwise in the picture
    gaze: Gaze | None = None
    upper_lid: Lid | None = None
    lower_lid: Lid | None = None

    @property
    def pupil_ratio(self) -> float | None:
        """The pupil's diameter over the iris's."""
        return self.pupil.diameter / self.iris.diameter if self.pupil and self.iris else None

    @property
    def pupil_mm(self) -> float | None:
        """The pupil's diameter if the iris is 11.7 mm wide. Irises differ by up to 7%, so this does too."""
        ratio = self.pupil_ratio
        return None if ratio is None else ratio * IRIS_MM

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as they stand in JSON."""
        return {name: _plain(getattr(self, name), digits) for name, digits in _DIGITS.items()}


def bezier_weights(places: np.ndarray) -> np.ndarray:
    """(n, 4) weights of a cubic curve's control points at (n,) places from 0 to 1."""
    t = places[:, None]
    return [1, 3, 3, 1] * t ** np.arange(4) * (1 - t) ** np.arange(3, -1, -1)


def _plain(value: Any, digits: int) -> Any:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, Ellipse | Lid | Gaze):
        return {name: _plain(part, digits) for name, part in vars(value).items()}
    return [round(float(part), digits) for part in value] if isinstance(value, tuple) else round(float(value), digits)


_DIGITS = {"iris": 2, "pupil": 2, "pupil_ratio": 4, "pupil_mm": 2, "openness": 4, "roll": 2, "gaze": 2}
_DIGITS |= {"upper_lid": 2, "lower_lid": 2, "pupil_confidence": 3, "pupil_missing": 0}

_RIM_COLUMNS = ("centre_x", "centre_y", "diameter", "minor_diameter", "angle")
_LID_COLUMNS = [f"{point}_{axis}" for point in ("inner", "inner_handle", "outer_handle", "outer") for axis in "xy"]
# The CSV columns of a fully measured eye.
COLUMNS = [
    *(f"{rim}_{column}" for rim in ("iris", "pupil") for column in _RIM_COLUMNS),
    *("pupil_ratio", "pupil_mm", "openness", "roll", "gaze_yaw", "gaze_pitch"),
    *(f"{lid}_{column}" for lid in ("upper_lid", "lower_lid") for column in _LID_COLUMNS),
    *("pupil_confidence", "pupil_missing"),
]
