"""How fit an iris is for matching, after the metrics of ISO/IEC 29794-6."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cv2
import numpy as np

from meleye.core.measurements import IRIS_MM, Ellipse
from meleye.core.results import Eye
from meleye.geometry.ellipses import Ring
from meleye.iris.mask import BARE, BURNT, LID, Segmentation
from meleye.iris.settings import IrisSettings

SIDE_MARGIN, TOP_MARGIN = 0.6, 0.2  # the iris radii of picture that ISO/IEC 19794-6 wants beside and above an iris
# For the overall figure: where each figure has halved it, and how abruptly. A negative power is for those best low.
_HALVING = {
    "iris_diameter": (55, 4),
    "usable_share": (0.38, 4),
    "sharpness": (0.24, 2.5),
    "dilation": (0.72, -10),
    "off_axis": (42, -4),
    "burnt_share": (0.25, -2),
    "noise": (0.15, -2),
    "iris_grey_levels": (3.8, 10),
    "blockiness": (3.3, -5),
    "iris_sclera_contrast": (4, 3),
    "concentricity": (78, 25),
}
_NOISE_FILTER = np.outer([1, -2, 1], [1, -2, 1]) / 6  # Immerkær's: it keeps white noise, and little of any texture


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
    off_axis: float | None = None  # degrees between the gaze and the camera's axis
    margins: Margins | None = None
    grey_levels: float | None = None  # the entropy of the picture, in bits
    iris_grey_levels: float | None = None  # and of the bare iris
    iris_sclera_contrast: float | None = None  # 0 to 100, as are the next three
    iris_pupil_contrast: float | None = None
    concentricity: float | None = None
    circularity: float | None = None  # of the pupil's edge
    burnt_share: float | None = None  # of the iris between the lids: clipped to white
    noise: float | None = None  # its deviation over the iris's grey level, as if the iris were 100 px across
    blockiness: float | None = None  # steps between JPEG's blocks over steps within them; about 1 without any

    @property
    def overall(self) -> float:
        """0 to 100, to pick the best of several pictures. 0 without a strip."""
        if self.usable_share is None:
            return 0.0
        known = [(getattr(self, name), *halving) for name, halving in _HALVING.items()]
        odds = [(half / max(value, 1e-3)) ** power for value, half, power in known if value is not None]
        return 100 / math.prod(1 + against for against in odds)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as they stand in JSON."""
        figures = {name: value and round(value, 3) for name, value in vars(self).items() if name != "margins"}
        margins = self.margins and {edge: round(width, 2) for edge, width in self.margins._asdict().items()}
        return {"quality": round(self.overall, 1), **figures, "margins": margins}


def assess_iris(grey: np.ndarray, iris: Ellipse | None) -> IrisQuality:
    """The figures that need no pupil, in (height, width) uint8 `grey`."""
    if iris is None:
        return IrisQuality(grey_levels=_entropy(grey))
    (x, y), radius = iris.centre, iris.diameter / 2
    margins = Margins(*(gap / radius - 1 for gap in (x, y, grey.shape[1] - x, grey.shape[0] - y)))
    return IrisQuality(iris.diameter, margins=margins, grey_levels=_entropy(grey))


def assess(
    grey: np.ndarray, eye: Eye, pupil: Ellipse, segmentation: Segmentation, settings: IrisSettings
) -> IrisQuality:
    """Every figure. `pupil` is the eye's own or, if it has none, the one through its landmarks."""
    assert eye.iris
    iris, labels, roll = eye.iris, segmentation.labels, math.radians(eye.roll or 0)
    bare, exposed = labels == BARE, segmentation.grey[labels > LID]
    area = math.pi / 4 * (iris.diameter * iris.minor_diameter - pupil.diameter * pupil.minor_diameter)
    edge, offset = _pupil_edge(grey, iris, pupil), math.dist(iris.centre, pupil.centre) / iris.diameter
    quality = replace(
        assess_iris(grey, iris),
        usable_share=min(1.0, int(bare.sum()) / area),
        sharpness=edge.sharpness,
        dilation=eye.pupil_ratio,
        off_axis=_off_axis(eye, settings),
        concentricity=max(0.0, 100 - 200 * offset) if eye.pupil else None,
        circularity=edge.circularity if eye.pupil else None,
        burnt_share=float(np.mean(exposed >= BURNT)) if exposed.size else None,
    )
    if not bare.any():
        return quality
    level = float(np.median(segmentation.grey[bare]))
    core = float(np.median(_along(grey, Ring.of(pupil), roll + np.linspace(0, np.pi, 16), np.linspace(0.3, 0.8, 6))))
    weber = abs(level - core) / (20 + min(level, core))
    return replace(
        quality,
        iris_grey_levels=_entropy(segmentation.grey[bare]),
        iris_sclera_contrast=_limbus_contrast(grey, iris, roll, min(level, core)),
        iris_pupil_contrast=100 * weber / (1 + weber),
        noise=_noise(segmentation.grey, bare) / max(level, 1) * 100 / iris.diameter,
        blockiness=_blockiness(segmentation.grey, bare),
    )


