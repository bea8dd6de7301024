"""Circles, as Notre Dame's CVRL publishes them: a CSV row for each eye."""

import re
from pathlib import Path

from meleye.core.labels import LabelledImage
from meleye.core.measurements import Ellipse
from meleye.datasets.formats import names, parts, text
from meleye.datasets.formats.pictures import Pictures

_COLUMNS = ("filepath", "pupil_x", "pupil_y", "pupil_r", "iris_x", "iris_y", "iris_r")
_ABSENT = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "-1", "-1.0"}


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
    for line, (name, *cells) in text.table(path, _COLUMNS):
        with text.at(path, line):
            pupil, iris = _circle(cells[:3]), _circle(cells[3:])
            if pupil is None and iris is None:
                raise ValueError("the row has no circle. Fill it in, or remove it.")
            picture = pictures.named(name, pictures.near(path))
            subject, side = names.subject_and_side(picture)
            eye = parts.EyeParts(pupil=pupil, iris=iris, facts={"side": side}).label()
        images.setdefault(picture, LabelledImage(picture, subject=subject)).eyes.append(eye)
    return list(images.values())


def _circle(cells: list[str]) -> Ellipse | None:
    if all(cell.lower() in _ABSENT for cell in cells):
        return None
    values = text.numbers(cells)
    return parts.ellipse(values[:2] + 0.5, 2 * values[2], 2 * values[2])  # pixel centres are whole numbers there
