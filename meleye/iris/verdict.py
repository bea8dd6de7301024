"""Why an iris is rejected, and what the person can do about it."""

from typing import Any, NamedTuple

from meleye.core.results import Eye
from meleye.iris.quality import IrisQuality
from meleye.iris.settings import IrisSettings

# The codes are stable. The words may be improved.
ADVICE = {
    "no_eye": "show one eye with both its corners, in focus",
    "glasses": "take off glasses",
    "shut": "open the eye",
    "no_iris": "uncover the eye, and light it evenly",
    "too_small": "move closer",
    "cut_off": "centre the eye in the picture, or move back",
    "overexposed": "lower the exposure, or dim the lamp",
    "noisy": "add light, or lower the gain",
    "coarse": "add light, and save the picture with less compression",
    "dark_iris": "use infrared or brighter light, and check the focus",
    "faint_pupil": "add light, and check the focus",
    "doubtful_rims": "show the whole iris, with white on both sides",
    "off_axis": "look at the camera",
    "occluded": "open wider",
    "blurred": "hold still, and check the focus",
    "dilated": "brighten the room, to narrow the pupil",
    "constricted": "dim the room, to widen the pupil",
    "low_quality": "try again",
}


class Verdict(NamedTuple):
    """On an eye or a picture. It is accepted when there is no reason to reject it."""

    codes: list[str]  # keys of `ADVICE`, most important first

    @property
    def accepted(self) -> bool:
        return not self.codes

    @property
    def reasons(self) -> list[str]:
        """What the person should change."""
        return [ADVICE[code] for code in self.codes]

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as they stand in JSON."""
        return {"verdict": "reject" if self.codes else "accept", "reasons": self.reasons, "reason_codes": self.codes}


def judge(eye: Eye, quality: IrisQuality, limits: IrisSettings, is_infrared: bool, is_burnt: bool) -> Verdict:
    """A reason that follows from another is left out.

    Args:
        is_burnt: whether the landmarks' iris is clipped to white, which explains why no limbus shows.
    """
    glasses = eye.glasses_probability if eye.glasses else 1 - eye.glasses_probability
    codes = ["glasses"] if glasses > limits.max_glasses_probability else []
    if not eye.open:
        return Verdict([*codes, "shut"])
    if quality.margins is None:
        return Verdict([*codes, "overexposed"] if is_burnt else codes or ["no_iris"])

    too_small = _under(quality.iris_diameter, limits.min_diameter)
    off_axis = _over(quality.off_axis, limits.max_off_axis)
    burnt = _over(quality.burnt_share, limits.max_burnt_share)
    noisy = _over(quality.noise, limits.max_noise) and not too_small
    coarse = _under(quality.iris_grey_levels, limits.min_iris_grey_levels)
    coarse |= _over(quality.blockiness, limits.max_blockiness)
    covered = _under(quality.usable_share, limits.min_usable_share)
    blurred = _under(quality.sharpness, limits.min_sharpness) or eye.pupil_missing == "blurred"
    faint = _under(quality.iris_pupil_contrast, limits.min_iris_pupil_contrast)
    if quality.usable_share is None:  # no strip
        covered = eye.pupil_missing == "occluded"
        faint = not (covered or blurred)
    astray = _under(quality.iris_sclera_contrast, limits.min_iris_sclera_contrast)
    astray |= _under(quality.concentricity, limits.min_concentricity)
    checks = {
        "too_small": too_small,
        "cut_off": quality.margins.adequacy < limits.min_margin_adequacy,
        "overexposed": burnt,
        "noisy": noisy,
        "coarse": coarse and not (burnt or noisy or too_small),
        "faint_pupil" if is_infrared else "dark_iris": faint and not (too_small or noisy or burnt),
        "doubtful_rims": astray and not (burnt or noisy or coarse),
        "off_axis": off_axis,
        "occluded": covered and not (off_axis or burnt),
        "blurred": blurred and not too_small,
        "dilated": _over(quality.dilation, limits.max_dilation),
        "constricted": _under(quality.dilation, limits.min_dilation),
    }
    codes += [code for code, applies in checks.items() if applies]
    return Verdict(codes or (["low_quality"] if quality.overall < limits.min_quality else []))


def _under(figure: float | None, limit: float) -> bool:
    return figure is not None and figure < limit


def _over(figure: float | None, limit: float) -> bool:
    return figure is not None and figure > limit
