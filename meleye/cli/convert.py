"""`meleye convert`."""

import argparse
from pathlib import Path

from meleye.cli import label_output
from meleye.datasets.loading import FORMATS, load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Without --out or --draw, the labels are only checked and counted."
    parser.add_argument("labels", type=Path, metavar="LABELS", help="a label file, or a folder with labels")
    parser.add_argument(
        "--format", choices=FORMATS, metavar="NAME", help=f"of LABELS, to settle a doubt: {', '.join(FORMATS)}"
    )
    label_output.add_arguments(parser, "coco", needs_out=False)


def run(args: argparse.Namespace) -> int:
    label_output.check(args, [args.labels])
    images = load(args.labels, args.format)
    label_output.check(args, [image.path for image in images])
    label_output.write(args, images)
    return 0
