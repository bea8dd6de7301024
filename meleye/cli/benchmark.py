"""`meleye benchmark`."""

import argparse
import json
import os
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

import cv2
from tqdm import tqdm

from meleye.benchmark import footprint, latency, scenes
from meleye.benchmark.peers import start_peer
from meleye.cli import stdout
from meleye.core.errors import InputError

_COLUMNS = {"ms": "ms", "peer_ms": "peer's ms", "times_as_fast": "times as fast"}
_COLUMNS |= {"found": "found, %", "peer_found": "by the peer"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def add_path(name: str, metavar: str, about: str, nargs: str | None = None) -> None:
        parser.add_argument(name, type=Path, metavar=metavar, help=about, nargs=nargs)

    add_path("people", "FOLDER", "pictures of one person each (default: the demo's portrait)", nargs="?")
    add_path("--large", "FOLDER", "other such pictures, for the rows at 1920x1080")
    add_path("--nobody", "FOLDER", "pictures without people")
    add_path("--infrared", "VIDEO", "an eye camera's recording, or a folder of its frames")
    add_path("--mediapipe", "PYTHON", "the Python of a venv with mediapipe==0.10.21")
    add_path("--pupil-detectors", "PYTHON", "the Python of a venv with pupil-detectors, the peer for infrared")
    parser.add_argument("--model", metavar="FILE|NAME", help="default: the shipped one")
    parser.add_argument("--count", type=int, default=40, help="pictures taken from a folder (default: %(default)s)")
    about = "time only the rows whose names hold TEXT, such as video or 640x480; may be repeated"
    parser.add_argument("--rows", action="append", metavar="TEXT", help=about)
    parser.add_argument("--quick", action="store_true", help="leave out start-up, memory and very large pictures")
    parser.add_argument("--json", action="store_true", help="print the figures as one JSON object")


def run(args: argparse.Namespace) -> int:
    if args.count < 1:
        raise InputError(f"--count is {args.count}. Give 1 or more.")
    clips = {name: _clips(latency.ROWS[name], args) for name in _chosen_rows(args)}
    cv2.setNumThreads(1)
    in_full = not (args.quick or args.rows)
    figures: dict[str, float] = {}
    for part in _progress([footprint.cold_start, footprint.workers, footprint.memory] if in_full else []):
        figures |= part(args.model)
    figures["cores"] = _keep_to_one_core()
    speed = _time_rows(clips, args)
    figures = _rounded(figures | (latency.growth(args.model) if in_full else {}))
    stdout.show(json.dumps({"speed": speed, **figures}) if args.json else _tables(speed, figures))
    return 0


def _chosen_rows(args: argparse.Namespace) -> list[str]:
    """Those that were asked for, and for which there are pictures."""
    names = [name for name, row in latency.ROWS.items() if row.source in ("people", "large") or vars(args)[row.source]]
    for text in args.rows or ():
        if not any(text in name for name in names):
            raise InputError(
                f"No row's name holds {text!r}. Choose from: {'; '.join(names)}. "
                "The rows for nobody and infrared need --nobody and --infrared."
            )
    return [name for name in names if not args.rows or any(text in name for text in args.rows)]


def _clips(row: latency.Row, args: argparse.Namespace) -> Iterable[scenes.Clip]:
    """Folders are listed at once, so that a wrong path shows early. Their pictures are read when they are played."""
    if row.job == "infrared":
        return scenes.recording(args.infrared)
    folder = vars(args)[row.source] or args.people
    paths = scenes.choose_pictures(folder, args.count) if folder else []
    return (scenes.swaying if row.job == "video" else scenes.stills)(paths, row.size)


def _time_rows(clips: dict[str, Iterable[scenes.Clip]], args: argparse.Namespace) -> dict[str, dict[str, float]]:
    with ExitStack() as stack:
        mediapipe, pupil_detectors = (
            python and stack.enter_context(start_peer(python, requirement))
            for python, requirement in (
                (args.mediapipe, "mediapipe==0.10.21"),
                (args.pupil_detectors, "pupil-detectors"),
            )
        )
        speed = {}
        for name in _progress(clips):
            row = latency.ROWS[name]
            peer = pupil_detectors if row.job == "infrared" else mediapipe
            speed[name] = _rounded(latency.side_by_side(row, clips[name], args.model, peer))
    return speed


def _keep_to_one_core() -> int:
    """The cores left. MediaPipe spreads over every core unless it is pinned, which only Linux offers."""
    if not hasattr(os, "sched_setaffinity"):
        return os.cpu_count() or 1
    os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    return 1


def _tables(speed: dict[str, dict[str, float]], figures: dict[str, float]) -> str:
    columns = [column for column in _COLUMNS if any(column in row for row in speed.values())]
    lines = [" " * 28 + "".join(f"{_COLUMNS[column]:>15}" for column in columns)]
    lines += [f"{name:28}" + "".join(f"{row.get(column, ''):>15}" for column in columns) for name, row in speed.items()]
    return "\n".join([*lines, "", *(f"{name.replace('_', ' '):34}{value:9g}" for name, value in figures.items())])


def _rounded(figures: dict[str, float]) -> dict[str, float]:
    return {name: round(value, 2) for name, value in figures.items()}


def _progress(parts: Iterable) -> Iterable:
    return tqdm(parts, unit=" parts", disable=None, leave=False)
