"""Pictures and clips to time: from the user's files, or cut from the bundled photograph."""

import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from meleye import samples
from meleye.core.errors import InputError
from meleye.core.view import View
from meleye.io.images import find_images, read_image
from meleye.io.video import VideoFile

RATE = 30  # frames a second, of every clip

_HEAD = np.array([225.0, 125.0])  # in the photograph
_WEBCAM_SCALE = 2.0  # 86 pixels between the pupils, as at arm's length
_STILLS_AT_ONCE = 10
_LEAST_STILLS = 120  # fewer pictures are played several times, since processor time ticks coarsely on Windows
_SWAY = np.array([0.015, 0.008])  # either way from the middle, as a share of the frame's width
_SWAY_FRAMES, _SWAYS = 60, 2  # there and back, and how often
_MOST_FRAMES = 600  # of a recording, which is held in memory


class Clip(NamedTuple):
    """Frames, and the order in which they are played. The first one played is not timed."""

    frames: np.ndarray  # (n, height, width, 3) uint8 RGB, or (n, height, width) for infrared
    order: list[int]


def choose_pictures(folder: Path, count: int) -> list[str]:
    """At most `count` of the pictures in `folder`, evenly spread over it."""
    paths = _pictures_in(folder)
    count = min(count, len(paths))
    return [paths[number * len(paths) // count] for number in range(count)]


def stills(paths: Sequence[str], size: tuple[int, int]) -> Iterator[Clip]:
    """The pictures at `size`, a few at a time. Without any, the bundled photograph."""
    repeats = math.ceil(_LEAST_STILLS / max(len(paths), 1))
    for start in range(0, max(len(paths), 1), _STILLS_AT_ONCE):
        frames = np.stack(_at_size(paths[start : start + _STILLS_AT_ONCE], size))
        yield Clip(frames, [0, *list(range(len(frames))) * repeats])


def swaying(paths: Sequence[str], size: tuple[int, int]) -> Iterator[Clip]:
    """A clip at `size` for every fifth picture, in which it sways. Without any, for the bundled photograph."""
    turn = _SWAY_FRAMES // 2
    shifts = np.outer(np.cos(np.linspace(0, np.pi, turn + 1)), _SWAY * size[0])
    order = [0, *[*range(1, turn), *range(turn, -1, -1)] * _SWAYS]
    for picture in _at_size(paths[::5], size):
        moves = (np.array([[1, 0, x], [0, 1, y]]) for x, y in shifts)
        frames = [cv2.warpAffine(picture, move, size, borderMode=cv2.BORDER_REPLICATE) for move in moves]
        yield Clip(np.stack(frames), order)


def recording(path: Path) -> Iterator[Clip]:
    """One clip: the start of a video file or of a folder of frames, in grey and at its own size."""
    pictures = map(read_image, _pictures_in(path)) if path.is_dir() else (frame.picture for frame in VideoFile(path))
    return _grey_clip(pictures, path)  # a wrong path is refused at once, but no frame takes memory until it is played


def _grey_clip(pictures: Iterator[np.ndarray], path: Path) -> Iterator[Clip]:
    frames = [cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in itertools.islice(pictures, _MOST_FRAMES)]
    if len({frame.shape for frame in frames}) > 1:
        raise InputError(f"{path} has frames of several sizes. Give the frames of one recording.")
    yield Clip(np.stack(frames), [0, *range(len(frames))])


def _pictures_in(folder: Path) -> list[str]:
    if not (paths := find_images([folder])):
        raise InputError(f"There are no pictures in {folder}. Give a folder of JPEG or PNG files.")
    return paths


def _at_size(paths: Sequence[str], size: tuple[int, int]) -> list[np.ndarray]:
    return [_fit(read_image(path), size) for path in paths] or list(webcam_frames(1, size))


def _fit(picture: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """The whole picture, as large as fits in `size`. Its edges are drawn out to fill the rest."""
    scale = min(size[0] / picture.shape[1], size[1] / picture.shape[0])
    width, height = (max(1, round(scale * side)) for side in picture.shape[1::-1])
    scaled = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    left, top = (size[0] - width) // 2, (size[1] - height) // 2
    return cv2.copyMakeBorder(scaled, top, size[1] - height - top, left, size[0] - width - left, cv2.BORDER_REPLICATE)


def webcam_frames(count: int = 60, size: tuple[int, int] = (640, 480)) -> np.ndarray:
    """(count, height, width, 3): one face that sways in a circle, so that the clip loops."""
    photograph = read_image(samples.PHOTOGRAPH)
    turns = np.linspace(0, 2 * np.pi, count, endpoint=False)
    centres = _HEAD + 5 * np.column_stack([np.cos(turns), np.sin(turns)])
    return np.stack([View.centred(at, _WEBCAM_SCALE * size[0] / 640, size).cut(photograph)[0] for at in centres])


def group(faces: int, size: tuple[int, int] = (1920, 1080)) -> np.ndarray:
    """(height, width, 3): up to 45 faces on grey, with 43 pixels between the pupils."""
    head = View.centred(_HEAD, 1.0, (200, 200)).cut(read_image(samples.PHOTOGRAPH))[0]
    picture = np.full((*size[::-1], 3), 128, np.uint8)
    for number in range(faces):
        row, column = divmod(number, math.floor(size[0] / 210))
        picture[210 * row :, 210 * column :][:200, :200] = cv2.flip(head, 1) if number % 2 else head
    return picture
