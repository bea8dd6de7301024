"""A small copy of an eye and its surroundings, which tells a lid that moved from a network that changed its mind."""

import cv2
import numpy as np

_SIDE = 24  # pixels, for two box widths
_EYE = np.s_[7:17, 7:17]
_AROUND = np.hypot(*np.mgrid[:_SIDE, :_SIDE] - (_SIDE - 1) / 2) > 0.3 * _SIDE


class Thumbnail:
    """Of the eye with this `centre` and box `width` in (height, width, 3) uint8 `picture`."""

    def __init__(self, picture: np.ndarray, centre: complex, width: float) -> None:
        self.centre, self.width = centre, width
        (rows, columns), reach = picture.shape[:2], max(1, round(width))
        x, y, step = round(centre.real), round(centre.imag), max(1, reach // (2 * _SIDE))
        self.is_whole = reach <= x <= columns - reach and reach <= y <= rows - reach
        if self.is_whole:
            part = picture[y - reach : y + reach : step, x - reach : x + reach : step, 0]
        else:
            offsets = np.arange(-reach, reach, step)
            part = picture.take(y + offsets, 0, mode="clip")[..., 0].take(x + offsets, 1, mode="clip")
        self.pixels = cv2.resize(part.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)

    def likeness(self, picture: np.ndarray) -> float:
        """The correlation of the eye with the same place in a later `picture`."""
        old, new = self.pixels[_EYE].ravel(), Thumbnail(picture, self.centre, self.width).pixels[_EYE].ravel()
        old, new = old - old.mean(), new - new.mean()
        return float(old @ new / (np.linalg.norm(old) * np.linalg.norm(new) + 1e-6))

    def sharpness(self, picture: np.ndarray, centre: complex) -> float:
        """The share of the detail around the eye that is left in a later `picture`, across or down."""
        later = Thumbnail(picture, centre, self.width)
        if not (self.is_whole and later.is_whole):  # in a close-up, the lashes are most of that detail
            return 1.0
        return float(np.min(later._detail() / self._detail()))

    def _detail(self) -> np.ndarray:
        """(2,) across and down, whatever the exposure."""
        brightness = self.pixels[_AROUND].mean() + 1
        curvatures = (cv2.Sobel(self.pixels, -1, *order, ksize=5) for order in ((2, 0), (0, 2)))
        return np.array([np.linalg.norm(curvature[_AROUND]) + 1 for curvature in curvatures]) / brightness
