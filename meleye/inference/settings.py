"""The numbers that steer the detectors, and checks of the options that both take."""

from dataclasses import dataclass

from meleye.core.errors import InputError
from meleye.geometry.settings import DEFAULT_SETTINGS, RimSettings


@dataclass(frozen=True, kw_only=True)
class DetectorSettings:
    """Give one to `EyeDetector(settings=...)`, such as `DetectorSettings(finest_scale=1)` for faces of 20 pixels."""

    # The finder looks at a pyramid of copies of the picture. It sees faces from about 15 of their pixels across.
    finder_pixels: int = 320 * 240  # a picture is shrunk to this many pixels,
    finest_scale: float = 0.34  # but to no less than this. Higher finds smaller faces, in time as its square.
    largest_side: int = 2560  # pixels; bounds that time for very large pictures
    # Where the scores of turned proposals add up to more, the finest level is searched again, turned upright.
    turned_evidence: float = 1.0

    proposal_threshold: float = 0.45  # the finder's confidence that earns a crop. Lower finds more, more slowly.
    few_cells_weight: float = 0.5  # log odds that a lone eye gains for each factor of e fewer cells in its level
    finder_weight: float = 2.0  # of its log odds in a score, beside 1 for MEL-YOLO's
    neutral_proposal: float = 2.1  # the finder's log odds that neither add to a score nor take from it
    most_prior: float = 2.5  # that they may add, so that a sure face does not get eyes that are hidden
    smallest_eye: float = 6.0  # pixels across; a smaller one is a dot

    attempts: int = 3  # crops of one proposal at most. A crop is cut again when its eye turns out to be:
    most_shift: float = 0.13  # off centre by this share of its width,
    most_growth: float = 1.22  # or larger or smaller by this factor,
    most_turn: float = 0.25  # or rolled by this many radians.
    wide_crop: float = 1.3  # how much more a crop takes in around a weak proposal, or to tell a side
    retry_crop: float = 2.1  # and around a proposal whose first crop held no eye
    widest_small_crop: float = 46  # pixels across an eye that gets a 96×64 crop, at half the cost of 128×96
    # A mirrored crop is averaged in for an eye
    mirror_below: float = 30  # that is narrower than this, whose points are noisy, and which gets the larger crop too,
    mirror_above: float = 0.3  # or wider than this share of the picture, which has no partner to tell its side.
    sure_of_roll: float = 0.98  # a close-up whose roll has a lower cosine is tried the other way up too
    sure_of_side: float = 0.95  # a close-up whose side is less likely gets two wider crops as well

    shut_bias: float = 0.8  # log odds toward shut: under glare or blur, the network takes a shut eye for open
    # Between these widths in pixels, an eye goes from showing nothing of its lids to showing them plainly.
    readable_widths: tuple[float, float] = (12.0, 26.0)
    lower_shut_pupil: bool = True  # to the lid's edge, where labels put the points of a pupil that can't be seen

    side_evidence: float = 4.0  # log odds that an eye's place in a pair adds for its side
    share_glasses: bool = True  # a pair's eyes are both behind glasses, or neither is
    rims: RimSettings = DEFAULT_SETTINGS


def check_threshold(threshold: float) -> None:
    if not 0 <= threshold <= 1:
        raise InputError(f"threshold is {threshold}. Give a score from 0 to 1.")


def check_channel_order(channel_order: str) -> None:
    if channel_order not in ("rgb", "bgr"):
        raise InputError(f"channel_order is {channel_order!r}. Give 'rgb', or 'bgr' for OpenCV's arrays.")
