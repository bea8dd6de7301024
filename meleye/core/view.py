"""What the eye network sees of a picture. Training and detection share this, so they cannot drift apart."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

# Linear sampling starts to alias below this scale, so the picture is averaged down first.
_SMALLEST_LINEAR_SCALE = 0.6
# In grey levels. Keeps a blank picture finite, and is small so that a dark exposure still reaches full contrast.
_DEVIATION_FLOOR = 0.5


@dataclass(frozen=True, eq=False)
class View:
    """A window of `size` (width, height) on a picture: view = linear @ picture + offset."""

    linear: np.ndarray  # (2, 2)
    offset: np.ndarray  # (2,)
    size: tuple[int, int]

    @classmethod
    def centred(cls, centre: np.ndarray, scale: float, size: tuple[int, int], roll: float = 0.0) -> "View":
        """The view with the picture's point `centre` in its middle, in which a line at `roll` radians lies level."""
        cos, sin = scale * math.cos(roll), scale * math.sin(roll)
        linear = np.array([[cos, sin], [-sin, cos]])
        return cls(linear, np.divide(size, 2) - linear @ centre, size)

    @property
    def scale(self) -> float:
        """View pixels per picture pixel."""
        (a, b), (c, d) = self.linear.tolist()
        return math.sqrt(abs(a * d - b * c))

    def from_picture(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) picture coordinates in the view."""
        return points @ self.linear.T + self.offset

    def to_picture(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) view coordinates in the picture."""
        (a, b), (c, d) = self.linear.tolist()
        return (points - self.offset) @ (np.array([[d, -c], [-b, a]]) / (a * d - b * c))

    def mirrored(self) -> "View":
        """The same window, turned left to right."""
        return View(self.linear * [[-1], [1]], np.array([self.size[0] - self.offset[0], self.offset[1]]), self.size)

    def standardised(self, picture: np.ndarray) -> np.ndarray:
        """The network's (height, width, 3) float32 input."""
        pixels, inside = self.cut(picture)
        return blank_outside(standardise(pixels, inside), inside)

    def cut(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The view's pixels, and a (height, width) uint8 mask that is 1 where they lie inside the picture."""
        source, origin, step = self._source(picture)
        linear = self.linear * step
        # OpenCV puts pixel centres on whole numbers; meleye puts them on halves.
        shift = self.from_picture(origin + step / 2) - 0.5
        matrix = np.column_stack([linear, shift])
        pixels = cv2.warpAffine(source, matrix, self.size, borderMode=cv2.BORDER_REPLICATE)
        inside = cv2.warpAffine(np.ones(source.shape[:2], np.uint8), matrix, self.size, flags=cv2.INTER_NEAREST)
        return pixels, inside

    def _source(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray, int]:
        """The part of the picture under the view, where it starts, and how many times it was shrunk."""
        width, height = self.size
        corners = self.to_picture(np.array([[0, 0], [width, 0], [0, height], [width, height]]))
        limit = np.array(picture.shape[1::-1])
        low = np.clip(corners.min(0) - 2, 0, limit - 1).astype(int)
        high = np.clip(corners.max(0) + 3, low + 1, limit).astype(int)
        step = max(1, min(math.ceil(_SMALLEST_LINEAR_SCALE / self.scale - 1e-6), int((high - low).min())))
        count = (high - low) // step
        low += (high - low - count * step) // 2
        high = low + count * step
        part = picture[low[1] : high[1], low[0] : high[0]]
        if step > 1:
            part = cv2.resize(part, count.tolist(), interpolation=cv2.INTER_AREA)
        return part, low, step


def standardise(pixels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """`pixels` from 0 to 255 as float32 with mean 0 and deviation 1 over the part inside the picture."""
    means, deviations = cv2.meanStdDev(pixels, mask=None if inside.all() else inside)
    result = pixels.astype(np.float32)
    result -= float(means.mean())
    result *= 1 / (float(deviations.mean()) + _DEVIATION_FLOOR)
    return result


def blank_outside(pixels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Standardised `pixels` with 0 wherever the picture does not reach."""
    if inside.all():
        return pixels
    return pixels * (inside if pixels.ndim == 2 else cv2.cvtColor(inside, cv2.COLOR_GRAY2RGB))
