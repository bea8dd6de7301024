"""Frames from a video file, upright and at their true times."""

import math
import struct
import uuid
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np

from meleye.core.errors import InputError
from meleye.io.clock import Frame, timed
from meleye.io.images import IMAGE_SUFFIXES
from meleye.io.pixels import Levels, common_levels, to_rgb

MAX_FRAME_PIXELS = 8192 * 8192
# A playlist is a file that can name addresses on a network, and nothing may leave the machine.
_LOCAL_FILES_ONLY = {"protocol_whitelist": "file"}
_TEXT_CODECS = ("ansi", "bintext", "xbin", "idf")  # FFmpeg would play a text file
_USUAL_RATE = 25
# A whole file may fall short of its header by some frames, or by a packet of sound.
_SLACK_FRAMES, _SLACK_SECONDS = 3, 0.15


class VideoFile:
    """Iterate over it for the frames, as a player shows them. A `rate` replaces the file's own times.

    A damaged or cut-off file gives what can be read; `damage` then says what was wrong.
    """

    def __init__(self, path: str | Path, rate: Fraction | None = None) -> None:
        self.path = Path(path)
        self.damage: str | None = None
        with open_stream(self.path) as (container, stream):
            self.count: int | None = stream.frames or None  # as the header has it
            bare = is_bare(container) and self.path.suffix.lower() not in IMAGE_SUFFIXES
            # For a bare stream FFmpeg makes stamps up, at 25 a second whatever the stream says.
            own_rate = stream.codec_context.framerate if bare else stream.guessed_rate or _USUAL_RATE
        if not (rate or own_rate):
            raise InputError(f"{path} does not say when its frames were taken. Give their rate, as with --fps 30.")
        self.rate = Fraction(rate or own_rate)
        self._has_stamps = not (rate or bare)

    def __iter__(self) -> Iterator[Frame]:
        self.damage = None
        levels, matrix = clip_levels(self.path), None
        with open_stream(self.path) as (container, stream):
            stamped = (
                (frame, frame.pts * stream.time_base if self._has_stamps and frame.pts is not None else None)
                for frame in self._decode(container, stream)
            )
            for frame, seconds in timed(stamped, 1 / self.rate):
                if matrix is None:
                    matrix = display_matrix(frame)
                width = max(1, round(frame.width * (stream.sample_aspect_ratio or 1)))
                yield Frame(upright(picture_of(frame, levels, width), matrix), seconds)
        if matrix is None:
            raise InputError(f"{self.path} holds no frame that can be read. Check that it plays.")

    def _decode(self, container: Any, stream: Any) -> Iterator[av.VideoFrame]:
        damage = f"{self.path} is damaged or cut off. The frames that could be read were used."
        # AVI has a slot for each tick in place of stamps: the nth frame shown takes the nth slot that is filled.
        slots: deque[int] = deque()
        promised, streams = promised_end(container, stream)
        reached = 0.0
        try:
            for packet in container.demux(streams):
                if (stamp := packet.dts if packet.pts is None else packet.pts) is not None:
                    reached = max(reached, float((stamp + (packet.duration or 0)) * packet.time_base))
                if packet.is_corrupt:
                    self.damage = damage
                if packet.stream.index != stream.index:
                    continue
                try:
                    frames = packet.decode()
                except av.FFmpegError as error:  # later frames may be whole
                    if isinstance(error, MemoryError):
                        raise MemoryError from None
                    self.damage = damage
                    continue
                if container.format.name == "avi" and packet.size:
                    slots.append(packet.dts)
                for frame in frames:
                    frame.pts = slots.popleft() if slots else frame.pts
                    if frame.is_corrupt:
                        self.damage = damage
                    yield frame
        except av.FFmpegError:
            self.damage = damage
            yield from stream.decode(None)  # the frames that the decoder was holding back
        if (missing := promised - reached) > max(_SLACK_SECONDS, _SLACK_FRAMES / (stream.guessed_rate or _USUAL_RATE)):
            self.damage = f"{self.path} is cut off: its last {missing:.1f} seconds are missing."
        elif self.path.stat().st_size < promised_bytes(container, self.path):
            self.damage = damage


