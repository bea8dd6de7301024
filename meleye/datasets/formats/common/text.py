"""Label files as rows, tables, counted lists, JSON and XML, with errors that name the file and the place."""

import csv
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Annotated, NamedTuple, TypeVar
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import msgspec
import numpy as np

from meleye.core.errors import InputError

MAX_BYTES = 10**9
MAX_COORDINATE = 10**6
Coordinate = Annotated[float, msgspec.Meta(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
ABSENT = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-"})  # how tables spell an empty cell
_COUNT = re.compile(r"[0-9]{1,9}")
_NUMBERS = re.compile(r"[-+.,0-9e]+(\s+[-+.,0-9e]+)+", re.IGNORECASE)
_Record = TypeVar("_Record")


@contextmanager
def at(path: Path, place: int | str | None = None) -> Iterator[None]:
    """Puts the file and a line, or another place in it, before the message of any `ValueError`."""
    try:
        yield
    except ValueError as error:
        where = "" if place is None else f", line {place}" if isinstance(place, int) else f", {place}"
        raise InputError(f"{path}{where}: {error}") from None


def quoted(text: object) -> str:
    """A user's text in a message, kept to one short line."""
    return repr(str(text)[:200])


def number(word: object, finite: bool = True) -> float:
    with suppress(ValueError):
        if math.isfinite(value := float(str(word).replace("−", "-"))) or not finite:
            return value
    raise ValueError(f"{quoted(word)} is not a number. Write one such as 12.5.")


def numbers(words: Iterable[str]) -> np.ndarray:
    """(n,) finite numbers of a size that coordinates can have."""
    values = []
    for word in words:
        if not abs(value := number(word, finite=False)) <= MAX_COORDINATE:
            raise ValueError(f"{quoted(word)} is no coordinate. Give a number within ±{MAX_COORDINATE:,}.")
        values.append(value)
    return np.array(values)


def head(path: Path) -> str:
    """Enough of a file's start to tell its format. Text in another encoding is known too, so that `read` says so."""
    with path.open("rb") as file:
        return file.read(2**15).replace(b"\0", b"").decode("ascii", "ignore")


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    if path.stat().st_size > limit:
        raise InputError(f"{path} is over the limit of {limit // 10**6:,} MB for such a file. Split the labels.")
    return path.read_bytes()


def read_text(path: Path, limit: int = MAX_BYTES) -> str:
    data = read_bytes(path, limit)
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None


def rows(path: Path, strip: str | None = None) -> Iterator[tuple[int, str]]:
    """Each line that is neither blank nor a `#` comment, stripped, with its number."""
    for number, line in enumerate(re.split(r"\r\n|\r|\n", read_text(path)), 1):
        if (line := line.strip(strip)) and not re.match(r"#(\s|$)", line):
            yield number, line


def cells(path: Path, header: str = "") -> Iterator[tuple[int, list[str]]]:
    """Each row of a table that is not empty, with its line number. It starts at the first line that holds `header`."""
    lines = list(rows(path, strip=" "))
    lines = lines[next((index for index, (_, line) in enumerate(lines) if header in line), 0) :]
    delimiter = max(",;\t|", key=lines[0][1].count) if lines else ","
    for number, line in lines:
        with at(path, number):
            found = _cells(line, delimiter)
        # Where commas do not part the cells, one between digits is a decimal comma.
        if any(found):
            yield number, found if delimiter == "," else [re.sub(r"^(-?\d+),(\d+)$", r"\1.\2", cell) for cell in found]


def table(path: Path, columns: Sequence[str], optional: Sequence[str] = ()) -> Iterator[tuple[int, list[str]]]:
    """Each row's line number and its cells under `columns`, then `optional`. A title above is passed over."""
    wanted = [_column_name(column) for column in columns]
    lines = [line for _, line in islice(rows(path), 50)]
    found = cells(path, max(lines, key=lambda line: sum(name in _column_name(line) for name in wanted), default=""))
    start, header = next(found, (1, []))
    names = [_column_name(name) for name in header]
    if unclear := [column for column, name in zip(columns, wanted, strict=True) if names.count(name) != 1]:
        raise InputError(f"{path}, line {start}: the header needs one column {unclear[0]}. Give {', '.join(columns)}.")
    places = [names.index(name) if name in names else None for name in (*wanted, *map(_column_name, optional))]
    for number, row in found:
        if len(row) <= max(filter(None, places), default=0) or any(row[len(names) :]):
            raise InputError(
                f"{path}, line {number}: the row has {len(row)} cells, and the header {len(names)}. Correct it."
            )
        if row != header:
            yield number, ["" if place is None else row[place] for place in places]


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))]
    except csv.Error as error:
        raise ValueError(f"{error}. Correct the row.") from None


