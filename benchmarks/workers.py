"""Measures the table of docs/results.md on making batches in parallel: `python benchmarks/workers.py`."""

import time
from functools import partial
from itertools import islice

import cv2
from doc_tables import markdown, processor, put

from meleye.datasets import synthetic_eyes
from meleye.pipelines.eyes import mel_yolo_batch, seeded_batch
from meleye.pipelines.sampler import EyeSampler
from meleye.pipelines.workers import in_order, spare_cores

WARM_UP, STEPS = 24, 180


def row(workers: int) -> list[str]:
    make = partial(seeded_batch, partial(mel_yolo_batch, EyeSampler(synthetic_eyes(64)), 32), 0)
    batches = in_order(make, 0, workers)
    sum(1 for _ in islice(batches, WARM_UP))
    start, spent = time.perf_counter(), time.process_time()
    rate = sum(1 for _ in islice(batches, STEPS)) / (time.perf_counter() - start)
    return [str(workers), f"{1000 * (time.process_time() - spent) / STEPS:.1f}", f"{rate:.0f}"]


if __name__ == "__main__":
    cv2.setNumThreads(1)
    cores = spare_cores() + 1
    rows = [row(count) for count in (1, 2, 4, 8, 16) if count <= cores]
    table = markdown(["workers", "the trainer's processor time for a batch of 32 crops, ms", "batches a second"], rows)
    put("results.md", "workers", f"{table}\n\nOn {cores} cores of an {processor()}, with no training beside them.")
