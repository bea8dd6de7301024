"""`meleye faces`."""

import argparse

import numpy as np

from meleye.cli import batch, options
from meleye.core.results import FACE_COLUMNS, Faces
from meleye.inference.face_detector import MAX_SIDE, THRESHOLD, FaceDetector
from meleye.io.drawing import draw_boxes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    batch.add_arguments(parser)
    options.add_detector(parser, THRESHOLD)
    add_max_side(parser)


def add_max_side(parser: argparse._ActionsContainer) -> None:
    about = "scale larger pictures down to this longer side; raise it for tiny faces (default: %(default)s)"
    parser.add_argument("--max-side", type=int, default=MAX_SIDE, metavar="PIXELS", help=about)


def run(args: argparse.Namespace) -> int:
    detector = FaceDetector(args.model, args.threshold, args.max_side)
    return batch.run(args, batch.DetectAndDraw(detector, _draw), "faces", FACE_COLUMNS, args.draw)


def _draw(picture: np.ndarray, faces: Faces) -> np.ndarray:
    return draw_boxes(picture, faces.boxes, [f"{score:.2f}" for score in faces.scores])
