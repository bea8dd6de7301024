"""Keeping the frameworks' banners off standard error. They come from C++, so no Python setting stops them.

This changes the whole process, which is why only the command line does it.
"""

import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr

from meleye.core.errors import InputError

_STDERR = 2


@contextmanager
def quiet_frameworks() -> Iterator[None]:
    """Inside the block, only what Python prints reaches standard error. `TF_CPP_MIN_LOG_LEVEL=0` shows the rest."""
    with ExitStack() as stack, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="PIL")  # of metadata; a broken picture has an error line of its own
        if os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3") == "3":
            terminal = stack.enter_context(_muted())
            if sys.__stderr__ and sys.stderr is sys.__stderr__:
                stream = os.fdopen(os.dup(terminal), "w", 1, sys.__stderr__.encoding, "backslashreplace")
                stack.enter_context(redirect_stderr(stream))
        yield


def import_tensorflow_quietly() -> None:
    with _muted():
        try:
            import tensorflow as tf
        except ModuleNotFoundError as error:  # an install for inference alone
            raise InputError("This command needs TensorFlow. Install it with: pip install tensorflow") from error
        tf.config.list_physical_devices()  # looking for a GPU has a banner of its own
    tf.get_logger().setLevel("ERROR")


def use_tensorflow_backend() -> None:
    """For the commands that train and export, whichever backend the user has chosen for their own scripts."""
    os.environ["KERAS_BACKEND"] = "tensorflow"
    import_tensorflow_quietly()


@contextmanager
def _muted() -> Iterator[int]:
    """Discards what is written to standard error's descriptor, and yields another that leads where it led."""
    original = os.dup(_STDERR)
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), _STDERR)
    try:
        yield original
    finally:
        os.dup2(original, _STDERR)
        os.close(original)
