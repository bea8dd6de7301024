"""Ending in good order on Ctrl-C, on a request to end, and when the terminal is closed."""

import signal
import threading
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager
from types import FrameType

ENDING = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


def interrupt(number: int, frame: FrameType | None = None) -> None:
    """A handler that acts like Ctrl-C, so that drafts are removed and workers ended."""
    raise KeyboardInterrupt(number)


def exit_status(interruption: KeyboardInterrupt) -> int:
    """128 and the signal's number, as a shell has it."""
    return 128 + (interruption.args[0] if interruption.args else signal.SIGINT)


@contextmanager
def handled_by(handler: Callable[[int, FrameType | None], None], always: Container[int] = ()) -> Iterator[None]:
    """For the signals that ask to end. One that is ignored, as under `nohup`, stays so, except those in `always`."""
    numbers = ENDING if threading.current_thread() is threading.main_thread() else []
    heeded = [number for number in numbers if number in always or signal.getsignal(number) != signal.SIG_IGN]
    usual = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, earlier in usual.items():
            signal.signal(number, earlier)
