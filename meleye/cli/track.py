"""`meleye track`."""

import argparse
import json
import os
import signal
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from tqdm import tqdm

from meleye.cli import options, signals, stdout
from meleye.core.errors import InputError
from meleye.core.results import COLUMNS, Eyes
from meleye.inference.blinks import BlinkCounter
from meleye.inference.eye_detector import THRESHOLD, EyeDetector
from meleye.io.drawing import draw_eyes
from meleye.io.files import OutputError, check_free, naming, writing
from meleye.io.video import Camera, Video, VideoWriter, check_video_name, open_video, writing_video
from meleye.reports.timeline import Timeline
from meleye.reports.words import in_words
from meleye.tracking.tracker import EyeTracker


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = "a video, a TIFF stack, a folder of numbered frames, or a camera's number such as 0 (Ctrl-C ends it)"
    parser.add_argument("video", metavar="VIDEO", help=about)
    about = "frames a second: of a stack or a folder, to ask of a camera, or in place of a file's own times"
    parser.add_argument("--fps", type=float, help=about)
    parser.add_argument("--size", type=options.size, metavar="WxH", help="the frame size to ask of a camera")
    stdout.add_format(parser)
    parser.add_argument("--summary", type=Path, metavar="FILE.json", help="write blinks, blink rate and PERCLOS")
    parser.add_argument("--report", type=Path, metavar="FILE.html", help="write a page with plots and blinks")
    parser.add_argument("--draw", type=Path, metavar="FILE.mp4", help="write an annotated video")
    parser.add_argument("--overwrite", action="store_true", help="replace outputs that exist")
    parser.add_argument("--mirrored", action="store_true", help="the video is a mirror image, as from a selfie camera")
    options.add_detector(parser, THRESHOLD)
    options.add_finder(parser)
    options.add_people(parser)


def run(args: argparse.Namespace) -> int:
    _check_outputs(args)
    video = open_video(args.video, args.fps, args.size)
    detector = EyeDetector(args.model, args.threshold, max_people=args.max_people, finder=args.finder)
    tracker = EyeTracker(mirrored=args.mirrored, detector=detector)
    cv2.setNumThreads(1)  # on crops this small, OpenCV's threads cost more than they save
    blinks, timeline = BlinkCounter(), Timeline()
    stop, drawing = _Stop(), _Drawing(args.draw)
    whole = False
    # A script that records in the background ends the recording with SIGINT, which its shell would have ignored.
    with signals.handled_by(stop, always=[signal.SIGINT]), closing(drawing):
        try:
            whole = _track(args, video, tracker, blinks, timeline, drawing, stop)
        finally:  # whatever ended it, the frames so far are kept
            is_camera = isinstance(video, Camera)
            warning = video.damage or (None if whole else "Stopped before the end of the video.")
            summary = {
                "video": f"camera {args.video}" if is_camera else args.video,
                "warning": None if is_camera and stop.number else warning,  # a camera has no other end
                **blinks.summary(),
            }
            if summary["frames"]:
                _write_outputs(args, summary, timeline)
    _tell(in_words(summary))
    return 128 + stop.number if stop.number else int(drawing.failed)


def _check_outputs(args: argparse.Namespace) -> None:
    """Before the first frame, so that an hour's recording does not end in a refusal."""
    outputs = [path for path in (args.summary, args.report, args.draw) if path]
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise InputError("--summary, --report and --draw name the same file. Give each its own.")
    for path in outputs:
        folder = next(folder for folder in path.absolute().parents if folder.exists())
        if (path.exists() and not path.is_file()) or not folder.is_dir() or not os.access(folder, os.W_OK):
            raise InputError(f"{path} cannot be written. Give a file's name, in a folder that you may write to.")
        check_free(path, args.overwrite, tuple(Path(name) for name in (args.video, args.model, args.finder) if name))
    if args.draw:
        check_video_name(args.draw)
    for path, suffixes in ((args.summary, (".json",)), (args.report, (".html", ".htm"))):
        if path and path.suffix.lower() not in suffixes:
            raise InputError(f"{path} should end in {suffixes[0]}. For a table, use --format csv > FILE.")


class _Stop:
    """A signal handler that only takes note, so that a frame is finished. A later signal gives up."""

    number = 0

    def __call__(self, number: int, _: object) -> None:
        if not self.number:
            self.number, self._asked_at = number, time.monotonic()
        elif time.monotonic() - self._asked_at > 1:  # a program that started this one may pass the same Ctrl-C on
            signals.interrupt(number)


class _Drawing:
    """The annotated video. If it cannot be written, that is said at once and the tracking goes on."""

    def __init__(self, path: Path | None) -> None:
        self.path, self.failed = path, False
        self._file = ExitStack()
        self._writer: VideoWriter | None = None

    def write(self, picture: np.ndarray, eyes: Eyes, seconds: float, rate: Fraction) -> None:
        if self.path is None or self.failed:
            return
        try:
            # Not before the first frame, when a camera has said its rate.
            self._writer = self._writer or self._file.enter_context(writing_video(self.path, rate))
            with naming(self.path):
                self._writer.write(draw_eyes(picture, eyes), seconds)
        except OutputError as error:
            with suppress(OSError):  # closing it may fail too
                self._file.__exit__(OutputError, error, None)
            self.failed = True
            _tell(f"meleye: {error} Going on without it.")

    def close(self) -> None:
        self._file.close()


def _track(
    args: argparse.Namespace,
    video: Video,
    tracker: EyeTracker,
    blinks: BlinkCounter,
    timeline: Timeline,
    drawing: _Drawing,
    stop: _Stop,
) -> bool:
    """Print each frame's record, and say whether the video was followed to its end."""
    table = stdout.Records(args.format, "eyes", ["frame", "time", "id", *COLUMNS, "person"])
    with tqdm(video, total=video.count, unit=" frames", delay=0.5, disable=None) as frames:
        for number, (picture, seconds) in enumerate(frames):
            if number == 0 and isinstance(video, Camera) and (args.size or args.fps):
                _tell(
                    f"The camera gives {picture.shape[1]}x{picture.shape[0]} at {float(video.rate):g} frames a second."
                )
            eyes = tracker.update(picture, seconds, args.region)
            blinks.update(eyes, seconds)
            if args.report:
                timeline.update(eyes, seconds)
            drawing.write(picture, eyes, seconds, video.rate)
            try:
                table.write({"frame": number, "time": round(seconds, 6), "eyes": [eye.to_dict() for eye in eyes]})
            except BrokenPipeError:  # Ctrl-C also ends the program that reads these lines; the files are still due
                return False
            if stop.number:
                return False
    return True


def _tell(text: str) -> None:
    with suppress(OSError):  # the terminal may have been closed
        tqdm.write(text, sys.stderr)


def _write_outputs(args: argparse.Namespace, summary: Mapping[str, Any], timeline: Timeline) -> None:
    if args.summary:
        with writing(args.summary) as partial:
            partial.write_text(json.dumps(summary, indent=2) + "\n")
    if args.report:
        from meleye.reports.recording import render_report  # Matplotlib takes long to import

        with writing(args.report) as partial:
            partial.write_text(render_report(summary, timeline), "utf-8", "replace")
