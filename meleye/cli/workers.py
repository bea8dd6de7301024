"""Worker processes that never outlive the command, and leave no drafts."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from typing import Any

import cv2

from meleye.cli import signals

# In a worker.
_work: Callable[[Any], Iterable[Any]]
_unwanted: Any


def in_workers(work: Callable[[Any], Iterable[Any]], tasks: Sequence[Any], count: int) -> Iterator[Any]:
    """What `work` yields for each task, in order. It must pickle."""
    context = multiprocessing.get_context("spawn")
    unwanted = context.RawValue("b", False)  # with no lock that a killed worker could keep
    pool = ProcessPoolExecutor(min(count, len(tasks)), context, _start, (work, unwanted))
    try:
        for results in pool.map(_do, tasks, chunksize=max(1, min(16, len(tasks) // (4 * count)))):
            yield from results
    except BrokenExecutor:
        raise OSError("A worker was killed, perhaps for want of memory. Try fewer --workers.") from None
    finally:
        unwanted.value = True
        pool.shutdown(cancel_futures=True)


def _start(work: Callable[[Any], Iterable[Any]], unwanted: Any) -> None:
    global _work, _unwanted
    _work, _unwanted = work, unwanted
    cv2.setNumThreads(1)
    for number in signals.ENDING:  # the terminal's signals are the parent's to handle
        signal.signal(number, signal.SIG_DFL if number == signal.SIGTERM else signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os.kill(os.getpid(), signal.SIGTERM)


def _do(task: Any) -> list[Any]:
    results: list[Any] = []
    if _unwanted.value:
        return results
    try:
        signal.signal(signal.SIGTERM, signals.interrupt)  # while there may be a draft
        try:
            for result in _work(task):
                results.append(result)
                if _unwanted.value:
                    break
        finally:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
    except KeyboardInterrupt:
        os._exit(1)  # the pool would send any exception back, and go on
    return results
