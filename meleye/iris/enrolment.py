"""Iris enrolment: a verdict on each eye, and the pictures that a matcher needs."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from meleye.core import landmarks
from meleye.core.ellipses import through_rim
from meleye.core.errors import InputError
from meleye.core.measurements import Ellipse
from meleye.core.results import Eye
from meleye.inference.eye_detector import EyeDetector
from meleye.io.images import Source, as_picture
from meleye.iris import known
from meleye.iris.mask import BURNT, segment
from meleye.iris.quality import SIDE_MARGIN, TOP_MARGIN, assess, assess_iris
from meleye.iris.sample import IrisSample
from meleye.iris.settings import IrisSettings, StripLayout
from meleye.iris.unwrap import unwrap_iris
from meleye.iris.verdict import Verdict, judge

_PERIOCULAR_REACH = (0.9, 0.75)  # eye widths each way from the box's middle: the brow, and the side of the nose
_LEAST_COLOUR = 0.08  # in visible light, skin's red leads its blue by more than this share


class IrisEnroller:
    """Finds each eye in a picture, judges its iris, and unwraps it. Threads may share one, and it pickles.

    Args:
        detector: the default `EyeDetector` unless given.
        min_diameter: the smallest iris to accept, in pixels, in place of the settings' own.
        settings: the limits, or the name of a preset: `"enrolment"` or `"verification"`.
        layout: the strip's size and direction.

    Examples:
        >>> enroller = meleye.IrisEnroller(settings="verification")
        >>> enroller.verdict(enroller(meleye.samples.PHOTOGRAPH)).codes
        ['too_small']
    """

    def __init__(
        self,
        detector: EyeDetector | None = None,
        min_diameter: float | None = None,
        settings: IrisSettings | str | None = None,
        layout: StripLayout | None = None,
    ) -> None:
        self.settings = IrisSettings.preset(settings) if isinstance(settings, str) else settings or IrisSettings()
        self.min_diameter = self.settings.min_diameter if min_diameter is None else min_diameter
        if not self.min_diameter >= 0:
            raise InputError(f"min_diameter is {self.min_diameter}. Give a number of pixels, such as 160.")
        self.detector = detector or EyeDetector()
        if not self.detector.network.description.has_landmarks:
            raise InputError(f"{self.detector.network.name} has no landmarks, so it finds no iris. Give a MEL-YOLO.")
        self.layout = layout or StripLayout()

    def __call__(
        self, image: Source, side: str | None = None, iris: Ellipse | None = None, pupil: Ellipse | None = None
    ) -> list[IrisSample]:
        """A sample for each eye in a path, an array or a PIL image, the best detection first.

        Args:
            side: the person's own. A lone eye is taken to be that one; of several, the other side's are left out.
            iris, pupil: known rims, in place of the fitted ones. Only the eye that they lie in is judged.
        """
        picture = as_picture(image, self.detector.channel_order)
        # The detector would swap an array's channels a second time.
        eyes = list(self.detector(picture[..., ::-1] if self.detector.channel_order == "bgr" else picture))
        if iris or pupil:
            eyes = known.with_rims(eyes, iris, pupil)
        if side is not None:
            eyes = known.with_side(eyes, side)
        return [self.sample(picture, eye) for eye in eyes]

    def sample(self, picture: np.ndarray, eye: Eye) -> IrisSample:
        """Judge an `eye` that was found, or tracked, in (height, width, 3) uint8 RGB `picture`."""
        red = picture[..., 0]  # nearest to infrared, so it shows most of a brown iris's texture
        points, limits = landmarks.renumber(eye.landmarks, eye.side), self.settings
        reach = landmarks.eye_width(points) * np.array(_PERIOCULAR_REACH)
        periocular = _crop(picture, (eye.box[:2] + eye.box[2:]) / 2, reach)
        is_infrared, pupil = _is_infrared(periocular), None
        iris_crop = unwrapped = mask = picture_mask = quality = None
        if eye.iris:
            reach = eye.iris.diameter / 2 * np.array([1 + SIDE_MARGIN, 1 + TOP_MARGIN])
            iris_crop = _crop(picture, np.array(eye.iris.centre), reach)
            pupil = eye.pupil or _landmarks_pupil(eye, points, is_infrared)
        if eye.iris and pupil and pupil.diameter < eye.iris.minor_diameter:
            segmentation = segment(red, eye.iris, pupil, points)
            quality = segmentation and assess(red, eye, pupil, segmentation, limits)
            # The landmarks' pupil serves only if the picture has a pupil's shade there.
            if quality and not eye.pupil and (quality.iris_pupil_contrast or 0) < limits.min_iris_pupil_contrast:
                quality = None
            if segmentation and quality:
                unwrapped, mask = unwrap_iris(segmentation, eye.iris, pupil, landmarks.eye_roll(points), self.layout)
                picture_mask = segmentation.in_picture(red.shape)
        if quality is None:
            quality, pupil = assess_iris(red, eye.iris), None
        limits = replace(limits, min_diameter=self.min_diameter)
        verdict = judge(eye, quality, limits, is_infrared, is_burnt=_is_burnt(red, points))
        doubtful = eye.side_probability < limits.min_side_probability
        return IrisSample(eye, quality, verdict, doubtful, pupil, periocular, iris_crop, unwrapped, mask, picture_mask)

    @staticmethod
    def verdict(samples: Sequence[IrisSample]) -> Verdict:
        """On the picture that `samples` are from: that of its best eye, or a rejection with the code `no_eye`."""
        return max(samples, key=lambda sample: sample.rank).verdict if samples else Verdict(["no_eye"])


def _landmarks_pupil(eye: Eye, points: np.ndarray, is_infrared: bool) -> Ellipse | None:
    """Too rough for a measurement, but near enough for a matcher. A dark iris in visible light gives it no lead."""
    if eye.pupil_missing == "too_small" or (eye.pupil_missing == "low_contrast" and not is_infrared):
        return None
    pupil = through_rim(points[landmarks.PUPIL_RIM].tolist())
    return pupil if pupil.minor_diameter >= 1 else None


def _is_infrared(periocular: np.ndarray) -> bool:
    """Or at least without colour. Some infrared cameras leave a slight tint."""
    red, _, blue = periocular[::4, ::4].mean((0, 1))
    return bool(abs(red - blue) <= _LEAST_COLOUR * red)


def _is_burnt(grey: np.ndarray, points: np.ndarray) -> bool:
    """Whether most of the iris is clipped to white, midway between the rims of (29, 2) `points`."""
    x, y = ((points[landmarks.IRIS_RIM] + points[landmarks.PUPIL_RIM]) / 2).astype(int).T
    return bool(np.median(grey[y.clip(0, grey.shape[0] - 1), x.clip(0, grey.shape[1] - 1)]) >= BURNT)


def _crop(picture: np.ndarray, centre: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """The picture's own pixels within (2,) `reach` of `centre`, and black where it ends."""
    left, top = np.rint(centre - reach).astype(int)
    width, height = np.maximum(np.rint(2 * reach), 1).astype(int).tolist()
    crop = np.zeros((height, width, 3), np.uint8)
    part = picture[max(top, 0) : max(top + height, 0), max(left, 0) : max(left + width, 0)]
    crop[max(-top, 0) :, max(-left, 0) :][: part.shape[0], : part.shape[1]] = part
    return crop
