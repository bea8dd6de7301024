"""What the commands share for labels: the options that read them, and those that write and draw them."""

import argparse
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.datasets import loading, saving
from meleye.io.drawing import draw_labels
from meleye.io.images import write_image
from meleye.io.labelled import pixels_of

_SMALLEST_DRAWING = 640  # pixels along the longer side, so that 29 points can be told apart
_PAIR = re.compile(r"([^=]+)=([^=,]+)(?:,|$)")  # a colour before the = has commas


def add_input(parser: argparse.ArgumentParser) -> None:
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


def add_output(parser: argparse.ArgumentParser, default_format: str, needs_out: bool) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="DIR", required=needs_out, help="write the labels here, with the pictures"
    )
    parser.add_argument(
        "--to", choices=saving.WRITERS, default=default_format, help="the format to write (default: %(default)s)"
    )
    parser.add_argument("--draw", type=Path, metavar="DIR", help="draw the labels on copies of the pictures here")
    parser.add_argument("--overwrite", action="store_true", help="replace files in folders that are not empty")


def check_output(args: argparse.Namespace, inputs: Sequence[Path]) -> None:
    """Refuse the outputs before any work is done."""
    for folder in filter(None, (args.out, args.draw)):
        saving.check_folder(folder, args.overwrite, inputs)
    if args.out and args.draw and args.draw.resolve().is_relative_to(args.out.resolve()):
        raise InputError(f"Drawings in {args.out} would be taken for the set's pictures. Give --draw another folder.")


def write(args: argparse.Namespace, images: Sequence[LabelledImage]) -> None:
    eyes, faces = sum(len(image.eyes) for image in images), sum(len(image.faces) for image in images)
    print(f"{len(images):,} pictures, {eyes:,} eyes, {faces:,} faces", file=sys.stderr)
    if args.out:
        saving.save(images, args.out, args.to, args.overwrite)
        print(f"Wrote {args.to} labels and their pictures to {args.out}", file=sys.stderr)
    if args.draw:
        progress = tqdm(images, unit=" pictures", delay=0.5, disable=None)
        for image, name in zip(progress, saving.file_names(images), strict=True):
            picture = pixels_of(image)
            scale = max(1, _SMALLEST_DRAWING / max(picture.shape))
            write_image(args.draw / name.with_suffix(".png"), draw_labels(picture, image, scale))
        print(f"Drew them in {args.draw}", file=sys.stderr)
