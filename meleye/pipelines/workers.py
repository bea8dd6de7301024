"""Making batches ahead of the trainer, in order, in a thread or in several processes.

The processes are new interpreters that run this file. `multiprocessing` would either fork, which is unsafe beside
TensorFlow and on macOS, or run the user's script again in each. A worker ends when its pipe closes, so none outlives
even a killed trainer.
"""

import itertools
import mmap
import os
import pickle
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import IO, Any, TypeVar

import cv2

from meleye.core.errors import InputError

T = TypeVar("T")

_AHEAD = 4  # batches of each worker
_ALIGNMENT = 64  # bytes, of each array in the shared file
# Ctrl-C is the trainer's to handle, also while a worker is still importing.
_START = (
    "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); from meleye.pipelines.workers import serve; serve()"
)
_ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def spare_cores() -> int:
    """Those that this process may use, less one for the trainer."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, cores - 1)


def check_workers(workers: int | None) -> None:
    if workers is not None and not (isinstance(workers, int) and workers > 0):
        raise InputError(f"workers is {workers!r}. Give a whole number above 0.")


def in_order(make: Callable[[int], T], first: int, workers: int, ahead: int = 0) -> Generator[T, None, None]:
    """`make(first)`, `make(first + 1)` and so on, without end. One worker is a thread; for more, `make` must pickle.

    Each worker keeps a few batches ready, and together at least `ahead`.
    """
    with ExitStack() as stack:
        threads = [ThreadPoolExecutor(1) for _ in range(workers)]
        for thread in threads:
            stack.callback(thread.shutdown, wait=False, cancel_futures=True)
        makers = [make] if workers == 1 else _start(make, first, workers, stack)
        waiting: deque[Future] = deque()
        for step in itertools.count(first):
            worker = _owner(step, workers)
            waiting.append(threads[worker].submit(makers[worker], step))
            if len(waiting) > max(ahead, _AHEAD * workers):
                yield waiting.popleft().result()


def _owner(step: int, workers: int) -> int:
    """The turns shift in each round, or one worker would get all the slowest kind of batch."""
    return (step + step // workers) % workers


def _start(make: Callable[[int], Any], first: int, workers: int, stack: ExitStack) -> list[Callable[[int], Any]]:
    """For each new process, a call that gives its next batch."""
    environment = os.environ | _ONE_THREAD | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    readers: list[Callable[[int], Any]] = []
    with tempfile.TemporaryFile() as shared:
        _write_shared(make, shared)
        for worker in range(workers):
            command = [sys.executable, "-P", "-c", _START, str(first), str(worker), str(workers)]
            process = subprocess.Popen(command, stdin=shared, stdout=subprocess.PIPE, env=environment)
            stack.enter_context(process)
            stack.callback(process.kill)
            readers.append(lambda _, pipe=process.stdout: _receive(pipe))  # type: ignore[misc]
    return readers


def _receive(pipe: IO[bytes]) -> Any:
    try:
        batch = pickle.load(pipe)
    except (EOFError, pickle.UnpicklingError):
        raise OSError("A worker that makes batches has ended, perhaps for want of memory. Try fewer workers.") from None
    if isinstance(batch, Exception):
        raise batch
    return batch


def _write_shared(make: Callable[[int], Any], file: IO[bytes]) -> None:
    """Arrays are stored beside the pickle, so that all workers map one copy of the decoded pictures."""
    buffers: list[pickle.PickleBuffer] = []
    content = pickle.dumps(make, 5, buffer_callback=buffers.append)
    pickle.dump((content, [buffer.raw().nbytes for buffer in buffers]), file)
    for buffer in buffers:
        file.write(bytes(-file.tell() % _ALIGNMENT))
        file.write(buffer.raw())
    file.flush()


def _read_shared(descriptor: int) -> Callable[[int], Any]:
    mapped = mmap.mmap(descriptor, 0, access=mmap.ACCESS_READ)
    content, sizes = pickle.loads(mapped)
    view, end, buffers = memoryview(mapped), len(mapped), []
    for size in reversed(sizes):
        start = (end - size) // _ALIGNMENT * _ALIGNMENT
        buffers.append(view[start : start + size])
        end = start
    return pickle.loads(content, buffers=reversed(buffers))


def _own_batches(first: int, worker: int, workers: int) -> Iterator[Any]:
    """They end with the error, if there is one."""
    try:
        make = _read_shared(sys.stdin.fileno())
        yield from (make(step) for step in itertools.count(first) if _owner(step, workers) == worker)
    except Exception as error:
        yield error


def serve() -> None:
    """A worker's life. Its input is the shared file, and its output the batches."""
    cv2.setNumThreads(1)
    with suppress(OSError), os.fdopen(os.dup(1), "wb") as pipe:  # the trainer has gone
        os.dup2(2, 1)  # whatever a library prints
        for batch in _own_batches(*map(int, sys.argv[1:])):
            pickle.dump(batch, pipe, 5)
            pipe.flush()
