"""Random batches that a resumed run can pick up where it stopped."""

import itertools
from collections.abc import Callable, Iterator

import numpy as np
import tensorflow as tf

from meleye.pipelines.eyes import Batch


def seeded_batches(
    make: Callable[[int, np.random.Generator], Batch], signature: tuple, length: int, seed: int, first_step: int
) -> tf.data.Dataset:
    """`length` batches an epoch, each `make(step, rng)`. The generator depends only on the seed and the step."""
    numbers = itertools.count(first_step)

    def epoch() -> Iterator[Batch]:
        for step in itertools.islice(numbers, length):
            yield make(step, np.random.default_rng([seed, step]))

    dataset = tf.data.Dataset.from_generator(epoch, output_signature=signature)
    return dataset.apply(tf.data.experimental.assert_cardinality(length)).prefetch(4)
