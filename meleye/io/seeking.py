"""A video's frame by its number. Frames are counted, since a time says nothing of a number at a variable rate."""

import bisect
import itertools
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np

from meleye.core.errors import InputError
from meleye.io.pixels import Levels
from meleye.io.video_file import clip_levels, display_matrix, open_stream, picture_of, upright, whole_frames


class _Keyframe(NamedTuple):
    number: int
    stamp: int
    position: int  # in the file


class _Index(NamedTuple):
    keyframes: list[_Keyframe]
    levels: Levels | None
    matrix: np.ndarray


def read_frame(path: Path, number: int) -> np.ndarray:
    """(height, width, 3) uint8 RGB, counted from 0. Each call has its own decoder, so threads may ask in any order.

    The frame is upright, and pixels that are not square stay as they are, since labelling tools count those.
    """
    file = path.stat() if path.is_file() else None
    index = _index(path.absolute(), file and (file.st_mtime_ns, file.st_size))
    earlier = bisect.bisect(index.keyframes, number, key=lambda keyframe: keyframe.number)
    # Some containers cannot be trusted to seek, and then it is counted from the start.
    for keyframe in [*index.keyframes[max(earlier - 1, 0) : earlier], None]:
        with open_stream(path) as (container, stream), suppress(av.FFmpegError):
            stream.codec_context.thread_count = 1
            frames = _frames_from(keyframe, container, stream) if keyframe else whole_frames(container.demux(stream))
            for frame in itertools.islice(frames, number - (keyframe.number if keyframe else 0), None):
                return upright(picture_of(frame, index.levels), index.matrix)
    raise InputError(f"Frame {number + 1} of {path} cannot be read. Check that the video is whole.")


def _frames_from(keyframe: _Keyframe, container: Any, stream: Any) -> Iterator[av.VideoFrame]:
    container.seek(keyframe.stamp, stream=stream)
    packets = itertools.dropwhile(lambda packet: packet.pos != keyframe.position, container.demux(stream))
    return itertools.dropwhile(lambda frame: frame.pts != keyframe.stamp, whole_frames(packets))


@lru_cache(1024)
def _index(path: Path, version: object) -> _Index:
    """`version` tells a file from the one that it replaced."""
    with open_stream(path) as (container, stream):
        shown = (packet for packet in container.demux(stream) if packet.size and not packet.is_discard)
        packets = []
        with suppress(av.FFmpegError):  # of a file that is cut off
            for packet in shown:
                packets.append((packet.pts, packet.pos, packet.is_keyframe))
    with open_stream(path) as (container, stream):
        first = next(whole_frames(container.demux(stream)), None)
    return _Index(_keyframes(packets), clip_levels(path), display_matrix(first) if first else np.eye(2))


def _keyframes(packets: list[tuple[Any, Any, bool]]) -> list[_Keyframe]:
    """From each packet's stamp, position and kind. None, where the stamps do not tell the frames' order."""
    stamps = [stamp for stamp, _, _ in packets]
    if None in stamps or len(set(stamps)) < len(stamps) or not packets or not packets[0][2]:
        return []
    keys = [(stamp, position) for stamp, position, is_key in packets if is_key and position is not None]
    if keys != sorted(keys):
        return []
    stamps.sort()
    return [_Keyframe(bisect.bisect_left(stamps, stamp), stamp, position) for stamp, position in keys]
