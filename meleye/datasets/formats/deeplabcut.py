"""DeepLabCut's `CollectedData_*.csv`: a row for each picture, with the x and y of each body part."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from meleye.core import landmarks
from meleye.core.errors import InputError
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.datasets.formats.common import fitting, text
from meleye.datasets.formats.common.classes import KNOWN_CLASSES, Classes, Meaning, ask_about, meaning
from meleye.datasets.formats.common.parts import EyeParts
from meleye.datasets.formats.common.pictures import Pictures
from meleye.io.images import image_size

_HEADERS = ("scorer", "individuals", "bodyparts", "coords")
_PLACE = r"top|bottom|left|right|up|down|upper|lower|north|south|east|west|dorsal|ventral|nasal|temporal|[nsewtblr]|\d+"
# In `left_pupil_top` the side is the eye's, and in `pupil_left` it is a place on the rim.
_ON_A_RIM = re.compile(rf"((?:left|right|l|r)?[ _-]?(?:pupil|iris))(?:[ _-]?(?:{_PLACE})){{0,3}}")
_CHOICES = (
    "pupil or iris for a point on that rim, upper_lid or lower_lid for one on that lid, eye for one on either, "
    "a landmark such as inner_corner or pupil_centre, or other to pass it over"
)


class _Part(NamedTuple):
    column: int  # of x; y follows
    eye: tuple[str, str | None]  # the individual and the side
    slot: str | int  # a curve that the point lies on, or a landmark


def recognises(path: Path) -> bool:
    """Tables with a `likelihood` are a model's output, which a project keeps among its labels."""
    if path.suffix.lower() != ".csv":
        return False
    start = text.head(path).lower()
    return bool(re.search(r"(^|[\r\n])[\s\"]*bodyparts\b", start)) and "likelihood" not in start


def read(*files: Path, classes: Classes = KNOWN_CLASSES) -> list[LabelledImage]:
    """A picture with too few points for an eye is a region to ignore: the eye may be shut, or not labelled yet."""
    pictures = Pictures()
    originals = [path for path in files if "training-datasets" not in path.parts]  # that folder has merged copies
    images = [image for path in originals or files for image in _read_file(path, pictures, classes)]
    if images and not any(image.eyes for image in images):
        raise InputError(f"{files[0]}: no row places an eye. Label both corners, or three points around a rim.")
    return images


def _read_file(path: Path, pictures: Pictures, classes: Classes) -> Iterator[LabelledImage]:
    rows = list(text.cells(path, "scorer"))
    header = {cells[0].lower(): cells for _, cells in rows if cells[0].lower() in _HEADERS}
    with text.at(path):
        parts, first = _parts(header, classes)
    # The picture's path is one cell in older projects, and three in newer ones.
    named = [(line, "/".join(cells[:first]), cells) for line, cells in rows if cells[0].lower() not in _HEADERS]
    find = pictures.finder((name for _, name, _ in named), [*path.absolute().parents][:4])
    for line, name, cells in named:
        points: dict[tuple[str, str | None], dict[str | int, list[np.ndarray]]] = defaultdict(lambda: defaultdict(list))
        with text.at(path, line):
            if len(cells) < len(header["coords"]) or any(cells[len(header["coords"]) :]):
                raise ValueError(f"the row has {len(cells)} cells, and the header {len(header['coords'])}. Correct it.")
            for column, eye, slot in parts:
                if {cell.lower() for cell in cells[column : column + 2]} - text.ABSENT:
                    # Whole numbers are pixel centres there.
                    points[eye][slot].append(text.numbers(cells[column : column + 2]) + 0.5)
            picture = find(name)
        eyes = [label for (_, side), slots in points.items() if (label := _label(slots, side))]
        is_whole = len(eyes) == len({part.eye for part in parts})
        ignore = np.reshape([] if is_whole else [0, 0, *image_size(picture)], (-1, 4)).astype(float)
        yield LabelledImage(picture, eyes, ignore=ignore, subject=picture.absolute().parent.name)


def _parts(header: dict[str, list[str]], classes: Classes) -> tuple[list[_Part], int]:
    """The body parts that are an eye's, and the first column of numbers."""
    names, coords = header.get("bodyparts", []), [cell.lower() for cell in header.get("coords", [])]
    individuals = header.get("individuals", [""] * len(names))
    columns = [column for column, cell in enumerate(coords) if cell == "x"]
    in_pairs = bool(columns) and [*filter(None, coords[1:])] == ["x", "y"] * len(columns)
    if not in_pairs or min(len(names), len(individuals)) <= columns[-1]:
        raise ValueError(
            "it needs a row of bodyparts, and one of coords with x and y for each. Give CollectedData.csv."
        )
    meanings = {column: _meaning(names[column], classes) for column in columns}
    if unknown := list(dict.fromkeys(names[column] for column in columns if meanings[column] is None)):
        listed = ", ".join(map(text.quoted, unknown[:8]))
        raise ValueError(f"unknown body parts: {listed}. {ask_about(unknown, _CHOICES)}")
    parts = [
        _Part(column, (individuals[column], found.attributes.get("side")), _slot(found))
        for column, found in meanings.items()
        if found and found.role != "other"
    ]
    alone = [part for part in parts if part.slot == "pupil" and sum(one[1:] == part[1:] for one in parts) == 1]
    return [part._replace(slot=landmarks.PUPIL_CENTRE) if part in alone else part for part in parts], columns[0]


def _meaning(name: str, classes: Classes) -> Meaning | None:
    found = classes.meaning(name)
    if name in classes:
        return found if found.role not in ("face", "ignore", "sclera") else None
    if rim := _ON_A_RIM.fullmatch(name.lower()):
        return meaning(rim[1])
    return found if found.role in ("point", "other") else None  # `left` is no eye here


def _slot(found: Meaning) -> str | int:
    """A numbered point on a lid need not be one of seven."""
    lids = dict.fromkeys(landmarks.UPPER_LID, "upper") | dict.fromkeys(landmarks.LOWER_LID, "lower")
    return str(found.role) if found.point is None else lids.get(found.point, found.point)


def _label(slots: dict[str | int, list[np.ndarray]], side: str | None) -> EyeLabel | None:
    eye = EyeParts(attributes={"side": side} if side else {})
    for slot, points in slots.items():
        if isinstance(slot, int):
            eye.keypoints[slot] = [*points[0], 2]
    eye.pupil = fitting.fit_rim(np.array(slots["pupil"]))
    eye.iris = fitting.fit_rim(np.array(slots["iris"]), eye.pupil)
    corners = slots[landmarks.INNER_CORNER] + slots[landmarks.OUTER_CORNER]
    if slots["upper"] and slots["lower"]:
        lids = (np.array(sorted(slots[lid] + corners, key=lambda point: point[0])) for lid in ("upper", "lower"))
        eye.outline = fitting.outline_from_lids(*lids)
    elif len(ring := slots["eye"] + corners) >= 4:
        eye.outline = fitting.outline_from_ring(fitting.by_bearing(np.array(ring)))
    return eye.label() if eye.pupil or eye.iris or eye.outline is not None or len(corners) == 2 else None
