"""The memory figures of docs/results.md: a short run on the corpus's labels, and on ten times as many.

python benchmarks/training_memory.py DATA

Each size runs in a process of its own. The copies are separate records of the same files, each read from disk anew.
"""

import argparse
import multiprocessing
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import meleye
from meleye.cli.quiet import import_tensorflow_quietly


def measure(labels: Path, copies: int) -> str:
    images = [image for _ in range(copies) for image in meleye.datasets.load(labels)]
    import_tensorflow_quietly()
    with tempfile.TemporaryDirectory() as folder:
        meleye.training.train(images, folder, settings=meleye.training.Settings(epochs=1, steps_per_epoch=20))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{copies}×: {len(images)} pictures, peak {peak:.0f} MB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    labels = parser.parse_args().data / "corpus/eyes/train"
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for copies in (1, 10):
            print(pool.submit(measure, labels, copies).result(), flush=True)


if __name__ == "__main__":
    main()
