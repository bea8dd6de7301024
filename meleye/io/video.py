"""`open_video`, for every source of frames, and `writing_video`."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from meleye.core.errors import InputError
from meleye.io.camera import Camera as Camera
from meleye.io.clock import Frame as Frame
from meleye.io.files import writing
from meleye.io.picture_sequence import PictureSequence as PictureSequence
from meleye.io.video_file import VideoFile as VideoFile

Video = VideoFile | PictureSequence | Camera

VIDEO_OUTPUTS = (".mp4", ".mov", ".mkv", ".avi")
_TICK = Fraction(1, 90_000)  # MPEG's clock


def open_video(source: str | Path | int, fps: float | None = None, size: tuple[int, int] | None = None) -> Video:
    """Iterate over the result for `(picture, seconds)`. Afterwards its `damage` says what was wrong, if anything.

    Args:
        source: a video file, a TIFF stack, a folder of numbered frames, or a camera's number. A file named with
            digits alone is written `./0`.
        fps: frames a second. A stack and a folder need it, a camera is asked for it, and it replaces a file's times.
        size: the width and height to ask a camera for.
    """
    if fps is not None and not 0.001 <= fps < math.inf:
        raise InputError(f"The frame rate is {fps}. Give the frames a second, such as 30.")
    rate = None if fps is None else Fraction(fps).limit_denominator(1001)
    if isinstance(source, int) or (isinstance(source, str) and source.isdecimal() and len(source) < 4):
        return Camera(int(source), rate, size)
    if size is not None:
        raise InputError(f"{source} is no camera, so it cannot be asked for a size. Leave the size out.")
    if os.path.isdir(source) or Path(source).suffix.lower() in (".tif", ".tiff"):
        return PictureSequence(source, rate)
    return VideoFile(source, rate)


class VideoWriter:
    """Writes H.264 that keeps each frame's time. Make one with `writing_video`."""

    def __init__(self, container: Any, rate: Fraction) -> None:
        self._container = container
        # Without B-frames, frames are stored in the order shown, which AVI needs.
        self._stream = container.add_stream("h264", rate, {"preset": "veryfast", "crf": "20", "bf": "0"})
        # AVI stores a slot for each tick, so there a tick is a frame.
        self._tick = 1 / rate if container.format.name == "avi" else _TICK
        self._stream.codec_context.time_base = self._tick
        self._stamp = -1

    def write(self, picture: np.ndarray, seconds: float) -> None:
        """Add an (h, w, 3) uint8 RGB picture. One of another size than the first is scaled to match."""
        stamp = round(seconds / self._tick)
        if stamp < self._stamp:  # frames come faster than an AVI's slots, and it would play slowly
            return
        height, width = picture.shape[:2]
        even = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)  # as players need
        if self._stamp < 0:
            self._stream.codec_context.height, self._stream.codec_context.width = even.shape[:2]
        frame = av.VideoFrame.from_ndarray(even, format="rgb24")
        frame.pts = self._stamp = max(self._stamp + 1, stamp)
        frame.time_base = self._tick
        self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        self._container.mux(self._stream.encode(None))


def check_video_name(path: Path) -> None:
    if path.suffix.lower() not in VIDEO_OUTPUTS:
        raise InputError(f"{path} cannot be written as a video. End its name with {', '.join(VIDEO_OUTPUTS)}.")


@contextmanager
def writing_video(path: Path, rate: Fraction) -> Iterator[VideoWriter]:
    """The file appears, whole, when the block ends. `rate` is the nominal frames a second."""
    check_video_name(path)
    with writing(path) as partial, av.open(f"file:{partial}", "w") as container:
        writer = VideoWriter(container, rate.limit_denominator(1001))
        yield writer
        writer.finish()
