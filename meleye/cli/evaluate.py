"""`meleye evaluate`."""

import argparse
import copy
import json
import sys
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from meleye import evaluation
from meleye.cli import evaluate_faces, label_options, options, stdout
from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.inference.eye_detector import THRESHOLD, EyeDetector
from meleye.io.files import check_free
from meleye.io.labelled import pixels_of

_CURVE_THRESHOLD = 0.05
_FIGURES = ("precision_recall.png", "classes.png", "errors.png", "confusion.png", "worst.png")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    label_options.add_input(parser)
    add = parser.add_argument
    add("--split", choices=("train", "val", "test", "all"), help="of a set with parts (default: test, or else val)")
    add("--model", metavar="FILE|NAME", help="a trained, exported or shipped model, such as open")
    add("--threshold", type=float, help="the lowest score (default: the detector's)")
    add("--out", type=Path, metavar="DIR", help="write curves, and for eyes confusion matrices and the worst cases")
    add("--overwrite", action="store_true", help="replace outputs that exist")
    add("--json", action="store_true", help="print one JSON object in place of the tables")
    eyes = parser.add_argument_group("eyes")
    options.add_finder(eyes)
    eyes.add_argument("--single-pass", action="store_true", help="the paper's one pass, with no zoom on each eye")
    evaluate_faces.add_arguments(parser.add_argument_group("faces"))


def run(args: argparse.Namespace) -> int:
    images = _chosen_part(label_options.load(args.labels, args), args)
    if any(len(image.faces) for image in images) and not any(image.eyes for image in images):
        return evaluate_faces.run(args, images)
    for name in _FIGURES if args.out else ():
        check_free(args.out / name, args.overwrite)

    threshold = THRESHOLD if args.threshold is None else args.threshold
    detector = EyeDetector(args.model, threshold, not args.single_pass, finder=args.finder)
    result = _evaluate(detector, images, "evaluating")
    stdout.show(json.dumps(result.to_dict()) if args.json else result)
    if args.out:
        from meleye.evaluation.plots import save_figure  # Matplotlib takes longer to import than a small set to score

        lenient = copy.copy(detector)
        lenient.threshold = min(detector.threshold, _CURVE_THRESHOLD)
        traced = _evaluate(lenient, images, "tracing the curves")
        figures = (
            evaluation.plot_precision_recall(traced),
            evaluation.plot_classes(traced),
            evaluation.plot_errors(result),
            evaluation.plot_confusion(result),
            evaluation.plot_worst(result),
        )
        for name, figure in zip(_FIGURES, figures, strict=True):
            save_figure(figure, args.out / name)
    return 0


def _chosen_part(images: list[LabelledImage], args: argparse.Namespace) -> list[LabelledImage]:
    """Pictures that a model was trained on would flatter it."""
    parts = {image.split for image in images}
    split = args.split or next((name for name in ("test", "val") if name in parts and "train" in parts), "all")
    if split == "all":
        return images
    if split not in parts:
        raise InputError(f"{args.labels} has no {split} part. Leave --split out, or give that part's own folder.")
    chosen = [image for image in images if image.split == split]
    print(f"Scoring the {split} part: {len(chosen)} of {len(images)} pictures. --split chooses.", file=sys.stderr)
    return chosen


def _evaluate(detector: EyeDetector, images: Sequence[LabelledImage], doing: str) -> evaluation.EyeEvaluation:
    progress = tqdm(images, doing, unit=" pictures", leave=False, disable=None)
    return evaluation.evaluate_eyes(images, (detector(pixels_of(image)) for image in progress))
