"""A CSV row for each box, as Roboflow exports them: TensorFlow's with a header, and RetinaNet's without."""

import re
from collections.abc import Iterator
from pathlib import Path

from meleye.core.labels import LabelledImage
from meleye.datasets.formats.common import splits, text
from meleye.datasets.formats.common.classes import KNOWN_CLASSES, Classes
from meleye.datasets.formats.common.pictures import Pictures, check_size
from meleye.datasets.formats.common.shapes import Shape, assemble

_COLUMNS = ("filename", "xmin", "ymin", "xmax", "ymax", "class")
_SIZE = ("width", "height")
_BARE_ROW = re.compile(
    r"^[^,;\t\n]+\.[a-zA-Z]{3,4}\"?([,;\t][ \"]*[-+\d.eE]*\"?){4}[,;\t][^,;\t\n]*[,;]?$", re.MULTILINE
)


def recognises(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".tsv"):
        return False
    start = text.head(path).replace("\r", "\n")
    return _has_header(start) or (bool(_BARE_ROW.search(start)) and "bodyparts" not in start)  # DeepLabCut's


def read(*files: Path, classes: Classes = KNOWN_CLASSES) -> list[LabelledImage]:
    """A row with only a name is a picture that shows nothing."""
    pictures = Pictures()
    return assemble((pair for path in files for pair in _annotated_images(path, pictures)), classes)


def _has_header(start: str) -> bool:
    return any(len(re.findall(r"\b[xy][ _-]?m(?:in|ax)\b", line)) >= 3 for line in start.lower().split("\n")[:50])


def _annotated_images(path: Path, pictures: Pictures) -> Iterator[tuple[LabelledImage, list[Shape]]]:
    has_header = _has_header(text.head(path).replace("\r", "\n"))
    rows = list(text.table(path, _COLUMNS, optional=_SIZE) if has_header else text.cells(path))
    find = pictures.finder((cells[0] for _, cells in rows), pictures.near(path.parent))
    shapes: dict[Path, list[Shape]] = {}
    for line, cells in rows:
        with text.at(path, line):
            if not has_header and (len(cells) < len(_COLUMNS) or any(cells[len(_COLUMNS) :])):
                raise ValueError(f"the row has {len(cells)} cells. Give {', '.join(_COLUMNS)}.")
            picture, corners, name, size = find(cells[0]), cells[1:5], cells[5], cells[6:8]
            if picture not in shapes and has_header:
                check_size(picture, *text.numbers(side or "0" for side in size))
            found = shapes.setdefault(picture, [])
            if any(corners) and not name:
                raise ValueError("the box has no class. Give one, such as eye.")
            if name:
                found.append(Shape(name, "box", text.numbers(corners).reshape(2, 2), (path, line)))
    return ((LabelledImage(picture, split=splits.named(path.stem)), found) for picture, found in shapes.items())
