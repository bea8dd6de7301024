"""Circles, as Notre Dame's CVRL publishes them: a CSV row for each eye."""

import re
from pathlib import Path

from meleye.core.labels import LabelledImage
from meleye.core.measurements import Ellipse
from meleye.datasets.formats import names
from meleye.datasets.formats.common import parts, splits, text
from meleye.datasets.formats.common.pictures import Pictures

_COLUMNS = ("filepath", "pupil_x", "pupil_y", "pupil_r", "iris_x", "iris_y", "iris_r")
_ABSENT = text.ABSENT | {"-1", "-1.0"}


def recognises(path: Path) -> bool:
    if path.suffix.lower() not in (".csv", ".tsv", ".txt"):
        return False
    lines = text.head(path).lower().splitlines()[:50]
    return any(len(re.findall(r"\b(?:pupil|iris)[ _-]?[xyr]\b", line)) >= 3 for line in lines)


def read(*files: Path) -> list[LabelledImage]:
    pictures = Pictures()
    return [image for path in files for image in _read_file(path, pictures)]


def _read_file(path: Path, pictures: Pictures) -> list[LabelledImage]:
    images: dict[Path, LabelledImage] = {}
    split = splits.named(path.stem)
    rows = list(text.table(path, _COLUMNS))
    find = pictures.finder((cells[0] for _, cells in rows), pictures.near(path.parent))
    for line, (name, *cells) in rows:
        with text.at(path, line):
            pupil, iris = _circle(cells[:3]), _circle(cells[3:])
            if pupil is None and iris is None:
                raise ValueError("the row has no circle. Fill it in, or remove it.")
            picture = find(name)
            subject, side = names.subject_and_side(picture)
            eye = parts.EyeParts(pupil=pupil, iris=iris, attributes={"side": side}).label()
        images.setdefault(picture, LabelledImage(picture, subject=subject, split=split)).eyes.append(eye)
    return list(images.values())


def _circle(cells: list[str]) -> Ellipse | None:
    if all(cell.lower() in _ABSENT for cell in cells):
        return None
    values = text.numbers(cells)
    return parts.ellipse(values[:2] + 0.5, 2 * values[2], 2 * values[2])  # pixel centres are whole numbers there
