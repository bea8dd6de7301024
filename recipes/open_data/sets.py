"""Every set that the open weights learn from. Each step keeps its result in a folder, and is done only once."""

import itertools
import pickle
import subprocess
import sys
import venv
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from engine import shots
from engine.head import can_be_lifted
from engine.render import render

from meleye.core.labels import LabelledImage
from meleye.io.files import writing
from meleye.pipelines.workers import in_order, spare_cores
from open_data import scenes, sources
from open_data.labelling import Portrait, label_portraits, without_faces

Sets = dict[str, list[LabelledImage]]
COUNTS = {"close_ups": 8000, "headsets": 3000, "drivers": 3000, "turned": 2000, "clutter": 200, "groups": 800}
_LEAST_WIDTHS = {shots.close_up: 36, shots.headset: 36, shots.driver: 24, shots.turned_face: 24}  # of a portrait's eyes
_HERE = Path(__file__).parent


def load_open(clones: Path, folder: Path, teachers: Path | None = None) -> Sets:
    """Fetch, label and render. `teachers` is a Python that has teachers.txt installed; by default one is set up."""
    folders = _folders(folder)
    if waiting := [name for name in folders if not (folders[name] / "teachers.npz").exists()]:
        for name in waiting:
            extract(sources.SOURCES[name], clones, folders[name])
        python = teachers or _install_teachers(folder / "teachers")
        subprocess.run([python, _HERE / "teachers.py", *(folders[name] for name in waiting)], check=True)
    sets = labelled(folder)
    return sets | made(folder, sets)


def labelled(folder: Path) -> Sets:
    """The sources' own pictures, once the teachers have seen them."""
    return kept(folder / "labelled.pickle", partial(_label, _folders(folder)))


def made(folder: Path, sets: Sets | None = None) -> Sets:
    """The pictures that are rendered from those `sets`, or pasted together."""
    return kept(folder / "made.pickle", lambda: _make(sets or labelled(folder)))


def extract(source: sources.Source, clones: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, pixels in sources.pictures(source, sources.fetch(source, clones)):
        cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, 95])[1].tofile(folder / f"{name}.jpg")


def rendered(sets: Sets, draw: Callable[..., shots.Shot], count: int, **fixed: Any) -> list[LabelledImage]:
    """About `count` pictures of the portraits in `sets`, in shots that `draw` chooses but for their `fixed` fields."""
    portraits = [one for one in _portraits(sets) if can_be_lifted(one, _LEAST_WIDTHS[draw])]
    make = partial(_render_portrait, portraits, draw, -(-count // len(portraits)), fixed)
    with closing(in_order(make, 0, spare_cores() + 1)) as each:
        pictures = itertools.chain.from_iterable(itertools.islice(each, len(portraits)))
        return [one for one in pictures if any(eye.visible for eye in one.eyes)]


def _render_portrait(
    portraits: Sequence[Portrait], draw: Callable[..., shots.Shot], count: int, fixed: dict[str, Any], number: int
) -> list[LabelledImage]:
    generators = (np.random.default_rng([number, shot]) for shot in range(count))
    portrait = portraits[number % len(portraits)]
    return [render(portrait, shots.Shot(**vars(draw(rng)) | fixed), rng) for rng in generators]


def _folders(folder: Path) -> dict[str, Path]:
    return {name: folder / "pictures" / name for name in sources.SOURCES}


def _label(folders: Mapping[str, Path]) -> Sets:
    of_faces = {name: folder for name, folder in folders.items() if sources.SOURCES[name].has_faces}
    empty = [image for name, folder in folders.items() if name not in of_faces for image in without_faces(folder)]
    return label_portraits(of_faces) | {"no_eyes": empty}


def _make(sets: Sets) -> Sets:
    rng = np.random.default_rng(0)
    new = {
        "close_ups": rendered(sets, shots.close_up, COUNTS["close_ups"]),
        "headsets": rendered(sets, shots.headset, COUNTS["headsets"]),
        "drivers": rendered(sets, shots.driver, COUNTS["drivers"]),
        "turned": rendered(sets, shots.turned_face, COUNTS["turned"]),
        "clutter": [scenes.clutter(sets["no_eyes"], rng) for _ in range(COUNTS["clutter"])],
    }
    faces, backgrounds = [*_portraits(sets), *new["turned"][::3]], sets["no_eyes"] + new["clutter"]
    return new | {"groups": [scenes.group(faces, backgrounds, rng) for _ in range(COUNTS["groups"])]}


def _portraits(sets: Sets) -> list[Portrait]:
    return [image for images in sets.values() for image in images if isinstance(image, Portrait)]


def kept(path: Path, make: Callable[[], Sets]) -> Sets:
    """What `make` gives, or gave in an earlier run."""
    if not path.exists():
        with writing(path) as draft, draft.open("wb") as file:
            pickle.dump(make(), file)
    with path.open("rb") as file:
        return pickle.load(file)


def _install_teachers(folder: Path) -> Path:
    venv.create(folder, with_pip=True)
    python = folder / ("Scripts" if sys.platform == "win32" else "bin") / "python"
    subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", _HERE / "teachers.txt"], check=True)
    return python
