"""Frames from a video file or a camera, upright and at their true times, and frames to a video file."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np

from meleye.core.errors import InputError
from meleye.io.files import writing
from meleye.io.images import as_picture

VIDEO_OUTPUTS = (".mp4", ".mov", ".mkv", ".avi")
MAX_FRAME_PIXELS = 8192 * 8192
# A playlist is a file that can name addresses on a network, and nothing may leave the machine.
_LOCAL_FILES_ONLY = {"protocol_whitelist": "file"}
_TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")  # FFmpeg would play a text file
_USUAL_RATE = 25
_SLACK = 0.5  # seconds by which a whole file may fall short of its header
_TICK = Fraction(1, 90_000)  # MPEG's clock


class Frame(NamedTuple):
    picture: np.ndarray  # (height, width, 3) uint8 RGB
    seconds: float  # since the first frame


class VideoFile:
    """Iterate over it for the frames, as a player shows them.

    A damaged or cut-off file gives what can be read; `damage` then says what was wrong.
    """

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.damage: str | None = None
        if not self.path.is_file():
            raise InputError(f"{path} is not a file. Give a video on this machine, or a camera's number such as 0.")
        with self._open() as (_, stream):
            self.count: int | None = stream.frames or None  # as the header has it
            self.rate = Fraction(stream.guessed_rate or _USUAL_RATE)

    def __iter__(self) -> Iterator[Frame]:
        self.damage = None
        with self._open() as (container, stream):
            clock, matrix = _Clock(stream.time_base, 1 / self.rate), None
            for frame in self._decode(container, stream):
                if matrix is None:
                    matrix = _display_matrix(frame)
                width = max(1, round(frame.width * (stream.sample_aspect_ratio or 1)))
                # A laboratory camera may use only 10 of its 16 bits, which FFmpeg would show as black.
                layout = "gray16le" if frame.format.name.startswith("gray16") else "rgb24"
                picture = as_picture(frame.to_ndarray(format=layout, width=width))
                yield Frame(_upright(picture, matrix), clock.tell(frame))
            if matrix is None:
                raise InputError(f"{self.path} holds no frame that can be read. Check that it plays.")
            if clock.end < (promised := _duration(container, stream)) - _SLACK:
                self.damage = f"{self.path} is cut off: it ends after {clock.end:.1f} of its {promised:.1f} seconds."

    @contextmanager
    def _open(self) -> Iterator[tuple[Any, Any]]:
        try:
            container = av.open(f"file:{self.path}", container_options=_LOCAL_FILES_ONLY, metadata_errors="replace")
        except av.FFmpegError as error:
            raise InputError(
                f"{self.path} cannot be read as a video ({error.strerror}). Check that it plays. An MP4 or MOV that "
                "was cut off before its index was written must be repaired first."
            ) from None
        with container:
            stream: Any = container.streams.best("video")
            if stream is None or stream.codec_context is None or stream.codec_context.name in _TEXT_CODECS:
                raise InputError(f"{self.path} holds no video that can be decoded. Give a video, such as an MP4.")
            if stream.width * stream.height * (stream.sample_aspect_ratio or 1) > MAX_FRAME_PIXELS:
                raise InputError(f"{self.path} has frames larger than 8192×8192 pixels. Scale it down first.")
            yield container, stream

    def _decode(self, container: Any, stream: Any) -> Iterator[av.VideoFrame]:
        damage = f"{self.path} is damaged or cut off. The frames that could be read were used."
        # AVI has a slot for each tick in place of stamps: the nth frame shown takes the nth slot that is filled.
        slots: deque[int] = deque()
        try:
            for packet in container.demux(stream):
                if packet.is_corrupt:
                    self.damage = damage
                try:
                    frames = packet.decode()
                except av.FFmpegError:  # later frames may be whole
                    self.damage = damage
                    continue
                if container.format.name == "avi" and packet.size:
                    slots.append(packet.dts)
                for frame in frames:
                    frame.pts = slots.popleft() if slots else frame.pts
                    yield frame
        except av.FFmpegError:
            self.damage = damage
            yield from stream.decode(None)  # the frames that the decoder was holding back


class _Clock:
    """Turns the stamps of a file's frames into seconds since the first, which only ever rise."""

    def __init__(self, tick: Fraction, period: Fraction) -> None:
        self._tick, self._period = tick, period
        self._origin: Fraction | None = None
        self._last = -period
        self.end = 0.0  # when the latest frame leaves the screen

    def tell(self, frame: Any) -> float:
        now = self._last + self._period  # all that a bare stream without stamps can say
        if frame.pts is not None:
            stamp = frame.pts * self._tick
            if self._origin is None or stamp - self._origin <= self._last:  # joined recordings start again
                self._origin = stamp - now
            now = stamp - self._origin
        self._last = now
        self.end = float(now + max(self._period, (frame.duration or 0) * self._tick))
        return float(now)


