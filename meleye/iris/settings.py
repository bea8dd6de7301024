"""The limits that decide a verdict, and the layout of the strip."""

from dataclasses import dataclass, replace
from typing import Any

from meleye.core.errors import InputError


@dataclass(frozen=True, kw_only=True)
class IrisSettings:
    """The limits of `IrisEnroller(settings=...)` on the figures of `IrisQuality`. Loosen them to accept more.

    The defaults are for enrolment, where a poor picture spoils every later match.

    Examples:
        `IrisSettings.preset("verification", min_sharpness=0.3)`
    """

    min_diameter: float = 80.0  # pixels
    min_usable_share: float = 0.38
    min_sharpness: float = 0.25
    min_dilation: float = 0.18
    max_dilation: float = 0.7
    max_off_axis: float = 35.0  # degrees
    min_margin_adequacy: float = 0.25  # the narrowest margin, as a share of what ISO/IEC 19794-6 wants
    max_burnt_share: float = 0.2
    max_noise: float = 0.12
    min_iris_grey_levels: float = 4.0  # bits
    max_blockiness: float = 3.0
    min_iris_sclera_contrast: float = 4.0
    min_iris_pupil_contrast: float = 15.0
    min_concentricity: float = 78.0
    min_quality: float = 0.0  # of the overall figure. Raise it to keep only the best.
    max_glasses_probability: float = 0.75  # 1 admits glasses

    # These decide no verdict.
    min_side_probability: float = 0.9  # a less likely side is marked as doubtful
    min_round_pupil_confidence: float = 0.8  # a less complete pupil is not trusted alone for `off_axis`

    @classmethod
    def preset(cls, name: str, **changes: Any) -> "IrisSettings":
        """`"enrolment"`, or the looser `"verification"`, where a poor picture costs only another try."""
        if name not in PRESETS:
            raise InputError(f"There is no preset {name!r}. Give {' or '.join(PRESETS)}.")
        return replace(PRESETS[name], **changes)


PRESETS = {
    "enrolment": IrisSettings(),
    "verification": IrisSettings(
        min_diameter=60.0,
        min_usable_share=0.28,
        min_sharpness=0.18,
        min_dilation=0.12,
        max_dilation=0.78,
        max_off_axis=45.0,
        min_margin_adequacy=0.0,
        max_burnt_share=0.35,
        max_noise=0.18,
        min_iris_grey_levels=3.8,
        max_blockiness=3.6,
        max_glasses_probability=1.0,
    ),
}


@dataclass(frozen=True, kw_only=True)
class StripLayout:
    """The size and direction of the unwrapped iris and its mask. OSIRIS's is `StripLayout(clockwise=False)`."""

    size: tuple[int, int] = (512, 64)  # columns around the iris, and rows from the pupil's rim to the limbus
    clockwise: bool = True  # as the picture shows it

    def __post_init__(self) -> None:
        if not (len(self.size) == 2 and all(isinstance(side, int) and 0 < side <= 8192 for side in self.size)):
            raise InputError(f"The strip's size is {self.size}. Give columns and rows up to 8192, such as 512 and 64.")
