"""`meleye detect`."""

import argparse

from meleye.cli import batch, options
from meleye.core.results import COLUMNS
from meleye.inference.eye_detector import THRESHOLD, EyeDetector
from meleye.io.drawing import draw_eyes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    batch.add_arguments(parser)
    options.add_detector(parser, THRESHOLD)
    parser.add_argument("--single-pass", action="store_true", help="the paper's one pass, with no zoom on each eye")


def run(args: argparse.Namespace) -> int:
    detector = EyeDetector(args.model, args.threshold, refine=not args.single_pass)
    return batch.run(args, batch.DetectAndDraw(detector, draw_eyes), "eyes", COLUMNS, args.draw)
