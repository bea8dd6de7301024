"""`meleye convert`."""

import argparse

from meleye.cli import label_input, label_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Without --out or --draw, the labels are only checked and counted."
    label_input.add_arguments(parser)
    label_output.add_arguments(parser, "coco", needs_out=False)


def run(args: argparse.Namespace) -> int:
    label_output.check(args, [args.labels])
    images = label_input.load(args.labels, args)
    label_output.check(args, [image.path for image in images])
    label_output.write(args, images)
    return 0
