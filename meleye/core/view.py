"""What the eye network sees of a picture. Training and detection share this, so they cannot drift apart."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

# Linear sampling starts to alias below this scale, so the picture is averaged down first.
_SMALLEST_LINEAR_SCALE = 0.6
_SMALLEST_FINDER_SCALE = 0.3  # the finder minds it less
# In grey levels. Keeps a blank picture finite, and is small so that a dark exposure still reaches full contrast.
DEVIATION_FLOOR = 0.5
_LARGEST_ENLARGEMENT = 2.5


@dataclass(frozen=True, eq=False)
class View:
    """A window of `size` (width, height) on a picture: view = linear @ picture + offset."""

    linear: np.ndarray  # (2, 2)
    offset: np.ndarray  # (2,)
    size: tuple[int, int]

    @classmethod
    def centred(cls, centre: Iterable[float], scale: float, size: tuple[int, int], roll: float = 0.0) -> "View":
        """The view with the picture's point `centre` in its middle, in which a line at `roll` radians lies level."""
        cos, sin = scale * math.cos(roll), scale * math.sin(roll)
        x, y = map(float, centre)
        offset = size[0] / 2 - cos * x - sin * y, size[1] / 2 + sin * x - cos * y
        return cls(np.array([[cos, sin], [-sin, cos]]), np.array(offset), size)

    @classmethod
    def whole(cls, picture: np.ndarray, size: tuple[int, int]) -> "View":
        """The view that all of `picture` just fits into."""
        extent = np.array(picture.shape[1::-1], float)
        return cls.centred(extent / 2, float((size / extent).min()), size)

    @property
    def scale(self) -> float:
        """View pixels per picture pixel."""
        (a, b), (c, d) = self.linear.tolist()
        return math.sqrt(abs(a * d - b * c))

    @property
    def mirrors(self) -> bool:
        (a, b), (c, d) = self.linear.tolist()
        return a * d < b * c

    def from_picture(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) picture coordinates in the view."""
        return points @ self.linear.T + self.offset

    def to_picture(self, points: np.ndarray) -> np.ndarray:
        """(..., 2) view coordinates in the picture."""
        (a, b), (c, d) = self.linear.tolist()
        area = a * d - b * c
        return np.dot(points - self.offset, np.array([[d / area, -c / area], [-b / area, a / area]]))

    def place(self, x: float, y: float) -> complex:
        """One point of the view in the picture, as x + iy."""
        (a, b), (c, d) = self.linear.tolist()
        dx, dy = self.offset.tolist()
        return complex(d * (x - dx) - b * (y - dy), a * (y - dy) - c * (x - dx)) / (a * d - b * c)

    def mirrored(self) -> "View":
        """The same window, turned left to right."""
        return View(self.linear * [[-1], [1]], np.array([self.size[0] - self.offset[0], self.offset[1]]), self.size)

    def standardised(self, picture: np.ndarray) -> np.ndarray:
        """The network's (height, width, 3) float32 input."""
        pixels, inside = self._warp(picture)
        return standardise(pixels) if inside is None else blank_outside(standardise(pixels, inside), inside)

    def cut(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The view's pixels, and a (height, width) uint8 mask that is 1 where they lie inside the picture."""
        pixels, inside = self._warp(picture)
        return pixels, np.ones(self.size[::-1], np.uint8) if inside is None else inside

    def _warp(self, picture: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """As `cut`, with no mask where all is inside. It runs for every eye, and plain floats are quicker here."""
        (a, b), (c, d) = self.linear.tolist()
        (width, height), determinant = self.size, a * d - b * c
        dx, dy = self.offset.tolist()
        x, y = width / 2 - dx, height / 2 - dy
        middle = (d * x - b * y) / determinant, (a * y - c * x) / determinant
        reach = abs(d) * width + abs(b) * height, abs(c) * width + abs(a) * height
        spans, all_inside = [], True
        for centre, extent, limit in zip(middle, reach, picture.shape[1::-1], strict=True):
            low, high = centre - extent / abs(2 * determinant), centre + extent / abs(2 * determinant)
            all_inside &= low >= 0 and high <= limit
            start = int(min(max(low - 2, 0), limit - 1))
            spans.append((start, int(min(max(high + 3, start + 1), limit))))
        (left, right), (top, bottom) = spans
        source, (x, y), step = _shrink(picture[top:bottom, left:right], self.scale)
        # OpenCV puts pixel centres on whole numbers; meleye puts them on halves.
        x, y = left + x + step / 2, top + y + step / 2
        matrix = np.array(
            [[a * step, b * step, a * x + b * y + dx - 0.5], [c * step, d * step, c * x + d * y + dy - 0.5]]
        )
        pixels = cv2.warpAffine(source, matrix, self.size, borderMode=cv2.BORDER_REPLICATE)
        if all_inside:
            return pixels, None
        return pixels, cv2.warpAffine(np.ones(source.shape[:2], np.uint8), matrix, self.size, flags=cv2.INTER_NEAREST)


def letterbox(picture: np.ndarray, budget: tuple[int, int]) -> tuple[np.ndarray, View]:
    """The network's input for a whole picture, and its view.

    The input takes the picture's shape, with sides that are multiples of 32 and about as many pixels as `budget`
    (width, height). A picture is enlarged 2.5 times at most.
    """
    height, width = picture.shape[:2]
    longer = max(width, height)
    scale = min(math.sqrt(budget[0] * budget[1] / (width * height)), 2 * budget[0] / longer, _LARGEST_ENLARGEMENT)
    scale = max(2, round(longer * scale / 32)) * 32 / longer
    source, (x, y), step = _shrink(picture, scale)
    rows, columns = (max(2, 2 * round(side * step * scale / 2)) for side in source.shape[:2])
    size = max(64, 32 * math.ceil(columns / 32)), max(64, 32 * math.ceil(rows / 32))
    left, top = (size[0] - columns) // 2, (size[1] - rows) // 2
    across, down = columns / (source.shape[1] * step), rows / (source.shape[0] * step)
    if (rows, columns) != source.shape[:2]:
        source = cv2.resize(source, (columns, rows))
    pixels = cv2.copyMakeBorder(standardise(source), top, top, left, left, cv2.BORDER_CONSTANT, value=(0, 0, 0))
    return pixels, View(np.array([[across, 0], [0, down]]), np.array([left - across * x, top - down * y]), size)


def scaled(picture: np.ndarray, scale: float) -> tuple[np.ndarray, complex, complex]:
    """The finder's input for a whole picture, with sides that are multiples of 16 and at least 64.

    Also gives the place of its corner in the picture, and the size of its pixels there, each as x + iy.
    """
    height, width = picture.shape[:2]
    columns, rows = max(1, round(width * scale)), max(1, round(height * scale))
    small = _reduce(picture, columns, rows) if scale < _SMALLEST_FINDER_SCALE else cv2.resize(picture, (columns, rows))
    pixels = np.zeros((*(max(64, 16 * math.ceil(side / 16)) for side in (rows, columns)), 3), np.float32)
    top, left = (pixels.shape[0] - rows) // 2, (pixels.shape[1] - columns) // 2
    standardise(small, out=pixels[top : top + rows, left : left + columns])
    step = complex(width / columns, height / rows)
    return pixels, -complex(left * step.real, top * step.imag), step


def standardise(pixels: np.ndarray, inside: np.ndarray | None = None, out: np.ndarray | None = None) -> np.ndarray:
    """`pixels` from 0 to 255 as float32 with mean 0 and deviation 1 over the part inside the picture."""
    means, deviations = (row.ravel().tolist() for row in cv2.meanStdDev(pixels, mask=inside))
    gain = 1 / (sum(deviations) / len(deviations) + DEVIATION_FLOOR)
    shift = -gain * sum(means) / len(means)
    return cv2.addWeighted(pixels, gain, pixels, 0, shift, out, cv2.CV_32F).reshape(pixels.shape)  # in one pass


def _shrink(part: np.ndarray, scale: float) -> tuple[np.ndarray, tuple[int, int], int]:
    """`part` averaged down enough to be sampled at `scale`, where the result starts in it, and by what factor."""
    height, width = part.shape[:2]
    step = min(math.ceil(_SMALLEST_LINEAR_SCALE / scale - 1e-6), height, width)
    if step <= 1:
        return part, (0, 0), 1
    (rows, spare_y), (columns, spare_x) = divmod(height, step), divmod(width, step)
    part = part[spare_y // 2 :, spare_x // 2 :][: rows * step, : columns * step]
    return _reduce(part, columns, rows), (spare_x // 2, spare_y // 2), step


def _reduce(part: np.ndarray, columns: int, rows: int) -> np.ndarray:
    """Sampled at twice the size and then averaged. That is near enough to a true average, and many times quicker."""
    if part.shape[:2] != (2 * rows, 2 * columns):
        part = cv2.resize(part, (2 * columns, 2 * rows))
    return cv2.resize(part, (columns, rows), interpolation=cv2.INTER_AREA)


def blank_outside(pixels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Standardised `pixels` with 0 wherever the picture does not reach."""
    if inside.all():
        return pixels
    return pixels * (inside if pixels.ndim == 2 else cv2.cvtColor(inside, cv2.COLOR_GRAY2RGB))
