"""Making batches in several processes, for a device that trains faster than one core can feed it."""

import multiprocessing
import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from meleye.pipelines.eyes import Batch

_make: Callable[[int], Batch]  # in a worker


def in_workers(
    make: Callable[[int], Batch], numbers: Iterable[int], workers: int, ahead: int, place: Callable[[np.ndarray], Any]
) -> Iterator[tuple[Any, ...]]:
    """`make(number)` for each number in order, up to `ahead` of them early, with `place` applied to each array.

    The workers are forked, so that they share the decoded pictures. Batches come back as files, since a pipe is
    read by one thread that holds Python's lock.
    """
    fork = multiprocessing.get_context("fork")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(workers, fork, initializer=_start, initargs=(make,)) as makers,
        ThreadPoolExecutor(2) as readers,
    ):

        def read(made: Future) -> tuple[Any, ...]:
            arrays = tuple(place(np.load(path)) for path in made.result())
            for path in made.result():
                os.remove(path)
            return arrays

        waiting: deque[Future] = deque()
        for number in numbers:
            waiting.append(readers.submit(read, makers.submit(_write, number, Path(folder))))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        yield from (batch.result() for batch in waiting)


def _start(make: Callable[[int], Batch]) -> None:
    global _make
    _make = make


def _write(number: int, folder: Path) -> list[Path]:
    paths = [folder / f"{number}_{part}.npy" for part in ("inputs", "targets")]
    for path, array in zip(paths, _make(number), strict=True):
        np.save(path, array)
    return paths
