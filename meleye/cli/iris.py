"""`meleye iris`."""

import argparse
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from meleye.cli import batch, options
from meleye.inference.eye_detector import THRESHOLD, EyeDetector
from meleye.iris.enrolment import IrisEnroller
from meleye.iris.quality import MIN_DIAMETER, Margins

_COLUMNS = [
    *("verdict", "reasons", "side", "glasses", "open", "score", "iris_centre_x", "iris_centre_y", "iris_diameter"),
    *("usable_share", "sharpness", "dilation", "off_axis", "gaze_yaw", "gaze_pitch"),
    *(f"margins_{edge}" for edge in Margins._fields),
    *(f"files_{name}" for name in ("iris", "periocular", "unwrapped", "mask")),
]


@dataclass
class _Enrol:
    enroller: IrisEnroller
    overwrite: bool
    for_csv: bool

    def __call__(self, picture: np.ndarray, output: Path | None) -> dict[str, Any]:
        eyes = []
        for number, sample in enumerate(self.enroller(picture), 1):
            eye = sample.to_dict()
            if self.for_csv:
                eye["reasons"] = "; ".join(sample.reasons)
            if output is not None:
                paths = sample.save(output.with_name(f"{output.stem}_{number}_{sample.eye.side}"), self.overwrite)
                eye["files"] = {name: str(written) for name, written in paths.items()}
            eyes.append(eye)
        return {"width": picture.shape[1], "height": picture.shape[0], "eyes": eyes}


class _Tally:
    """The verdicts in a line, since they are hard to spot in the records."""

    def __init__(self) -> None:
        self.eyes = self.accepted = 0
        self.reasons: Counter[str] = Counter()

    def add(self, record: dict[str, Any]) -> None:
        for eye in record.get("eyes", []):
            self.eyes += 1
            self.accepted += not eye["reasons"]
            if eye["reasons"]:
                self.reasons.update(eye["reasons"].split("; ") if isinstance(eye["reasons"], str) else eye["reasons"])

    def __str__(self) -> str:
        if not self.eyes:
            return "No eye was found. Show one upright eye with both its corners, in focus."
        advice = "; ".join(f"{reason} ({count})" for reason, count in self.reasons.most_common(3))
        return f"Eyes accepted: {self.accepted} of {self.eyes}." + (f" For the rest: {advice}." if advice else "")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    batch.add_arguments(parser, draw=False)
    parser.add_argument("--out", type=Path, metavar="DIR", help="write crops, unwrapped irises and masks here")
    options.add_detector(parser, THRESHOLD)
    parser.add_argument(
        "--min-diameter",
        type=float,
        default=MIN_DIAMETER,
        metavar="PIXELS",
        help="the smallest iris to accept (default: %(default)g)",
    )


def run(args: argparse.Namespace) -> int:
    enroller = IrisEnroller(EyeDetector(args.model, args.threshold), args.min_diameter)
    job, tally = _Enrol(enroller, args.overwrite, args.format == "csv"), _Tally()
    status = batch.run(args, job, "eyes", _COLUMNS, args.out, tally.add)
    print(tally, file=sys.stderr)
    if args.out is None and sys.stderr.isatty():
        print("meleye: add --out DIR to write the crops, unwrapped irises and masks.", file=sys.stderr)
    return status
