"""Keeping the frameworks' banners off standard error. They come from C++, so no Python setting stops them."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_STDERR = 2
_lock = threading.RLock()


@contextmanager
def without_banners() -> Iterator[None]:
    """Discard what the process writes to standard error inside the block. Exceptions pass as usual."""
    with _lock, open(os.devnull, "wb") as nowhere:
        original = os.dup(_STDERR)
        os.dup2(nowhere.fileno(), _STDERR)
        try:
            yield
        finally:
            os.dup2(original, _STDERR)
            os.close(original)
