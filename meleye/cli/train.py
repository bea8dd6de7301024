"""`meleye train`."""

import argparse
import sys
from dataclasses import fields
from pathlib import Path

from meleye import training
from meleye.cli import label_options, stdout
from meleye.cli.quiet import use_tensorflow_backend
from meleye.pipelines.augment import Augmentation
from meleye.training.settings import RECIPES, Settings

_AUGMENTATIONS = {"all": None, "no-painting": Augmentation().without_painting(), "none": Augmentation.none()}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    label_options.add_input(parser)
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="DIR", help="the run's folder; the same command resumes it")
    add(
        "--validation",
        type=Path,
        metavar="LABELS",
        help="to choose the best epoch on (default: LABELS' own validation part, or a fifth)",
    )
    add(
        "--model", metavar="NAME|FILE", help="a name from `meleye summary`, or a .keras file (default: the shipped one)"
    )
    add("--recipe", choices=RECIPES, help="default: fine-tune, or scratch for a model with no weights")
    add("--epochs", type=int, metavar="N", help="default: 20 to fine-tune, else 50")
    add(
        "--steps-per-epoch",
        type=int,
        metavar="N",
        help="default: one pass over the pictures, at least 100 to fine-tune",
    )
    add("--batch-size", type=int, metavar="N", help="on each device (default: 32 eye crops, or 6 face mosaics)")
    add("--learning-rate", type=float, metavar="RATE", help="at its peak (default: the recipe's)")
    add("--kmeans-anchors", action="store_true", help="fit an eye model's anchors to the labels, from scratch")
    add("--augmentation", choices=_AUGMENTATIONS, default="all", help="of eyes (default: all)")
    add("--workers", type=int, metavar="N", help="that make batches (default: the spare cores beside a GPU, else 1)")
    add("--seed", type=int, default=0, help="for the split, the weights and the batches (default: 0)")


def run(args: argparse.Namespace) -> int:
    options = {field.name: getattr(args, field.name) for field in fields(Settings)}
    options["augmentation"] = _AUGMENTATIONS[args.augmentation]
    settings = Settings(**options)
    images = label_options.load(args.labels, args)
    validation = label_options.load(args.validation, args) if args.validation else None
    use_tensorflow_backend()
    try:
        finished = training.train(images, args.out, validation, settings)
    except KeyboardInterrupt:
        print("\nStopped. The same command resumes after the last whole epoch.", file=sys.stderr)
        raise
    if finished is not None:
        stdout.show(finished)
    return 0
