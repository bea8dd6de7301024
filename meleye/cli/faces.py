"""`meleye faces`."""

import argparse

from meleye.cli import batch, options
from meleye.core.results import FACE_COLUMNS
from meleye.inference.face_detector import MAX_SIDE, THRESHOLD, FaceDetector
from meleye.io.drawing import draw_faces


def add_arguments(parser: argparse.ArgumentParser) -> None:
    batch.add_arguments(parser)
    options.add_detector(parser, THRESHOLD)
    add_max_side(parser)


def add_max_side(parser: argparse._ActionsContainer) -> None:
    about = "scale larger pictures down to this longer side; raise it for tiny faces (default: %(default)s)"
    parser.add_argument("--max-side", type=int, default=MAX_SIDE, metavar="PIXELS", help=about)


def run(args: argparse.Namespace) -> int:
    detector = FaceDetector(args.model, args.threshold, args.max_side)
    return batch.run(args, batch.DetectAndDraw(detector, draw_faces), "faces", FACE_COLUMNS, args.draw)
