"""Showing each batch several times, for a device that trains faster than its cores can feed it."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from meleye.pipelines.eyes import Batch
from meleye.pipelines.workers import in_order

_BLOCK = 60  # batches that are gone through before they are shown again


def repeated_batches(
    make: Callable[[int], Batch], repeats: int, workers: int, place: Callable[[np.ndarray], Any], first_step: int = 0
) -> Iterator[tuple[Any, ...]]:
    """The batch of each step from `first_step` on: `make(0)`, `make(1)` and so on, in blocks shown `repeats` times.

    `place` is applied to each array once, such as to keep it on the device.
    """
    blocks_done, steps_done = divmod(first_step, _BLOCK * repeats)
    # A whole block is made while the last one is shown again.
    fresh = (tuple(map(place, batch)) for batch in in_order(make, blocks_done * _BLOCK, workers, _BLOCK))
    while True:
        showings = itertools.tee(itertools.islice(fresh, _BLOCK), repeats)
        yield from itertools.islice(itertools.chain(*showings), steps_done, None)
        steps_done = 0
