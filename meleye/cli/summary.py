"""`meleye summary`."""

import argparse
import json
import re
import time
from typing import Any

import numpy as np

from meleye.cli import stdout
from meleye.cli.quiet import import_tensorflow_quietly
from meleye.core import grid
from meleye.core.network import Network
from meleye.runtime.loading import load_network

_SIZES = {"eyes": grid.FRAME_SIZE, "faces": (640, 480)}
_LARGEST_SIDE = 4096
_SECONDS, _FEWEST_RUNS = 0.5, 5  # of timing for each model
_ROW = "{:<28} {:<6} {:>9} {:>11} {:>8} {:>9}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "models", nargs="*", metavar="MODEL", help="names in the zoo, or .keras files (default: the zoo)"
    )
    parser.add_argument("--size", type=_size, metavar="WxH", help="of the input (default: eyes 384x288, faces 640x480)")
    parser.add_argument("--json", action="store_true", help="print a JSON line for each model")


def run(args: argparse.Namespace) -> int:
    import_tensorflow_quietly()
    from meleye import models

    names = args.models or models.list_models()
    files = {name: models.load_model(name) for name in names if "." in name or "/" in name}
    entries = {name: models.entry(name) for name in names if name not in files}  # mistakes show before the long part
    if not args.json:
        stdout.show(_ROW.format("model", "task", "input", "parameters", "GFLOPs", "ms/pass"))
    for name in names:
        model = files[name] if name in files else entries[name].build()
        task = models.task_of(model)
        size = args.size or _SIZES[task]
        row: dict[str, Any] = {
            "model": name,
            "task": task,
            "input": size,
            "parameters": models.count_parameters(model),
            "gflops": round(models.count_flops(model, size) / 1e9, 4),
            "latency_ms": round(1000 * _latency(load_network(model), size), 3),
        }
        figures = f"{row['parameters']:,}", f"{row['gflops']:.3f}", f"{row['latency_ms']:.2f}"
        stdout.show(json.dumps(row) if args.json else _ROW.format(name, task, f"{size[0]}x{size[1]}", *figures))
    return 0


def _size(text: str) -> tuple[int, int]:
    found = re.fullmatch(r"(\d+)[x×](\d+)", text)
    if not found or any(int(side) % 32 or not 0 < int(side) <= _LARGEST_SIDE for side in found.groups()):
        raise argparse.ArgumentTypeError(f"{text!r}: give multiples of 32 up to {_LARGEST_SIDE}, such as 384x288")
    return int(found[1]), int(found[2])


def _latency(network: Network, size: tuple[int, int]) -> float:
    """The mean seconds of a pass on LiteRT. It uses one core, whose own time other programs hardly change."""
    pixels = np.random.default_rng(0).standard_normal((*size[::-1], 3), np.float32)
    network(pixels)
    runs, start = 0, time.thread_time()
    while runs < _FEWEST_RUNS or time.thread_time() - start < _SECONDS:
        network(pixels)
        runs += 1
    return (time.thread_time() - start) / runs
