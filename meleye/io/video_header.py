"""What a video's header promises, by which a file that is cut off can be told from a whole one."""

import math
import struct
import uuid
from pathlib import Path
from typing import Any

import av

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
