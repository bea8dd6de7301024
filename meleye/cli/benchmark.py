"""`meleye benchmark`."""

import argparse
import json
import os
from pathlib import Path

import cv2
from tqdm import tqdm

from meleye import weights
from meleye.benchmark import footprint, latency
from meleye.cli import stdout


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--mediapipe", type=Path, metavar="PYTHON", help="the Python of a venv with mediapipe==0.10.21")
    parser.add_argument("--model", type=Path, default=weights.EYES, metavar="FILE", help="default: the shipped one")
    parser.add_argument("--quick", action="store_true", help="time only a still and tracking")
    parser.add_argument("--json", action="store_true", help="print the figures as one JSON object")


def run(args: argparse.Namespace) -> int:
    cv2.setNumThreads(1)
    parts = [_keep_to_one_core, lambda: latency.side_by_side(args.model, args.mediapipe)]
    if not args.quick:
        first = [
            lambda part=part: part(args.model) for part in (footprint.cold_start, footprint.workers, footprint.memory)
        ]
        parts = [*first, *parts, lambda: latency.growth(args.model)]
    figures: dict[str, float] = {}
    for part in tqdm(parts, unit=" parts", disable=None, leave=False):
        figures |= {name: round(value, 2) for name, value in part().items()}
    table = "\n".join(f"{name.replace('_', ' '):36}{value:9g}" for name, value in figures.items())
    stdout.show(json.dumps(figures) if args.json else table)
    return 0


def _keep_to_one_core() -> dict[str, float]:
    """MediaPipe spreads over every core unless it is pinned, which only Linux offers."""
    if not hasattr(os, "sched_setaffinity"):
        return {"cores": os.cpu_count() or 1}
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    return {"cores": 1}
