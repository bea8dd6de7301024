"""The loop that the picture commands share: files in, a record for each picture out, in order."""

import argparse
import itertools
import os
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import cv2
import numpy as np
from tqdm import tqdm

from meleye.cli import options, stdout
from meleye.cli.workers import in_workers
from meleye.core.errors import InputError
from meleye.io.files import check_free, relative_paths
from meleye.io.images import IMAGE_SUFFIXES, count_pages, read_pages, write_image
from meleye.io.picture_files import within_memory

Task = tuple[str, Sequence[Path] | None]  # a file's path as given, and where each page's output goes
Job = Callable[[np.ndarray, Path | None], dict[str, Any]]  # from a picture and its output's path


@runtime_checkable
class JobPerFile(Protocol):
    """For a job that depends on which file a picture is from."""

    def for_file(self, path: str) -> Job: ...


@dataclass
class DetectAndDraw:
    """The job of `detect` and `faces`."""

    detector: Callable[[np.ndarray], Any]
    draw: Callable[[np.ndarray, Any], np.ndarray]

    def __call__(self, picture: np.ndarray, drawing: Path | None) -> dict[str, Any]:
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
    job: Job | JobPerFile,
    items: str,
    columns: Sequence[str],
    out: Path | None,
    watch: Callable[[dict[str, Any]], None] = lambda record: None,
) -> int:
    """Print `job`'s record for each picture, and return the exit status.

    Args:
        job: it pickles, for the workers. What it raises for one picture becomes that picture's error line.
        items, columns: for CSV, the record's list that gives the rows, and an item's flattened keys.
        out: the folder for outputs. Each picture is given a free `.png` path in it.
        watch: is shown each record.
    """
    if args.workers < 1:
        raise InputError(f"--workers is {args.workers}. Give 1 or more.")
    paths = options.pictures(args)
    outputs = [None] * len(paths) if out is None else _output_paths(paths, out, args.overwrite)
    page = ["page"] if args.format == "csv" and any(count_pages(path) > 1 for path in paths) else []
    table = stdout.Records(args.format, items, ["image", *page, "width", "height", *columns, "error"])
    pictures, failures, first_error = 0, 0, None
    with (
        closing(_records(job, list(zip(paths, outputs, strict=True)), args.workers)) as records,
        tqdm(total=len(paths), unit=" files", delay=0.5, disable=None) as progress,
    ):
        for record in records:
            table.write(record)
            watch(record)
            progress.update(not record.get("page"))
            pictures += 1
            failures += "error" in record
            first_error = first_error or record.get("error")
    if failures:
        print(f"meleye: {failures} of {pictures} pictures could not be used. {first_error}", file=sys.stderr)
    return int(failures > 0)


def _output_paths(paths: Sequence[str], folder: Path, overwrite: bool) -> list[list[Path]]:
    """The inputs' folders are mirrored, and `a.jpg` beside `a.bmp` gives `a.png` and `a-2.png`.

    The pages of `a.tif` give `a_0000.png`, `a_0001.png` and so on.
    """
    if not folder.is_dir() and (folder.exists() or folder.suffix.lower() in IMAGE_SUFFIXES):
        raise InputError(f"{folder} is a file's name. Give a folder for the outputs.")
    sources = [Path(os.path.abspath(path)) for path in paths]
    inputs = {os.path.realpath(source) for source in sources}
    taken: set[str] = set()  # without case, as some file systems compare names

    def free(name: Path, ending: str) -> Path:
        output, copy = folder / name.with_name(f"{name.stem}{ending}.png"), 1
        while str(output).casefold() in taken:
            copy += 1
            output = output.with_stem(f"{name.stem}{ending}-{copy}")
        check_free(output, overwrite, (output,) if os.path.realpath(output) in inputs else ())
        taken.add(str(output).casefold())
        return output

    return [
        [free(name, f"_{page:04}" if count > 1 else "") for page in range(count)]
        for name, count in zip(relative_paths(sources), map(count_pages, sources), strict=True)
    ]


def _records(job: Job | JobPerFile, tasks: Sequence[Task], workers: int) -> Generator[dict[str, Any], None, None]:
    cv2.setNumThreads(1)  # on pictures this small, OpenCV's threads cost more than they save
    if workers > 1:
        yield from in_workers(partial(_attempt, job), tasks, workers)
    else:
        yield from itertools.chain.from_iterable(_attempt(job, task) for task in tasks)


def _attempt(job: Job | JobPerFile, task: Task) -> Iterator[dict[str, Any]]:
    """A file's records. They have a `page` if there are several, so the first waits for the second."""
    records = _pages(job, task)
    start = list(itertools.islice(records, 2))
    for page, record in enumerate(itertools.chain(start, records)):
        yield {"image": task[0], **({"page": page} if len(start) > 1 else {}), **record}


def _pages(job: Job | JobPerFile, task: Task) -> Iterator[dict[str, Any]]:
    path, outputs = task
    try:
        job = job.for_file(path) if isinstance(job, JobPerFile) else job
        with within_memory(path):
            for picture, output in zip(read_pages(path), outputs or itertools.repeat(None), strict=False):
                yield job(picture, output)
    except (InputError, OSError) as error:
        yield {"error": str(error)}
