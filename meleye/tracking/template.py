"""Following an eye that has only shifted, by one Lucas-Kanade step, at a tenth of the network's cost."""

from dataclasses import replace

import cv2
import numpy as np

from meleye.inference.detection import Detection

_SIDE, _EYE_WIDTH = 48, 38  # of the patch, before it is halved against noise
# Plain differences of neighbours take fine detail for flatter than it is, and the step then overshoots by a fifth.
_SLOPE = np.array([[1, -8, 0, 8, -1]], np.float32) / 12


class Template:
    """How an eye looked when the network last saw it.

    Args:
        velocity: its shift from one frame to the next, in pixels as x + iy.
    """

    def __init__(self, picture: np.ndarray, eye: Detection, seconds: float, velocity: complex = 0j) -> None:
        self.seconds, self.velocity = seconds, velocity
        self.eye, self._left, self._glasses = eye, eye.left, eye.glasses  # a partner may yet change the eye's own
        self._shift = 0j
        self._patch = patch = self._cut(picture, eye.centre)
        slopes = [cv2.filter2D(patch, -1, kernel) for kernel in (_SLOPE, _SLOPE.T)]
        self._slopes = np.reshape(slopes, (2, -1))
        (xx, self._xy), (_, yy) = self._slopes.dot(self._slopes.T).tolist()
        self._xx, self._yy = xx + 1, yy + 1
        self._energy = patch.size * cv2.meanStdDev(patch)[1].item() ** 2

    def follow(self, picture: np.ndarray, most_change: float) -> Detection | None:
        """The eye in a later frame, unless it differs by more than a shift.

        `most_change` bounds what the shift leaves unexplained, as a share of the patch's own contrast.
        """
        eye = self.eye
        change = (self._patch - self._cut(picture, eye.centre + self._shift + self.velocity)).ravel()
        x, y = self._slopes.dot(change).tolist()
        step = complex(self._yy * x - self._xy * y, self._xx * y - self._xy * x) / (self._xx * self._yy - self._xy**2)
        self.velocity += step * 2 * eye.width / _EYE_WIDTH
        self._shift += self.velocity
        if not change.dot(change) - step.real * x - step.imag * y < most_change**2 * self._energy:
            return None
        x, y = self._shift.real, self._shift.imag
        box, points = eye.box + np.array([x, y, x, y]), eye.points + np.array([x, y])
        return replace(
            eye, centre=eye.centre + self._shift, box=box, points=points, left=self._left, glasses=self._glasses
        )

    def _cut(self, picture: np.ndarray, centre: complex) -> np.ndarray:
        """(24, 24) float32 grey levels."""
        step = self.eye.width / _EYE_WIDTH
        corner = centre - (1 + 1j) * (step * (_SIDE - 1) + 1) / 2
        matrix = np.array([[step, 0, corner.real], [0, step, corner.imag]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        patch = cv2.warpAffine(picture, matrix, (_SIDE, _SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
        return cv2.pyrDown(cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32))
