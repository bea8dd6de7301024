"""`meleye demo`."""

import argparse
import itertools
from pathlib import Path

from meleye import samples
from meleye.cli import stdout
from meleye.core.results import Eye
from meleye.inference.eye_detector import EyeDetector
from meleye.io.drawing import draw_eyes
from meleye.io.files import check_free
from meleye.io.images import read_image, write_image

_ENLARGEMENT = 3  # the photograph's eyes are small


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help="for the copies (default: a new folder, meleye-demo)")
    parser.add_argument("--overwrite", action="store_true", help="replace copies that exist")


def run(args: argparse.Namespace) -> int:
    folder = args.out or _new_folder("meleye-demo")
    copies = {source: folder / f"{source.stem}.png" for source in (samples.PHOTOGRAPH, samples.CLOSE_UP)}
    for source, copy in copies.items():
        check_free(copy, args.overwrite, (source,))
    detector = EyeDetector()
    for source, copy in copies.items():
        picture = read_image(source)
        eyes = detector(picture)
        write_image(copy, draw_eyes(picture, eyes, _ENLARGEMENT))
        stdout.show(f"{source.name}: {len(eyes)} eye{'s' * (len(eyes) != 1)}, drawn in {copy}")
        for eye in eyes:
            stdout.show(f"  {_summary(eye)}")
    stdout.show("Now try your own: meleye detect photo.jpg --draw annotated")
    return 0


def _new_folder(name: str) -> Path:
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    return next(path for path in map(Path, names) if not path.exists())


def _summary(eye: Eye) -> str:
    parts = [eye.side, f"score {eye.score:.2f}", "open" if eye.open else "shut"]
    parts.append("glasses" if eye.glasses else "no glasses")
    for name, rim in (("iris", eye.iris), ("pupil", eye.pupil)):
        parts.append(f"{name} not visible" if rim is None else f"{name} {rim.diameter:.1f} px")
    return ", ".join(parts)
