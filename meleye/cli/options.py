"""Options that several commands share."""

import argparse
import re

from meleye.core.errors import InputError
from meleye.io.images import find_images


def add_detector(parser: argparse.ArgumentParser, threshold: float) -> None:
    about = "a trained or exported model, or a shipped one: for eyes, research (the default) or open"
    parser.add_argument("--model", metavar="FILE|NAME", help=about)
    parser.add_argument("--threshold", type=float, default=threshold, help="the lowest score (default: %(default)s)")


def add_finder(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--finder", metavar="FILE", help="your own finder, beside your own --model")


def add_people(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--max-people", type=int, metavar="N", help="only the N nearest people, which is quicker")
    parser.add_argument(
        "--region", type=region, metavar="X1,Y1,X2,Y2", help="search only there, in the picture's pixels"
    )


def region(text: str) -> tuple[float, float, float, float]:
    """The type of `--region 100,50,400,300`."""
    try:
        x1, y1, x2, y2 = map(float, text.replace(",", " ").split())
        if x1 < x2 and y1 < y2:
            return x1, y1, x2, y2
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(
        f"{text!r} is no region. Give left, top, right and bottom, such as 100,50,400,300."
    )


def size(text: str) -> tuple[int, int]:
    """The type of an option such as `--size 1280x720`."""
    if not (match := re.fullmatch(r"([1-9]\d*)[xX×]([1-9]\d*)", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is no size. Give width and height, such as 1280x720.")
    return int(match[1]), int(match[2])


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
