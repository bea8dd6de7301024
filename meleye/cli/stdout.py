"""Standard output, which may be a file on a full disk or a pipe that its reader has closed."""

import argparse
import errno
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from meleye.io.files import naming
from meleye.reports.tables import CsvRows, JsonLines


def add_format(parser: argparse.ArgumentParser) -> None:
    about = "of the results, which go to standard output: keep them with > FILE (default: json)"
    parser.add_argument("--format", choices=("json", "csv"), default="json", help=about)


class Records:
    """Prints each record at once: as a JSON line, or as a CSV row for each item in its list `items`."""

    def __init__(self, format: str, items: str, columns: Sequence[str]) -> None:
        with _printing():
            self._table = CsvRows(sys.stdout, items, columns) if format == "csv" else JsonLines(sys.stdout)

    def write(self, record: Mapping[str, Any]) -> None:
        with _printing():
            self._table.write(record)


def show(text: object) -> None:
    """Print a line or a table at once."""
    with _printing():
        print(text, flush=True)


@contextmanager
def _printing() -> Iterator[None]:
    with naming("Standard output"):
        try:
            yield
        except OSError as error:
            # Drop what is left, or Python would try it again on exit and print that failure too.
            with suppress(OSError), open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), sys.stdout.fileno())
            if error.errno == errno.EINVAL:  # Windows's word for it
                raise BrokenPipeError from error
            raise
