"""`meleye convert`."""

import argparse

from meleye.cli import label_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Without --out or --draw, the labels are only checked and counted."
    label_options.add_input(parser)
    label_options.add_output(parser, "coco", needs_out=False)


def run(args: argparse.Namespace) -> int:
    label_options.check_output(args, [args.labels])
    images = label_options.load(args.labels, args)
    label_options.check_output(args, [image.path for image in images])
    label_options.write(args, images)
    return 0
