"""TEyeD: a video, and beside it tables of each frame's pupil, iris and eye movement."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.core.measurements import Ellipse
from meleye.datasets.formats.common import parts, text
from meleye.datasets.formats.common.pictures import Pictures
from meleye.io.video import VideoFile

_TABLES = ("pupil_eli.txt", "iris_eli.txt", "eye_movements.txt")
_NAME = re.compile(rf"(.+?)({'|'.join(map(re.escape, _TABLES))})", re.IGNORECASE)
_ELLIPSE = ("FRAME", "ANGLE", "CENTER X", "CENTER Y", "WIDTH", "HEIGHT")
_BLINK = 2


def recognises(path: Path) -> bool:
    is_video = path.suffix.lower() in (".mp4", ".avi")
    return bool(_NAME.fullmatch(path.name)) or (is_video and path.with_name(path.name + _TABLES[0]).is_file())


def read(*files: Path) -> list[LabelledImage]:
    """A record for each frame that shows a rim or a blink. The video or any of its tables stands for them all."""
    pictures = Pictures()
    videos = dict.fromkeys(path.with_name(m[1]) if (m := _NAME.fullmatch(path.name)) else path for path in files)
    return [image for video in videos for image in _read_video(video, pictures)]


def _read_video(name: Path, pictures: Pictures) -> Iterator[LabelledImage]:
    tables = [pictures.child(name.parent, name.name + table) for table in _TABLES]
    videos = pictures.child(name.absolute().parent.parent, "videos")  # as the download has them
    video = pictures.child(name.parent, name.name) or (videos and pictures.child(videos, name.name))
    if not video:
        raise InputError(f"{next(filter(None, tables), name)}: there is no video {name.name}. Put it in {name.parent}.")
    count = VideoFile(video).count
    pupils, irises = (_ellipses(path, count) if path else {} for path in tables[:2])
    movements = _rows(tables[2], ("FRAME", "Eye Movement Type"), count) if tables[2] else ()
    blinks = {frame for frame, (movement,) in movements if movement == _BLINK}
    rims, widths = (irises, parts.IRISES_WIDE) if irises else (pupils, parts.PUPILS_WIDE)
    if not rims:
        raise InputError(f"{name}{_TABLES[0]} and {_TABLES[1]} hold no ellipse. Put the video's tables beside it.")
    # The camera is on the head, so the eye stays where it is while the iris moves.
    x, y, diameter = np.median([(*rim.centre, rim.diameter) for rim in rims.values()], axis=0)
    for frame in sorted({*pupils, *irises, *blinks}):
        # A blink's first and last frames still show the pupil, and say nothing certain of the lids.
        is_open = frame in pupils if (frame in pupils) != (frame in blinks) else None
        box, attributes = parts.rough_box(np.array([x, y]), widths * diameter), {"open": is_open, "rough_box": True}
        eye = parts.EyeParts(box, pupil=pupils.get(frame), iris=irises.get(frame), attributes=attributes).label()
        yield LabelledImage(video, [eye], subject=video.stem, frame=frame)


def _rows(path: Path, columns: tuple[str, ...], count: int | None) -> Iterator[tuple[int, np.ndarray]]:
    """Each row's frame, counted from 0, and its other values."""
    for line, (frame, *cells) in text.table(path, columns):
        with text.at(path, line):
            (number,), values = text.numbers([frame]), text.numbers(cells)
            if number % 1 or not 1 <= number <= (count or number):
                raise ValueError(f"the video has no frame {frame}. Give 1 to {count}, or use the whole video.")
        yield int(number) - 1, values


def _ellipses(path: Path, count: int | None) -> dict[int, Ellipse]:
    rows = _rows(path, _ELLIPSE, count)
    return {
        frame: parts.ellipse(values[1:3] + 0.5, values[3], values[4], values[0])
        for frame, values in rows
        if values[3:].min() >= 1  # −1 where there is none
    }
