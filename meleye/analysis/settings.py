"""The numbers that steer the analysis of a recording."""

from dataclasses import dataclass

from meleye.inference.blinks import LONGEST_BLINK, LONGEST_STEP


@dataclass(frozen=True, kw_only=True)
class AnalysisSettings:
    """Give one to `analyse(settings=...)`. Times are seconds, and angles degrees."""

    min_confidence: float = 0.6  # pupils below it stay in the table, and out of every fit and event
    min_still_share: float = 0.95  # of an eye's open frames, for the camera to count as fixed to the head
    iris_window: float = 1.0  # for another camera, the scale is the median iris of this long
    # A camera within this of upright, sideways or upside down is taken to be so: the corners are seldom level.
    square_roll: float = 10.0

    longest_blink: float = LONGEST_BLINK  # these two are as for `BlinkCounter`
    longest_step: float = LONGEST_STEP
    perclos_closure: float = 0.8  # the share of an eye's usual opening that the lids must cover
    perclos_window: float = 60.0

    # A saccade is faster than this a second, and than this many times the median speed, which is noise.
    saccade_speed: float = 30.0
    saccade_noise: float = 5.0
    min_saccade: float = 1.0  # degrees; a smaller move does not end a fixation
    min_fixation: float = 0.1
    movement_gap: float = 0.08  # a step without gaze that ends neither, as a saccade blurs the pupil

    target_settling: float = 0.4  # the share of a target's time that is left for the eye to get there

    reflex_baseline: float = 0.5  # before the light
    reflex_constriction: float = 3.0  # after the light, in which the pupil is smallest
    reflex_length: float = 10.0  # in which it may recover, unless the next light comes first
    reflex_smoothing: float = 0.15  # the window of a Savitzky-Golay filter. Longer lowers noise and peak speed.
    reflex_gap: float = 0.25  # a longer loss of the pupil is not bridged
    reflex_recovery: float = 0.75  # the share of the amplitude
