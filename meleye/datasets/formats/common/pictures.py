"""Finding the picture that a label belongs to, and never a namesake of it."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from itertools import takewhile
from pathlib import Path

from meleye.datasets.formats.common import splits
from meleye.datasets.formats.common.text import quoted
from meleye.io.files import files_under
from meleye.io.images import IMAGE_SUFFIXES, image_size

_PICTURE_FOLDERS = ("images", "image", "imgs", "img", "jpegimages", "pictures", "originals")
_LABEL_FOLDERS = ("annotation", "label", "xml", "json", "groundtruth", "ground_truth")
_LABEL_WORD = re.compile(r"(?<![a-z])(masks?|labels?|annotations?|ground_?truth|gt|segmentation(class|s)?)(?![a-z])")
_ABSOLUTE = re.compile(r"[/~]|[a-zA-Z]+:/")
_CASIA_NAME = re.compile(r"s[1-6]\d{3}[lrd]\d\d\.\w+")


class Pictures:
    """Looks for pictures without regard to case, and lists each folder once. Failures are `ValueError`s."""

    def __init__(self) -> None:
        self._listing, self._tree, self.near = cache(_listing), cache(_tree), cache(self._near)

    def child(self, folder: Path, name: str) -> Path | None:
        """The file or folder of that name."""
        return self._listing(folder).get(_plain(name))

    def _near(self, folder: Path) -> list[Path]:
        """Where the pictures may be for labels in `folder`: there, in `images` there, or in `images` beside it."""
        homes, whole = [folder], Path(os.path.abspath(folder))
        if whole.name.lower().startswith(_LABEL_FOLDERS):
            homes.append(whole.parent)
        below = [found for home in homes for name in _PICTURE_FOLDERS if (found := self.child(home, name))]
        return [folder, *filter(None, [paired_folder(whole)]), *below, *homes[1:]]

    def finder(self, names: Iterable[str], folders: Sequence[Path]) -> Callable[[str], Path]:
        """A function from any of one file's `names` to its picture.

        The names all start from one place: the first of `folders` that has any of them. So a picture that is missing
        there is an error, whatever lies elsewhere.
        """
        paths = [_slashed(name) for name in names]
        relative, absolute = (
            self._start([path.split("/") for path in paths if bool(_ABSOLUTE.match(path)) == kind], folders)
            for kind in (False, True)
        )
        return lambda name: (absolute if _ABSOLUTE.match(path := _slashed(name)) else relative)(path)

    def labelled_by(self, labels: Path, name: str) -> Path:
        """The picture named like its label file, or else `name`, which goes stale when a pair is renamed."""
        folders, stated = self.near(labels.parent), labels.parent / _slashed(name)
        if stated.stem == labels.stem and os.path.isfile(stated):
            return stated
        alike, name = self.all_with_stem(labels.stem, folders), name or labels.stem
        return alike[0] if len(alike) == 1 else self.finder([name], folders)(name)

    def with_stem(self, stem: str, folders: Sequence[Path]) -> Path:
        """The one picture whose name is `stem` and any picture's suffix."""
        found = self.all_with_stem(stem, folders) or self._casia(f"{stem}.jpg", folders)
        if len(found) > 1:
            raise ValueError(f"{quoted(stem)} could be {found[0]} or {found[1]}. Rename or remove one.")
        return found[0] if found else _missing(f"{stem}.*", folders[0])

    def all_with_stem(self, stem: str, folders: Iterable[Path]) -> list[Path]:
        """Those directly in the first of `folders` that has any."""
        for folder in folders:
            if found := [path for suffix in sorted(IMAGE_SUFFIXES) if (path := self.child(folder, stem + suffix))]:
                return found
        return []

    def _start(self, paths: list[list[str]], folders: Sequence[Path]) -> Callable[[str], Path]:
        """Leading folders that all `paths` share may be another machine's, or lead to the folder at hand."""
        levels = zip(*(parts[:-1] for parts in paths), strict=False)
        shared = [names[0] for names in takewhile(lambda names: len(set(names)) == 1, levels)]
        is_absolute = bool(paths and _ABSOLUTE.match("/".join(paths[0])))
        for dropped in range(len(shared) + 1):
            for folder in folders:
                may_drop = not dropped or is_absolute or _plain(shared[dropped - 1]) == _plain(folder.absolute().name)
                if may_drop and any(self._at(folder, parts[dropped:]) for parts in paths):
                    return partial(self._find, [folder], dropped)
        return partial(self._find, folders, 0)

    def _find(self, folders: Sequence[Path], dropped: int, path: str) -> Path:
        parts = path.split("/")[dropped:]
        if found := self._at(folders[0], parts):
            return found
        below = self._casia(parts[-1], folders)
        return below[0] if len(below) == 1 else _missing("/".join(parts), folders[0])

    def _at(self, folder: Path, parts: list[str]) -> Path | None:
        if os.path.isfile(exact := folder / "/".join(parts)):
            return exact
        found: Path | None = folder
        for part in parts:
            found = found and (found / part if part in (".", "..") else self.child(found, part))
        return found if found and found.is_file() else None

    def _casia(self, name: str, folders: Sequence[Path]) -> list[Path]:
        """CASIA's names hold the subject and are unique, and its labels leave out the subjects' folders."""
        homes = {folder for folder in folders if folder.name.lower() in _PICTURE_FOLDERS and folder.is_dir()}
        is_unique = _CASIA_NAME.fullmatch(name := name.lower())
        return [path for home in homes if is_unique and (path := self._tree(home).get(name))]


def paired_folder(folder: Path) -> Path | None:
    """The pictures' folder that mirrors a folder of labels: `images/a` for `masks/a`, `images_val` for `masks_val`."""
    for home in [folder, *folder.parents][:4]:
        name = home.name.lower()
        if name in _PICTURE_FOLDERS:
            break
        if not (word := _LABEL_WORD.search(name)):
            continue
        before, after = name[: word.start()], name[word.end() :]
        pairs, rest = [before + paired + after for paired in _PICTURE_FOLDERS], (before + after).strip("_- ")
        if splits.named(rest):
            pairs.append(rest)
        if not after or splits.named(rest):
            pairs += _PICTURE_FOLDERS
        beside = _listing(home.parent)
        if found := next((beside[paired] for paired in pairs if paired in beside), None):
            return found / folder.relative_to(home)
    return None


def is_label_folder(folder: Path) -> bool:
    return bool(_LABEL_WORD.fullmatch(folder.name.lower().rpartition("_")[2]))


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


def _listing(folder: Path) -> dict[str, Path]:
    return {_plain(name): folder / name for name in sorted(os.listdir(folder))} if os.path.isdir(folder) else {}


def _tree(folder: Path) -> dict[str, Path]:
    return {path.name.lower(): path for path in map(Path, files_under(folder))}


def _slashed(name: str) -> str:
    return re.sub(r"[\\/]+", "/", name.strip())


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()  # macOS stores accents apart from their letters


def _missing(name: str, folder: Path) -> Path:
    raise ValueError(f"there is no picture {quoted(name)}. Put it in {folder}, or remove its labels.")
