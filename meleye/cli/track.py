"""`meleye track`."""

import argparse
import json
import os
import signal
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import cv2
from tqdm import tqdm

from meleye.cli import options, stdout
from meleye.core.errors import InputError
from meleye.core.results import COLUMNS
from meleye.inference.blinks import BlinkCounter
from meleye.inference.eye_detector import THRESHOLD
from meleye.inference.tracker import EyeTracker
from meleye.io.drawing import draw_eyes
from meleye.io.files import check_free, writing
from meleye.io.timeline import Timeline
from meleye.io.video import Camera, VideoFile, open_video, writing_video

_EYES_TOLD, _BLINKS_TOLD = 10, 20  # on standard error


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("video", metavar="VIDEO", help="a file, or a camera's number such as 0 (Ctrl-C ends it)")
    stdout.add_format(parser)
    parser.add_argument("--summary", type=Path, metavar="FILE.json", help="write blinks, blink rate and PERCLOS")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="write a page with plots and blinks")
    parser.add_argument("--draw", type=Path, metavar="FILE.mp4", help="write an annotated video")
    parser.add_argument("--overwrite", action="store_true", help="replace outputs that exist")
    parser.add_argument("--mirrored", action="store_true", help="the video is a mirror image, as from a selfie camera")
    options.add_detector(parser, THRESHOLD)


def run(args: argparse.Namespace) -> int:
    _check_outputs(args)
    video = open_video(args.video)
    tracker = EyeTracker(args.model, args.threshold, args.mirrored)
    cv2.setNumThreads(1)  # on crops this small, OpenCV's threads cost more than they save
    blinks, timeline = BlinkCounter(), Timeline()
    with _stopping() as stop:
        whole = _track(args, video, tracker, blinks, timeline, stop)
        name = f"camera {video.number}" if isinstance(video, Camera) else args.video
        warning = video.damage or (None if whole else "Stopped before the end of the video.")
        summary = {"video": name, "warning": warning, **blinks.summary()}
        _write_outputs(args, summary, timeline)
    print(_in_words(summary), file=sys.stderr)
    return 130 if stop.is_set() else 0


def _check_outputs(args: argparse.Namespace) -> None:
    """Before the first frame, so that an hour's recording does not end in a refusal."""
    outputs = [path for path in (args.summary, args.report, args.draw) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("--summary, --report and --draw name the same file. Give each its own.")
    for path in outputs:
        folder = next(folder for folder in path.absolute().parents if folder.exists())
        if (path.exists() and not path.is_file()) or not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"{path} cannot be written. Give a file's name, in a folder that you may write to.")
        check_free(path, args.overwrite, tuple(Path(name) for name in (args.video, args.model) if name))
    for path, suffixes in ((args.summary, (".json",)), (args.report, (".html", ".htm"))):
        if path and path.suffix.lower() not in suffixes:
            raise InputError(f"{path} should end in {suffixes[0]}. For a table, use --format csv > FILE.")


@contextmanager
def _stopping() -> Iterator[threading.Event]:
    """Ctrl-C or a request to end sets the event, so that a frame is finished. A later one gives up."""
    stop = threading.Event()
    in_charge = threading.current_thread() is threading.main_thread()
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM) if in_charge}

    asked_at: list[float] = []

    def ask_to_stop(*_: Any) -> None:
        asked_at.append(time.monotonic())
        stop.set()
        if asked_at[-1] - asked_at[0] > 1:  # a program that started this one may pass the same Ctrl-C on
            raise KeyboardInterrupt

    for number in usual:
        signal.signal(number, ask_to_stop)
    try:
        yield stop
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


def _track(
    args: argparse.Namespace,
    video: VideoFile | Camera,
    tracker: EyeTracker,
    blinks: BlinkCounter,
    timeline: Timeline,
    stop: threading.Event,
) -> bool:
    """Print each frame's record, and say whether the video was followed to its end."""
    with ExitStack() as stack:
        drawing = stack.enter_context(writing_video(args.draw, video.rate)) if args.draw else None
        table = stdout.Records(args.format, "eyes", ["frame", "time", "id", *COLUMNS])
        frames = stack.enter_context(tqdm(video, total=video.count, unit=" frames", delay=0.5, disable=None))
        for number, (picture, seconds) in enumerate(frames):
            eyes = tracker.update(picture, seconds)
            blinks.update(eyes, seconds)
            if args.report:
                timeline.update(eyes, seconds)
            if drawing:
                drawing.write(draw_eyes(picture, eyes), seconds)
            try:
                table.write({"frame": number, "time": round(seconds, 6), "eyes": [eye.to_dict() for eye in eyes]})
            except BrokenPipeError:  # Ctrl-C also ends the program that reads these lines; the files are still due
                return False
            if stop.is_set():
                return isinstance(video, Camera)  # which has no other end
    return True


def _write_outputs(args: argparse.Namespace, summary: Mapping[str, Any], timeline: Timeline) -> None:
    if args.summary:
        with writing(args.summary) as partial:
            partial.write_text(json.dumps(summary, indent=2) + "\n")
    if args.report:
        from meleye.io.report import render_report  # Matplotlib takes long to import

        with writing(args.report) as partial:
            partial.write_text(render_report(summary, timeline), "utf-8", "replace")


def _in_words(summary: Mapping[str, Any]) -> str:
    eyes = sorted(summary["eyes"], key=lambda eye: -eye["seconds"])
    lines = [f"meleye: {summary['warning']}"] if summary["warning"] else []
    if summary["frames"] == 1:
        return "\n".join([*lines, "1 frame. For single pictures, use `meleye detect`."])
    lines.append(f"{summary['frames']} frames, {summary['seconds']:.1f} s{'' if eyes else ': no eyes were found'}")
    for eye in eyes[:_EYES_TOLD]:
        blinks = [f"{blink['start']:.2f} s ({blink['length'] * 1000:.0f} ms)" for blink in eye["blinks"]]
        line = f"eye {eye['id']} ({eye['side']}): {eye['seconds']:.1f} s in view, {len(blinks)} blink"
        line += "" if len(blinks) == 1 else "s"
        if eye["perclos"] is not None:
            line += f", {eye['blink_rate']:.1f} a minute, PERCLOS {eye['perclos']:.1%}"
        lines.append(line)
        if blinks:
            lines.append(f"  at {', '.join(blinks[:_BLINKS_TOLD])}{', ...' if len(blinks) > _BLINKS_TOLD else ''}")
    if len(eyes) > _EYES_TOLD:
        lines.append(f"and {len(eyes) - _EYES_TOLD} more eyes; --summary lists them all")
    return "\n".join(lines)
