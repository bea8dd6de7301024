"""Making batches in several processes, for a device that trains faster than one core can feed it."""

import itertools
import multiprocessing
import os
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np

from meleye.pipelines.eyes import Batch

_BLOCK = 60  # batches that are gone through before they are shown again
_make: Callable[[int], Batch]  # in a worker


def repeated_batches(
    make: Callable[[int], Batch], repeats: int, workers: int, place: Callable[[np.ndarray], Any], first_step: int = 0
) -> Iterator[tuple[Any, ...]]:
    """The batch of each step from `first_step` on: `make(0)`, `make(1)` and so on, in blocks shown `repeats` times.

    `place` is applied to each array once, such as to keep it on the device.
    """
    blocks_done, steps_done = divmod(first_step, _BLOCK * repeats)
    fresh = _in_workers(make, blocks_done * _BLOCK, workers, place)
    while True:
        showings = itertools.tee(itertools.islice(fresh, _BLOCK), repeats)
        yield from itertools.islice(itertools.chain(*showings), steps_done, None)
        steps_done = 0


def _in_workers(
    make: Callable[[int], Batch], first: int, workers: int, place: Callable[[np.ndarray], Any]
) -> Iterator[tuple[Any, ...]]:
    """`make(number)` for each number from `first` on, up to a block of them early.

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
        for number in itertools.count(first):
            waiting.append(readers.submit(read, makers.submit(_write, number, Path(folder))))
            if len(waiting) > _BLOCK:
                yield waiting.popleft().result()


def _start(make: Callable[[int], Batch]) -> None:
    global _make
    _make = make


def _write(number: int, folder: Path) -> list[Path]:
    paths = [folder / f"{number}_{part}.npy" for part in ("inputs", "targets")]
    for path, array in zip(paths, _make(number), strict=True):
        np.save(path, array)
    return paths
