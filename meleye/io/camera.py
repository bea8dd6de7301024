"""Frames from a camera."""

import time
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import cv2
import numpy as np

from meleye.core.errors import InputError
from meleye.io.clock import Frame
from meleye.io.images import as_picture

_USUAL_RATE = 30
# A camera is given up after these seconds, and these reads: a single one may wait for ten seconds.
_PATIENCE, _LEAST_READS = 2.0, 3
_PAUSE = 0.02


class Camera:
    """Iterate over it for the frames of the camera with this number, timed as they arrive.

    `rate` and `size` (width, height) are asked for. The camera gives the nearest that it has.
    """

    count = None

    def __init__(self, number: int, rate: Fraction | None = None, size: tuple[int, int] | None = None) -> None:
        self.number = number
        self.damage: str | None = None
        self.rate = rate or Fraction(_USUAL_RATE)  # nominal; from the first frame on, the camera's own word
        self._wishes: dict[int, float] = {}
        if rate or size:  # first, since USB carries large or fast frames only when they are compressed
            self._wishes[cv2.CAP_PROP_FOURCC] = cv2.VideoWriter.fourcc(*"MJPG")
        if size:
            self._wishes |= {cv2.CAP_PROP_FRAME_WIDTH: size[0], cv2.CAP_PROP_FRAME_HEIGHT: size[1]}
        if rate:
            self._wishes[cv2.CAP_PROP_FPS] = float(rate)

    def __iter__(self) -> Iterator[Frame]:
        self.damage = None
        capture = cv2.VideoCapture(self.number)
        try:
            for setting, value in self._wishes.items():
                capture.set(setting, value)
            if not capture.isOpened() or (picture := _read(capture)) is None:
                raise InputError(
                    f"Camera {self.number} gives no picture. Check that it is connected, allowed and not in use, "
                    "or try another number."
                )
            if (rate := capture.get(cv2.CAP_PROP_FPS)) >= 1:
                self.rate = Fraction(rate).limit_denominator(1001)
            start = now = time.perf_counter()
            while picture is not None:
                yield Frame(as_picture(picture, "bgr"), now - start)
                picture, now = _read(capture), time.perf_counter()
            self.damage = f"Camera {self.number} stopped giving pictures."
        finally:
            capture.release()


def _read(capture: Any) -> np.ndarray | None:
    """A read fails now and then, and whenever a signal interrupts it."""
    deadline, reads = time.monotonic() + _PATIENCE, 0
    while reads < _LEAST_READS or time.monotonic() < deadline:
        arrived, picture = capture.read()
        if arrived:
            return picture
        reads += 1
        time.sleep(_PAUSE)
    return None
