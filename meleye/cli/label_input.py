"""What `convert`, `train` and `evaluate` share: the options that say how to read labels."""

import argparse
import re
from pathlib import Path

from meleye.core.labels import LabelledImage
from meleye.datasets import loading

_PAIR = re.compile(r"([^=]+)=([^=,]+)(?:,|$)")  # a colour before the = has commas


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("labels", type=Path, metavar="LABELS", help="a file or folder of eye or face labels")
    add = parser.add_argument_group("where the labels leave a doubt").add_argument
    add("--format", choices=loading.FORMATS, metavar="NAME", help="one of: %(choices)s")
    add(
        "--classes",
        nargs="+",
        action="extend",
        type=_pairs,
        default=[],
        metavar="THEIRS=NAME",
        help="what a class, or a mask's value or colour, stands for: Pupila=pupil 1=iris 255,0,0=pupil Ceja=other",
    )
    add("--origin", type=int, choices=(0, 1), help="whether Pascal VOC's boxes count pixels from 0 or from 1")


def load(path: Path, args: argparse.Namespace) -> list[LabelledImage]:
    return loading.load(path, args.format, dict(pair for pairs in args.classes for pair in pairs), args.origin)


def _pairs(text: str) -> list[tuple[str, str]]:
    if not text or _PAIR.sub("", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not THEIRS=NAME, such as Pupila=pupil. Give LABELS first.")
    return _PAIR.findall(text)
