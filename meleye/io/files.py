"""Finding files so that none is missed, and writing them so that none is overwritten by accident or half written."""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath

from meleye.core.errors import InputError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class OutputError(OSError):
    """An output could not be written. The message names it and says what to do."""


def files_under(folder: str | os.PathLike, unreadable: Callable[[str], object] | None = None) -> list[str]:
    """The files in `folder` and then in its subfolders, in order of name, hidden ones aside. Links are followed once.

    Args:
        unreadable: is given each folder that cannot be listed, and each link that leads nowhere. By default the first
            is an `InputError`, since files would be missed.
    """
    unreadable = unreadable or _refuse
    files, seen = [], set()
    walk = os.walk(str(folder), onerror=lambda error: unreadable(error.filename), followlinks=True)
    for parent, subfolders, names in walk:
        if (real := os.path.realpath(parent)) in seen:
            subfolders.clear()
            continue
        seen.add(real)
        subfolders[:] = sorted(name for name in subfolders if not name.startswith((".", "__MACOSX")))
        for path in (os.path.join(parent, name) for name in sorted(names) if not name.startswith(".")):
            if os.path.isfile(path):
                files.append(path)
            elif not os.path.exists(path):
                unreadable(path)
    return files


def _refuse(path: str) -> None:
    raise InputError(f"{path} cannot be opened. Check its permissions, or where it leads if it is a link.")


def relative_paths(paths: Sequence[PurePath]) -> list[Path]:
    """Absolute `paths`, from the deepest folder that holds them all. Several drives each get a folder, such as `C`."""
    shared = 0
    for names in zip(*(path.parent.parts for path in paths), strict=False):
        if len(set(names)) > 1:
            break
        shared += 1
    if shared:
        return [Path(*path.parts[shared:]) for path in paths]
    return [Path("".join(filter(str.isalnum, path.drive)), *path.parts[1:]) for path in paths]


def check_free(path: Path, overwrite: bool = False, inputs: tuple[Path, ...] = ()) -> None:
    """Refuse an output that exists, unless `overwrite`. One of the `inputs` is refused in any case."""
    if not path.exists():
        return
    if any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is also an input. Choose another output.")
    if not overwrite:
        raise InputError(
            f"{path} exists already. Choose another output, or pass --overwrite (overwrite=True in Python)."
        )


@contextmanager
def naming(output: Path | str) -> Iterator[None]:
    """Puts `output` and a remedy into an `OSError`, which on its own names a hidden draft or no file at all."""
    try:
        yield
    except (OutputError, BrokenPipeError):  # another output's, or a reader that has had enough
        raise
    except OSError as error:
        remedy = "Free some space, or write to another disk" if error.errno in _NO_ROOM else "Choose another output"
        named = OutputError(f"{output} cannot be written ({error.strerror or error}). {remedy}.")
        named.errno = error.errno
        raise named from error


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yields a hidden path with the same suffix, which takes `path`'s place once the block ends without an error.

    Write a file there, or make a folder. If `path` is a folder already, it gains the new files and keeps its others.
    """
    name = f".{secrets.token_hex(4)}{''.join(path.suffixes[-2:])}"
    with naming(path):
        partial = (path if path.is_dir() else path.parent) / name  # a folder may be a disk of its own
        partial.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            _move(partial, path)
        finally:
            if partial.is_dir():
                shutil.rmtree(partial)
            partial.unlink(missing_ok=True)


def _move(source: Path, target: Path) -> None:
    """Folders go whole where they can, and before the files that list what is in them."""
    if not (source.is_dir() and target.is_dir()):
        os.replace(source, target)
        return
    for child in sorted(source.iterdir(), key=lambda child: (child.is_file(), child.name)):
        _move(child, target / child.name)
