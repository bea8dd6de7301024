"""The thresholds that decide how an eye's rims are fitted, and which are reported."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class RimSettings:
    """Thresholds of `measure`. Intensities are those of the red channel, and a ratio is a pupil's size over its iris's.

    Examples:
        `measure(picture, points, "left", True, RimSettings(min_ellipse_diameter=40))`
    """

    # Whether there is an iris at all. Both are shares of the skin's intensity; raise them to refuse more.
    min_sclera_intensity: float = 0.3  # a darker white lies behind dark glasses
    min_iris_contrast: float = 0.05  # the white's lead over the iris, unless a pupil shows

    # Which method an iris gets, by its diameter in pixels. Lower them for more exact rims in more time.
    min_circle_diameter: float = 22  # a smaller iris keeps the network's points
    min_ellipse_diameter: float = 80
    # A camera this near is often off the eye's axis, and has only one eye to spend time on. It gets ellipses sooner.
    close_up_share: float = 0.1  # the iris's diameter over the picture's shorter side
    min_close_up_diameter: float = 56
    min_grey_close_up_diameter: float = 30
    # In a grey picture, a pupil that is darker than its iris by this share of the white is taken for infrared.
    # It gets ellipses from `min_circle_diameter` on.
    min_infrared_contrast: float = 0.2

    # Circles. Steps in intensity are shares of the white; raise them to refuse fainter rims.
    min_iris_step: float = 0.1
    min_pupil_step: float = 0.125
    min_dark_iris_step: float = 0.32  # or this share of the iris's own intensity, down to two thirds of the above
    max_circle_residual: float = 0.06  # of any edge point, in iris radii

    # Ellipses. Support is the share of a boundary that lies between the lids and on an edge.
    min_iris_support: float = 0.12
    min_iris_gain: float = 1.04  # the intensity outside an iris over that inside
    max_iris_residual: float = 0.046  # the median distance of its edge points from the ellipse, in its radii
    min_iris_width: float = 0.22  # from the pupil's rim, in iris radii. A nearer edge is the pupil's blur.
    min_pupil_agreement: float = 0.65  # support as a share of the part between the lids
    min_pupil_contrast: float = 0.08  # as a share of the white or the skin, whichever is brighter
    clear_pupil_agreement: float = 0.85  # above this, half that contrast is enough
    # A pupil is fitted again without its top when that has less support, or differs in shade by more of the contrast.
    min_top_support: float = 0.8
    max_top_shading: float = 0.3
    max_refit_residual: float = 0.7  # that second fit is taken if its residual is under this share of the first's

    # A pupil's confidence is its support, lowered where its edge is ragged or soft. These two are in pupil radii.
    ragged_pupil_residual: float = 0.06  # the distance of edge points from the ellipse that would halve it
    soft_pupil_width: float = 2.5  # an edge half this wide, or wider, takes a fifth off
    flat_misfit_weight: float = 8.0  # raise it to trust less a flat pupil whose edge leaves its ellipse
    min_pupil_confidence: float = 0.42  # raise it for fewer pupils, and fewer wrong ones

    # Blur. An eye gets no pupil if both its detail and the pupil's own edge are wider than this, in iris radii.
    max_blur: float = 0.34
    max_pupil_edge_width: float = 0.25
    sharp_limbus_step: float = 0.75  # for circles, in place of the pupil's edge: a share of the limbus's contrast
    usual_blur: float = 5.5  # in pixels. Sharp pictures reach this, so it is allowed at any size.

    # Ratios.
    min_dark_pupil_ratio: float = 0.14
    min_bright_pupil_ratio: float = 0.24  # a smaller bright disc is a glint
    usual_pupil_ratio: float = 0.42
    large_pupil_ratio: float = 0.72  # a larger dark disc is the iris itself, unless a rim shows around it
    max_pupil_ratio: float = 0.85  # no pupil opens further, so the "iris" is then the pupil's own rim again

    # Corrections of the network's habits.
    # On an unfamiliar camera it may take the pupil for the iris, so a larger iris is sought around a large disc.
    seek_larger_iris: bool = True
    min_lone_pupil_support: float = 0.9  # in grey, a disc with more, and nothing inside it, is a pupil without an iris
    # In a dark iris it has little to go on, so the pupil's points move this share of the way to a usual pupil's.
    usual_pupil_weight: float = 0.5
    faintest_pupil: float = 0.05  # a pupil that is less dark than its iris, as a share of the white, does not show


DEFAULT_SETTINGS = RimSettings()
