"""`meleye detect`."""

import argparse
from functools import partial

from meleye.cli import batch, options
from meleye.core.results import COLUMNS
from meleye.inference.eye_detector import THRESHOLD, EyeDetector
from meleye.inference.settings import DetectorSettings
from meleye.io.drawing import draw_eyes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    batch.add_arguments(parser)
    options.add_detector(parser, THRESHOLD)
    options.add_finder(parser)
    options.add_people(parser)
    parser.add_argument("--small-faces", action="store_true", help="search at full size, for faces down to 20 pixels")
    parser.add_argument("--single-pass", action="store_true", help="the paper's one pass: the network's own points")


def run(args: argparse.Namespace) -> int:
    settings = DetectorSettings(finest_scale=1) if args.small_faces else None
    detector = EyeDetector(
        args.model,
        args.threshold,
        not args.single_pass,
        max_people=args.max_people,
        finder=args.finder,
        settings=settings,
    )
    return batch.run(
        args, batch.DetectAndDraw(partial(detector, region=args.region), draw_eyes), "eyes", COLUMNS, args.draw
    )
