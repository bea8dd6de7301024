"""The half of `meleye evaluate` that scores faces, by the protocol that goes with the labels."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from meleye.cli import stdout
from meleye.cli.faces import add_max_side
from meleye.core.labels import LabelledImage
from meleye.core.results import Faces
from meleye.datasets.formats import fddb
from meleye.evaluation.eye_scores import format_table
from meleye.evaluation.face_rates import evaluate_faces
from meleye.evaluation.fddb import evaluate_fddb
from meleye.evaluation.wider import evaluate_wider, find_ground_truth
from meleye.inference.face_detector import THRESHOLD, FaceDetector
from meleye.inference.settings import check_threshold
from meleye.io.files import check_free
from meleye.io.labelled import pixels_of

_LOWEST_SCORE = 0.05  # where the curves end


def add_arguments(parser: argparse._ActionsContainer) -> None:
    add_max_side(parser)
    about = "WIDER FACE's easy, medium and hard lists (default: ground_truth beside WIDER_val)"
    parser.add_argument("--ground-truth", type=Path, metavar="DIR", help=about)


def run(args: argparse.Namespace, images: Sequence[LabelledImage]) -> int:
    """Print the scores of `args.model` on `images`, which came from `args.labels`, and plot them into `args.out`."""
    threshold = THRESHOLD if args.threshold is None else args.threshold
    check_threshold(threshold)
    is_fddb = fddb.recognises(args.labels)
    plots = [args.out / name for name in ("roc.png" if is_fddb else "precision_recall.png", "rates.png") if args.out]
    for path in plots:
        check_free(path, args.overwrite)
    detector = FaceDetector(args.model, min(threshold, _LOWEST_SCORE), args.max_side)

    def detect(pictures: Sequence[LabelledImage]) -> list[Faces]:
        return [detector(pixels_of(one)) for one in tqdm(pictures, unit=" pictures", delay=0.5, disable=None)]

    tables = {}
    if is_fddb:
        pictures, ellipses = zip(*fddb.read_ellipses(args.labels), strict=True)
        roc = evaluate_fddb(ellipses, detect([LabelledImage(path) for path in pictures]))
        curve = roc.curve
        tables["fddb"] = {
            kind: {f"at_{false}": 100 * roc.recall_at(false, kind == "continuous") for false in (100, 1000)}
            for kind in ("discrete", "continuous")
        }
    else:
        results = detect(images)
        curve = evaluate_faces(images, results)
        curves = {"all faces": curve.precision_recall()}
        if lists := args.ground_truth or _shared_ground_truth(images):
            curves = evaluate_wider([image.path for image in images], results, lists)
            tables["wider"] = {"ap": {setting: one.average_precision for setting, one in curves.items()}}

    if args.out:
        from meleye.evaluation.plots import (  # Matplotlib takes long to import
            plot_curves,
            plot_rates,
            plot_roc,
            save_figure,
        )

        save_figure(plot_roc(roc) if is_fddb else plot_curves(curves), plots[0])
        save_figure(plot_rates(curve), plots[1])
    scores = curve.scores(threshold)
    if args.json:
        counts = {"images": len(images), "faces": curve.faces}
        stdout.show(json.dumps({**counts, "threshold": threshold, **scores, **tables}))
    else:
        tables[f"{curve.faces} faces in {len(images)} pictures"] = {f"threshold {threshold}": scores}
        stdout.show("\n\n".join(format_table(title, table) for title, table in tables.items()))
    return 0


def _shared_ground_truth(images: Sequence[LabelledImage]) -> Path | None:
    """WIDER's lists, if every picture is one of its validation set."""
    folders = {find_ground_truth(image.path) for image in images}
    return folders.pop() if len(folders) == 1 else None