class _PupilEdge(NamedTuple):
    sharpness: float
    circularity: float


def _pupil_edge(grey: np.ndarray, iris: Ellipse, pupil: Ellipse) -> _PupilEdge:
    """The pupil's rim is a sharp edge in life, so its blur is the picture's, whatever the light and the texture."""
    ring, reach = Ring.of(pupil), 0.07 * iris.diameter
    spokes = ring.spokes(np.exp(2j * np.pi * np.arange(256) / 256))[:, None]
    across, step = np.linspace(-reach, reach, 41, retstep=True)
    profiles = _read(grey, ring.centre + spokes + spokes / np.abs(spokes) * across).reshape(32, 8, -1).mean(1)
    rise = profiles[:, -4:].mean(1) - profiles[:, :4].mean(1)
    polarity = 1 if np.median(rise) >= 0 else -1
    slopes = polarity * (profiles[:, 2:] - profiles[:, :-2]) / (2 * step)
    # A Gaussian's deviation, had one blurred the edge. Shaking blurs only some directions, so the worse ones count.
    blur = np.percentile(np.abs(rise) / np.maximum(slopes.max(1), 1e-6), 70) / math.sqrt(2 * math.pi)
    peaks = np.maximum(slopes, 1e-6) ** 4
    radii = np.abs(spokes).reshape(32, 8).mean(1) + peaks @ across[1:-1] / peaks.sum(1)
    harmonics = np.abs(np.fft.rfft(radii)[2:]) / 16  # the first only moves a circle
    roundness = 1 - 2 * math.hypot(*harmonics) / ring.radius
    return _PupilEdge(math.exp(-2 * (math.pi * blur * IRIS_MM / iris.diameter) ** 2), max(0.0, 100 * roundness))


def _off_axis(eye: Eye, settings: IrisSettings) -> float | None:
    """By the pupil's foreshortening. A lid flattens a pupil too, so for one with a gap the gaze must agree."""
    gaze = math.degrees(math.acos(np.cos(np.radians([eye.gaze.yaw, eye.gaze.pitch])).prod())) if eye.gaze else None
    if eye.pupil is None:
        return gaze
    tilt = math.degrees(math.acos(eye.pupil.minor_diameter / eye.pupil.diameter))
    return tilt if gaze is None or eye.pupil_confidence >= settings.min_round_pupil_confidence else min(tilt, gaze)


def _limbus_contrast(grey: np.ndarray, iris: Ellipse, roll: float, black: float) -> float:
    """On the clearer flank, since the other may be in shadow or behind a corner."""
    contrasts = []
    for flank in (np.linspace(-10, 30, 12), np.linspace(150, 190, 12)):
        inside, outside = (
            float(np.median(_along(grey, Ring.of(iris), roll + np.radians(flank), np.linspace(*span, 6))))
            for span in ((0.8, 0.93), (1.07, 1.2))
        )
        contrasts.append(100 * (outside - inside) / max(outside + inside - 2 * black, 1))
    return min(100.0, max(0.0, *contrasts))


def _noise(grey: np.ndarray, bare: np.ndarray) -> float:
    """Its deviation in grey levels."""
    return 1.25 * float(np.abs(cv2.filter2D(grey, cv2.CV_32F, _NOISE_FILTER)[bare]).mean())


def _blockiness(grey: np.ndarray, bare: np.ndarray) -> float:
    """The blocks may start at any of eight columns and rows, as the picture may have been cut since."""
    ratios = []
    for pixels, mask in ((grey, bare), (grey.T, bare.T)):
        both = mask[1:] & mask[:-1]
        steps = np.abs(np.diff(pixels.astype(np.int16), axis=0)) * both
        phase = np.arange(len(steps)) % 8
        means = np.bincount(phase, steps.sum(1), 8) / np.maximum(np.bincount(phase, both.sum(1), 8), 1)
        ratios.append((means.max() + 0.5) / (np.median(means) + 0.5))  # half a grey level is only rounding
    return float(np.mean(ratios))


def _entropy(grey: np.ndarray) -> float:
    counts = np.bincount(grey.ravel())
    shares = counts[counts > 0] / grey.size
    return float(shares @ np.log2(1 / shares))


def _along(grey: np.ndarray, ring: Ring, angles: np.ndarray, reaches: np.ndarray) -> np.ndarray:
    """(angles, reaches) intensities, at those shares of the way from `ring`'s centre to its rim."""
    return _read(grey, ring.centre + np.outer(ring.spokes(np.exp(1j * angles)), reaches))


def _read(grey: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The intensities at (m, n) complex places, between pixels too."""
    places, (height, width) = places - (0.5 + 0.5j), grey.shape
    x, y = places.real.clip(0, width - 1), places.imag.clip(0, height - 1)
    left, top = max(0, int(x.min()) - 2), max(0, int(y.min()) - 2)
    part = grey[top : int(y.max()) + 3, left : int(x.max()) + 3].astype(np.float32)
    maps = (x - left).astype(np.float32), (y - top).astype(np.float32)
    return cv2.remap(part, *maps, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
