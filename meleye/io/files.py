"""Writing files so that nothing is overwritten by accident, and nothing is left half written."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from meleye.core.errors import InputError


def check_free(path: Path, overwrite: bool = False, inputs: tuple[Path, ...] = ()) -> None:
    """Refuse an output that exists, unless `overwrite`. One of the `inputs` is refused in any case."""
    if not path.exists():
        return
    if any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(f"{path} is also an input. Choose another output.")
    if not overwrite:
        raise InputError(f"{path} exists already. Choose another output, or pass --overwrite.")


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """Yields a hidden path with the same suffix, which takes `path`'s place once the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(4)}{''.join(path.suffixes[-2:])}")
    try:
        yield partial
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)
