"""The numbers that steer the tracker."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class TrackerSettings:
    """Give one to `EyeTracker(settings=...)`. Times are seconds, and lengths are eye widths.

    Examples:
        >>> tracker = meleye.EyeTracker(settings=meleye.TrackerSettings(lost_time=30))
    """

    # Between searches of the whole frame. Higher is quicker, and notices an eye later.
    search_interval: float = 0.45  # for newcomers
    lost_search_interval: float = 0.2  # for an eye that was lost, while others are in view
    empty_search_interval: float = 0.09  # with nobody about

    # An eye that has only shifted keeps its points. 0 for either runs the network in every frame.
    crop_interval: float = 0.12  # the longest time without the network
    most_change: float = 0.05  # of the eye's pixels, beside their contrast. A glance of about 2° changes them so much.

    # Keeping an eye takes less than finding one. Lower shares keep more hard eyes, and more hidden ones.
    holding_share: float = 0.3  # of the detector's threshold,
    holding_time: float = 2.0  # for this long
    lost_time: float = 3.0  # an eye that comes back within it gets its old id and person
    narrowest_partner: float = 0.55  # an eye narrower than this beside its partner is behind the nose, and not listed

    # Lids. Raise the first two for fewer false blinks and more missed ones.
    lid_travel: float = 0.06  # how far the lid must be seen to move for an eye to shut or to open
    lid_travel_share: float = 0.3  # and to shut, this share of the eye's usual gap
    most_likeness: float = 0.97  # a picture that correlates more than this with the earlier one shows no such move
    least_sharpness: float = 0.75  # an eye that seems to shut while the skin keeps less of its detail is only blurred
    pupil_memory: float = 0.3  # of its place, which says when the lid has passed it

    # What does not change in an eye is the median of this long. Higher withstands longer faults, and recovers later.
    memory: float = 30.0
    # Gaze needs corners that stay put more than it needs exact ones. In a close-up they are settled after this long,
    settling_time: float = 2.0
    corner_tolerance: float = 0.2  # and after that only turn, until their median is this far from them
    glasses_memory: float = 3.0
    iris_tolerance: float = 0.12  # an iris that is further than this share from its remembered size gets that size
    smallest_iris: float = 0.33  # a smaller one is the pupil, fitted again
    # An eye wider than this share of the frame's longer side keeps its corners until the skin around it moves.
    close_up_share: float = 0.25

    iris_interval: float = 0.5  # between fits of an eye that shows no pupil; 0 fits every frame
    pupil_patience: float = 5.0  # for which a pupil that was seen is looked for in every frame
