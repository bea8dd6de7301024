"""Finding the picture that a label belongs to, though its name was written on another machine."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from meleye.datasets.formats.text import quoted
from meleye.io.images import IMAGE_SUFFIXES, find_images, image_size

PICTURE_FOLDERS = ("images", "image", "imgs", "img", "jpegimages", "pictures", "originals")
_LABEL_FOLDERS = ("annotation", "label", "xml", "json", "groundtruth", "ground_truth")


class Pictures:
    """Looks for pictures without regard to case, and lists each folder once. Failures are `ValueError`s."""

    def __init__(self) -> None:
        self._names: dict[Path, dict[str, Path]] = {}
        self._trees: dict[Path, dict[str, list[Path]]] = {}
        self._near: dict[Path, list[Path]] = {}

    def child(self, folder: Path, name: str) -> Path | None:
        """The file or folder of that name."""
        if folder not in self._names:
            names = sorted(os.listdir(folder)) if os.path.isdir(folder) else []
            self._names[folder] = {_plain(name): folder / name for name in names}
        return self._names[folder].get(_plain(name))

    def near(self, labels: Path) -> list[Path]:
        """The folders where a label file's pictures may be: its own, `images` in it, and `images` beside it."""
        here = labels.parent
        if here not in self._near:
            homes, whole = [here], Path(os.path.abspath(here))
            if whole.name.lower().startswith(_LABEL_FOLDERS):
                homes.append(whole.parent)
            below = [folder for home in homes for name in PICTURE_FOLDERS if (folder := self.child(home, name))]
            self._near[here] = [here, *below, *homes[1:]]
        return self._near[here]

    def named(self, name: str, folders: Sequence[Path]) -> Path:
        """The picture at `name`, from one of `folders`. Leading folders that are not there are dropped."""
        name = name.strip().replace("\\", "/")
        for folder in folders:
            if os.path.isfile(folder / name):
                return folder / name
        parts = [part for part in name.split("/") if part not in ("", ".", "..")][-8:]
        for start in range(len(parts)):
            for folder in folders:
                found: Path | None = folder
                for part in parts[start:]:
                    found = found and self.child(found, part)
                if found and found.is_file():
                    return found
        # Only a bare name may be anywhere below: `2/a.jpg` is no stand-in for `1/a.jpg`.
        below = self._below(Path(parts[0]).stem, folders) if len(parts) == 1 else []
        return _only([path for path in below if _plain(path.name) == _plain(parts[0])], name, folders)

    def labelled_by(self, labels: Path, name: str) -> Path:
        """The picture named like its label file, or else `name`, which goes stale when a pair is renamed."""
        alike = self.all_with_stem(labels.stem, self.near(labels))
        return alike[0] if len(alike) == 1 else self.named(name or labels.stem, self.near(labels))

    def with_stem(self, stem: str, folders: Sequence[Path]) -> Path:
        """The one picture whose name is `stem` and any picture's suffix."""
        return _only(self.all_with_stem(stem, folders) or self._below(stem, folders), f"{stem}.*", folders)

    def all_with_stem(self, stem: str, folders: Iterable[Path]) -> list[Path]:
        """Those directly in the first of `folders` that has any."""
        for folder in folders:
            if found := [path for suffix in sorted(IMAGE_SUFFIXES) if (path := self.child(folder, stem + suffix))]:
                return found
        return []

    def _below(self, stem: str, folders: Sequence[Path]) -> list[Path]:
        found = []
        for folder in folders:
            if folder.name.lower() not in PICTURE_FOLDERS:
                continue
            if folder not in self._trees:
                self._trees[folder] = defaultdict(list)
                for path in map(Path, find_images([folder])):
                    self._trees[folder][_plain(path.stem)].append(path)
            found += self._trees[folder].get(_plain(stem), [])
        return found


def is_picture(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def has_picture(folder: Path, stem: str) -> bool:
    """For a single question, where listing the folder would cost more."""
    return any(os.path.isfile(folder / (stem + end)) for suffix in IMAGE_SUFFIXES for end in (suffix, suffix.upper()))


def check_size(picture: Path, width: float | None, height: float | None) -> None:
    """Labels made at another size, or before the picture was turned, would land in the wrong place."""
    if width and height and (size := image_size(picture)) != (width, height):
        raise ValueError(
            f"the labels are for {width:g}×{height:g} pixels, but {picture} shows as {size[0]}×{size[1]}. "
            "Use the picture that was labelled, or correct the size."
        )


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()  # macOS stores accents apart from their letters


def _only(found: Sequence[Path], name: str, folders: Sequence[Path]) -> Path:
    if not found:
        raise ValueError(f"there is no picture {quoted(name)}. Put it in {folders[0]}, or remove its labels.")
    if len(found) > 1:
        raise ValueError(f"{quoted(name)} could be {found[0]} or {found[1]}. Rename or remove one.")
    return found[0]