@contextmanager
def open_stream(path: Path) -> Iterator[tuple[Any, Any]]:
    """PyAV's container, and its video stream."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a video on this machine, or a camera's number such as 0.")
    try:
        container = av.open(f"file:{path}", container_options=_LOCAL_FILES_ONLY)
    except av.FFmpegError as error:
        raise InputError(
            f"{path} cannot be read as a video ({error.strerror}). Check that it plays. An MP4 or MOV that "
            "was cut off before its index was written must be repaired first."
        ) from None
    with container:
        stream: Any = container.streams.best("video")
        if stream is None or (codec := stream.codec_context) is None or codec.name in _TEXT_CODECS:
            raise InputError(f"{path} holds no video that can be decoded. Give a video, such as an MP4.")
        if codec.width * codec.height * (stream.sample_aspect_ratio or 1) > MAX_FRAME_PIXELS:
            raise InputError(f"{path} has frames larger than 8192×8192 pixels. Scale it down first.")
        yield container, stream


def clip_levels(path: Path) -> Levels | None:
    """For a 16-bit clip, which is read through once: a laboratory camera may use only 10 bits, and look black."""
    with open_stream(path) as (container, stream):
        format = stream.codec_context.format
        if format is None or format.components[0].bits < 16 or "yuv" in format.name:
            return None
        return common_levels(map(_deep_pixels, whole_frames(container.demux(stream))))


def whole_frames(packets: Iterator[Any]) -> Iterator[av.VideoFrame]:
    """Those that can be decoded."""
    with suppress(av.FFmpegError):
        for packet in packets:
            with suppress(av.FFmpegError):
                yield from packet.decode()


def picture_of(frame: av.VideoFrame, levels: Levels | None, width: int | None = None) -> np.ndarray:
    """(height, `width`, 3) uint8 RGB, as it is stored."""
    return to_rgb(_deep_pixels(frame, width) if levels else frame.to_ndarray(format="rgb24", width=width), levels)


def _deep_pixels(frame: av.VideoFrame, width: int | None = None) -> np.ndarray:
    layout = "gray16le" if frame.format.name.startswith(("gray", "ya")) else "rgb48le"
    return np.atleast_3d(frame.to_ndarray(format=layout, width=width))


def display_matrix(frame: av.VideoFrame) -> np.ndarray:
    """(2, 2): a stored row (x, y) times this is where the pixel is shown."""
    data: Any = frame.side_data.get("DISPLAYMATRIX")
    return np.eye(2) if data is None else np.frombuffer(bytes(data), np.int32).reshape(3, 3)[:2, :2] / 65536


def upright(picture: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Applies the quarter turns and flips that a phone leaves to the player."""
    if abs(matrix[0, 1]) > abs(matrix[0, 0]):
        picture, matrix = cv2.transpose(picture), matrix[::-1]
    if matrix[0, 0] < 0:
        picture = cv2.flip(picture, 1)
    return cv2.flip(picture, 0) if matrix[1, 1] < 0 else picture


_ASF_PROPERTIES = uuid.UUID("8CABDCA1-A947-11CF-8EE4-00C00C205365").bytes_le
_MATROSKA_SEGMENT = bytes.fromhex("18538067")


def is_bare(container: Any) -> bool:
    """Frames one after another, with no container to give them times."""
    return bool(container.format.flags & av.format.Flags.no_timestamps.value) or container.format.name.endswith("_pipe")


def promised_end(container: Any, stream: Any) -> tuple[float, list[Any]]:
    """The stamp, in seconds, at which the file is to end, or 0; and the streams of which the longest ends there."""
    name, estimated = container.format.name, container.format.flags & av.format.Flags.ts_discont.value
    if estimated or is_bare(container) or name == "asf":  # FFmpeg's figure for these is, or may be, its own guess
        return 0, [stream]
    if name == "avi":  # it shortens the duration of a file that is cut, but not this count
        return float(stream.frames * stream.time_base), [stream]
    if "mp4" in name:
        return float(((stream.start_time or 0) + (stream.duration or 0)) * stream.time_base), [stream]
    start = container.start_time or 0
    start = start if name == "flv" else min(start, 0)  # the others count from 0, whenever the first frame is
    return (start + (container.duration or 0)) / av.time_base, list(container.streams)


def promised_bytes(container: Any, path: Path) -> int:
    """The least length of an ASF, Matroska or MPEG-TS file, or 0."""
    if container.format.name == "mpegts":  # it is made of whole packets, of one of these sizes
        return min(math.ceil(path.stat().st_size / size) * size for size in (188, 192, 204))
    with path.open("rb") as file:
        header = file.read(4096)
    if container.format.name == "asf" and len(properties := header.partition(_ASF_PROPERTIES)[2]) >= 32:
        return struct.unpack_from("<Q", properties, 24)[0]
    if "matroska" in container.format.name and (segment := header.partition(_MATROSKA_SEGMENT)[2]):
        width = 9 - segment[0].bit_length()  # of a number with 7 bits a byte, which are all 1 in a live recording
        unknown = 2 ** (7 * width) - 1
        length = int.from_bytes(segment[:width]) & unknown
        return 0 if length == unknown else len(header) - len(segment) + width + length
    return 0