def _column_name(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


class Entry(NamedTuple):
    """One picture's part of a counted list."""

    line: int
    name: str
    rows: np.ndarray  # (count, columns)


def counted_entries(path: Path, layout: str, widths: tuple[int, ...]) -> Iterator[Entry]:
    """The layout of WIDER FACE and FDDB: a picture's name, a count, then that many rows of numbers.

    A row has one of `widths` numbers, and is filled with 0 to the longest.
    """
    lines = rows(path)
    count = None
    for start, name in lines:
        if count == 0 and set(name.split()) == {"0"}:  # WIDER follows a count of 0 with a row of zeros
            continue
        with at(path, start):
            if _NUMBERS.fullmatch(name):
                raise ValueError("this row is more than the count above it allows. Correct the count.")
        number, line = next(lines, (start + 1, ""))
        with at(path, number):
            if not _COUNT.fullmatch(line):
                raise ValueError(f"{quoted(line)} is no count. Give the number of faces in {quoted(name)}.")
        table = []
        for _ in range(count := int(line)):
            number, line = next(lines, (number + 1, ""))
            with at(path, number):
                if len(words := line.split()) not in widths:
                    raise ValueError(f"{quoted(line)} is not `{layout}`. Correct it, or the count above it.")
                table.append(numbers(words + ["0"] * (max(widths) - len(words))))
        yield Entry(start, name, np.reshape(table, (-1, max(widths))))


def counted_width(path: Path) -> int:
    """How many numbers the first row holds, or 0 if the file does not start like a counted list."""
    if path.suffix.lower() != ".txt" or not path.is_file():
        return 0
    lines = [line.strip() for line in head(path).splitlines() if line.strip() and not line.startswith("#")]
    if len(lines) < 3 or _NUMBERS.fullmatch(lines[0]) or not _COUNT.fullmatch(lines[1]):
        return 0
    return next((len(line.split()) for line in lines[2:] if _NUMBERS.fullmatch(line)), 0)


def parse_json(path: Path, layout: type[_Record]) -> _Record:
    """The file as a `layout`, whose fields and types it must have."""
    data = read_bytes(path)
    try:
        return msgspec.convert(json.loads(data), layout, strict=False)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: not JSON ({error.msg}). Correct or export it again.") from None
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save the file as UTF-8.") from None
    except (ValueError, RecursionError, msgspec.ValidationError) as error:
        raise InputError(f"{path}: {error}. Correct or export it again.") from None


class Node(Element):
    """An XML element that knows its line."""

    line = 0

    def required(self, attribute: str) -> str:
        if attribute not in self.attrib:
            raise ValueError(f"<{self.tag}> has no {attribute}. Add it.")
        return self.attrib[attribute]

    def below(self, path: str = "*") -> list["Node"]:
        return [node for node in self.findall(path) if isinstance(node, Node)]


def parse_xml(path: Path) -> Node:
    """The root element. A file that declares entities is refused before any is expanded or fetched."""
    parser, builder = expat.ParserCreate(), TreeBuilder(element_factory=Node)

    def start(tag: str, attributes: dict[str, str]) -> None:
        builder.start(tag, attributes).line = parser.CurrentLineNumber  # type: ignore[attr-defined]

    def check_doctype(name: str, system: str | None, public: str | None, has_declarations: bool) -> None:
        if has_declarations:
            raise ValueError("its DOCTYPE declares entities or defaults, which labels never need. Remove it")

    parser.StartElementHandler, parser.EndElementHandler = start, builder.end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, check_doctype
    data = read_bytes(path)
    try:
        parser.Parse(data, True)
    except expat.ExpatError as error:
        problem = expat.ErrorString(error.code)
        raise InputError(f"{path}, line {error.lineno}: not XML ({problem}). Correct it, and save as UTF-8.") from None
    except (ValueError, LookupError) as error:
        raise InputError(f"{path}, line {parser.CurrentLineNumber}: {error}.") from None
    root = builder.close()
    assert isinstance(root, Node)
    return root
