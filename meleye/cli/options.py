"""Options that several commands share."""

import argparse

from meleye.core.errors import InputError
from meleye.io.images import find_images


def add_detector(parser: argparse.ArgumentParser, threshold: float) -> None:
    about = "a trained or exported model, or the name of a shipped one (default: the fastest shipped one)"
    parser.add_argument("--model", metavar="FILE|NAME", help=about)
    parser.add_argument("--threshold", type=float, default=threshold, help="the lowest score (default: %(default)s)")


def add_pictures(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="PATH", help="pictures, or folders to search")


def pictures(args: argparse.Namespace) -> list[str]:
    """Those that the arguments of `add_pictures` name: at least one."""
    if not (paths := find_images(args.paths)):
        raise InputError(
            f"There are no pictures in {', '.join(args.paths)}. Give picture files, or folders of them; "
            "videos go to `meleye track`."
        )
    return paths
