"""The loop that the picture commands share: files in, a record for each out, in order."""

import argparse
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from meleye.cli import options, stdout
from meleye.core.errors import InputError
from meleye.io.files import check_free, relative_paths
from meleye.io.images import IMAGE_SUFFIXES, read_image, write_image

Task = tuple[str, Path | None]  # a picture's path as given, and where its output goes
Job = Callable[[Task], dict[str, Any]]

_job: Job  # in a worker process


@dataclass
class DetectAndDraw:
    """The job of `detect` and `faces`."""

    detector: Callable[[np.ndarray], Any]
    draw: Callable[[np.ndarray, Any], np.ndarray]

    def __call__(self, task: Task) -> dict[str, Any]:
        path, drawing = task
        picture = read_image(path)
        result = self.detector(picture)
        if drawing is not None:
            write_image(drawing, self.draw(picture, result))
        return result.to_dict()


def add_arguments(parser: argparse.ArgumentParser, draw: bool = True) -> None:
    options.add_pictures(parser)
    stdout.add_format(parser)
    if draw:
        parser.add_argument("--draw", type=Path, metavar="DIR", help="write annotated copies into this folder")
    parser.add_argument("--overwrite", action="store_true", help="replace outputs that exist")
    parser.add_argument("--workers", type=int, default=1, metavar="N", help="processes; the order is kept (default: 1)")


def run(
    args: argparse.Namespace,
    job: Job,
    items: str,
    columns: Sequence[str],
    out: Path | None,
    watch: Callable[[dict[str, Any]], None] = lambda record: None,
) -> int:
    """Print `job`'s record for each picture, and return the exit status.

    Args:
        job: it pickles, for the workers. What it raises for one picture becomes that picture's error line.
        items, columns: for CSV, the record's list that gives the rows, and an item's flattened keys.
        out: the folder for outputs. Each task names a free `.png` path in it.
        watch: is shown each record.
    """
    if args.workers < 1:
        raise InputError(f"--workers is {args.workers}. Give 1 or more.")
    paths = options.pictures(args)
    outputs = [None] * len(paths) if out is None else _output_paths(paths, out, args.overwrite)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    table = stdout.Records(args.format, items, ["image", "width", "height", *columns, "error"])
    failures, first_error = 0, None
    records = _records(job, list(zip(paths, outputs, strict=True)), args.workers)
    for record in tqdm(records, total=len(paths), unit=" pictures", delay=0.5, disable=None):
        table.write(record)
        watch(record)
        failures += "error" in record
        first_error = first_error or record.get("error")
    if failures:
        print(f"meleye: {failures} of {len(paths)} pictures could not be used. {first_error}", file=sys.stderr)
    return int(failures > 0)


def _output_paths(paths: Sequence[str], folder: Path, overwrite: bool) -> list[Path]:
    """The inputs' folders are mirrored, and `a.jpg` beside `a.bmp` gives `a.png` and `a-2.png`."""
    if not folder.is_dir() and (folder.exists() or folder.suffix.lower() in IMAGE_SUFFIXES):
        raise InputError(f"{folder} is a file's name. Give a folder for the outputs.")
    sources = [Path(os.path.abspath(path)) for path in paths]
    inputs = {source.resolve() for source in sources}
    outputs: dict[str, Path] = {}  # by a name without case, as some file systems compare them
    for source in relative_paths(sources):
        output, copy = folder / source.with_suffix(".png"), 1
        while str(output).casefold() in outputs:
            copy += 1
            output = output.with_stem(f"{source.stem}-{copy}")
        check_free(output, overwrite, (output,) if output.resolve() in inputs else ())
        outputs[str(output).casefold()] = output
    return list(outputs.values())


def _records(job: Job, tasks: Sequence[Task], workers: int) -> Iterator[dict[str, Any]]:
    cv2.setNumThreads(1)  # on pictures this small, OpenCV's threads cost more than they save
    if workers == 1:
        yield from (_attempt(job, task) for task in tasks)
        return
    pool = ProcessPoolExecutor(min(workers, len(tasks)), multiprocessing.get_context("spawn"), _start_worker, (job,))
    try:
        yield from pool.map(_attempt_in_worker, tasks, chunksize=max(1, min(16, len(tasks) // (4 * workers))))
    except BrokenExecutor:
        raise OSError("A worker was killed, perhaps for want of memory. Try fewer --workers.") from None
    finally:
        pool.shutdown(cancel_futures=True)


def _attempt(job: Job, task: Task) -> dict[str, Any]:
    try:
        return {"image": task[0], **job(task)}
    except (InputError, OSError) as error:
        return {"image": task[0], "error": str(error)}


def _start_worker(job: Job) -> None:
    global _job
    _job = job
    cv2.setNumThreads(1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle


def _attempt_in_worker(task: Task) -> dict[str, Any]:
    return _attempt(_job, task)