def _duration(container: Any, stream: Any) -> float:
    """The seconds of video that the header promises, or 0. The container's own figure may be that of the sound."""
    if stream.duration:
        return float(stream.duration * stream.time_base)
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0


def _display_matrix(frame: av.VideoFrame) -> np.ndarray:
    """(2, 2): a stored row (x, y) times this is where the pixel is shown."""
    data: Any = frame.side_data.get("DISPLAYMATRIX")
    return np.eye(2) if data is None else np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2] / 65536


def _upright(picture: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Applies the quarter turns and flips that a phone leaves to the player."""
    if abs(matrix[0, 1]) > abs(matrix[0, 0]):
        picture, matrix = cv2.transpose(picture), matrix[::-1]
    if matrix[0, 0] < 0:
        picture = cv2.flip(picture, 1)
    return cv2.flip(picture, 0) if matrix[1, 1] < 0 else picture


class Camera:
    """Iterate over it for the frames of the camera with this number, timed as they arrive."""

    count = None
    rate = Fraction(30)  # nominal: the frames carry their own times

    def __init__(self, number: int) -> None:
        self.number = number
        self.damage: str | None = None

    def __iter__(self) -> Iterator[Frame]:
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)  # it would list each driver it tried
        capture = cv2.VideoCapture(self.number)
        try:
            arrived, picture = capture.read()
            if not arrived:
                raise InputError(
                    f"Camera {self.number} gives no picture. Check that it is connected, allowed and not in use, "
                    "or try another number."
                )
            start = now = time.perf_counter()
            while arrived:
                yield Frame(cv2.cvtColor(picture, cv2.COLOR_BGR2RGB), now - start)
                arrived, picture = capture.read()
                now = time.perf_counter()
            self.damage = f"Camera {self.number} stopped giving pictures."
        finally:
            capture.release()


def open_video(source: str | Path | int) -> VideoFile | Camera:
    """A file, or a camera by its number. A file named with digits alone is written `./0`."""
    if isinstance(source, int) or (isinstance(source, str) and source.isdecimal() and len(source) < 4):
        return Camera(int(source))
    return VideoFile(source)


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
        height, width = picture.shape[:2]
        even = cv2.copyMakeBorder(picture, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)  # as players need
        if self._stamp < 0:
            self._stream.height, self._stream.width = even.shape[:2]
        frame = av.VideoFrame.from_ndarray(even, format="rgb24")
        frame.pts = self._stamp = max(self._stamp + 1, round(seconds / self._tick))
        frame.time_base = self._tick
        self._container.mux(self._stream.encode(frame))

    def finish(self) -> None:
        self._container.mux(self._stream.encode(None))


@contextmanager
def writing_video(path: Path, rate: Fraction) -> Iterator[VideoWriter]:
    """The file appears, whole, when the block ends. `rate` is the nominal frames a second."""
    if path.suffix.lower() not in VIDEO_OUTPUTS:
        raise InputError(f"{path} cannot be written as a video. End its name with {', '.join(VIDEO_OUTPUTS)}.")
    with writing(path) as partial, av.open(f"file:{partial}", "w") as container:
        writer = VideoWriter(container, rate.limit_denominator(1001))
        yield writer
        writer.finish()
