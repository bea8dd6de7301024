"""What is measured on an eye. Whatever the picture cannot show is `None`."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Ellipse:
    """A rim, in the picture's pixels."""

    centre: tuple[float, float]
    diameter: float  # the major axis, which foreshortening leaves alone
    minor_diameter: float
    angle: float  # of the major axis, in degrees from +x with y down


@dataclass(frozen=True, eq=False, kw_only=True)
class Measurements:
    iris: Ellipse | None = None
    pupil: Ellipse | None = None

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as they stand in JSON."""
        return {"iris": self.iris and vars(self.iris), "pupil": self.pupil and vars(self.pupil)}
