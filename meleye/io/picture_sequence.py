"""A TIFF stack or a folder of numbered frames, as a video."""

import itertools
import re
import statistics
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path

import numpy as np

from meleye.core.errors import InputError
from meleye.io.clock import Frame
from meleye.io.images import count_pages, find_images
from meleye.io.picture_files import decoding, open_image, page_pixels, turn_pages
from meleye.io.pixels import common_levels, to_rgb


class PictureSequence:
    """Iterate over it for the frames, `rate` a second. One that is missing or broken leaves a gap in time."""

    def __init__(self, path: str | Path, rate: Fraction | None) -> None:
        self.path = Path(path)
        self.damage: str | None = None
        self._files = _numbered_files(self.path) if self.path.is_dir() else [(self.path, 0)]
        self.count = len(self._files) if self.path.is_dir() else count_pages(path)
        if rate is None and self.count > 1:
            raise InputError(f"{path} does not say when its frames were taken. Give their rate, as with --fps 30.")
        self.rate = rate or Fraction(1)

    def __iter__(self) -> Iterator[Frame]:
        self.damage = None
        first = next(self._pixels(), None)
        if first is None:
            raise InputError(self.damage)
        deep = first[0].dtype != np.uint8
        levels = common_levels(pixels for pixels, _ in self._pixels()) if deep else None
        for pixels, slot in self._pixels():
            yield Frame(to_rgb(pixels, levels), float((slot - first[1]) / self.rate))

    def _pixels(self) -> Iterator[tuple[np.ndarray, int]]:
        """Each frame as it is stored, and its place in time."""
        further_pages = 0  # a long recording may be a folder of stacks
        for file, slot in self._files:
            try:
                with decoding(file), open_image(file) as image:
                    for page, _ in enumerate(turn_pages(image)):
                        further_pages += page > 0
                        yield page_pixels(image, file), slot + further_pages
            except InputError as error:
                self.damage = self.damage or str(error)


def _numbered_files(folder: Path) -> list[tuple[Path, int]]:
    """The folder's own pictures, with 2 before 10, and the place of each in time."""
    files = [path for path in map(Path, find_images([folder])) if path.parent == folder and path.suffix]
    if not files:
        raise InputError(f"{folder} holds no pictures of its own. Give the folder of the frames, or each video's file.")
    if len(kinds := {re.sub(r"\d+", "0", file.name.lower()): file.name for file in files}) > 1:
        one, other, *_ = kinds.values()
        raise InputError(f"{folder} holds {one} and {other}, which are not of one series. Keep only its frames there.")
    numbers = {file: _numbers(file.stem) for file in files}
    files.sort(key=numbers.__getitem__)
    steps = [numbers[later][-1] - numbers[earlier][-1] for earlier, later in itertools.pairwise(files)]
    # Numbers that count the frames show which were dropped. Others, such as times, give only the order.
    if not steps or min(steps) < 1 or statistics.median_low(steps) != 1:
        steps = [Fraction(1)] * len(steps)
    return list(zip(files, itertools.accumulate(map(round, steps), initial=0), strict=True))


def _numbers(stem: str) -> list[Fraction]:
    return [Fraction(digits) for digits in re.findall(r"\d+(?:\.\d+)?", stem)]
