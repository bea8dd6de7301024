"""Writing files so that nothing is overwritten by accident, and nothing is left half written."""

import errno
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from meleye.core.errors import InputError

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class OutputError(OSError):
    """An output could not be written. The message names it and says what to do."""


def check_free(path: Path, overwrite: bool = False, inputs: tuple[Path, ...] = ()) -> None:
    """Refuse an output that exists, unless `overwrite`. One of the `inputs` is refused in any case."""
    if not path.exists():
        return
    if any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is also an input. Choose another output.")
    if not overwrite:
        raise InputError(f"{path} exists already. Choose another output, or pass --overwrite.")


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
    """Yields a hidden path with the same suffix, which takes `path`'s place once the block ends without an error."""
    partial = path.with_name(f".{secrets.token_hex(4)}{''.join(path.suffixes[-2:])}")
    with naming(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)
