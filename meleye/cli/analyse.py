"""`meleye analyse`."""

import argparse
import sys
from pathlib import Path

import cv2

from meleye.analysis.recording import CAMERAS, analyse, check_folder
from meleye.cli import options
from meleye.core.errors import InputError
from meleye.core.measurements import IRIS_MM
from meleye.inference.eye_detector import THRESHOLD, EyeDetector
from meleye.io.files import relative_paths
from meleye.reports.words import in_words
from meleye.tracking.tracker import EyeTracker

_FILES = {
    "times": "each frame's time in seconds, as a list, a column `time` or a .npy file",
    "targets": "a table of `time`, `x` and `y`, to calibrate gaze to a screen",
    "stimuli": "the times at which a light came on, to measure each reflex",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = "videos, TIFF stacks or folders of numbered frames; several each get a subfolder"
    parser.add_argument("videos", nargs="+", metavar="VIDEO", help=about)
    about = "the folder for samples.csv, events.csv, summary.json and report.html"
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help=about)
    parser.add_argument("--overwrite", action="store_true", help="replace those files if they exist")
    parser.add_argument(
        "--fps", type=float, help="frames a second: of a stack or a folder, or in place of a file's own"
    )
    for name, about in _FILES.items():
        about += "; give it once, or once for each video"
        parser.add_argument(f"--{name}", type=Path, action="append", default=[], metavar="FILE", help=about)
    about = "head: it does not move against the head, so an eyeball is fitted (default: judged from the pictures)"
    parser.add_argument("--camera", choices=CAMERAS, default="auto", help=about)
    scale = parser.add_mutually_exclusive_group()
    scale.add_argument("--mm-per-pixel", type=float, metavar="MM", help="the scale at the eye, if it is known")
    about = "the width of this person's iris (default: %(default)s)"
    scale.add_argument("--iris-mm", type=float, default=IRIS_MM, metavar="MM", help=about)
    parser.add_argument("--mirrored", action="store_true", help="the video is a mirror image, as from a selfie camera")
    options.add_detector(parser, THRESHOLD)
    options.add_finder(parser)
    options.add_people(parser)


def run(args: argparse.Namespace) -> int:
    files = {name: getattr(args, name) or [None] for name in _FILES}
    for name, paths in files.items():
        if len(paths) not in (1, len(args.videos)):
            raise InputError(f"--{name} is given {len(paths)} times. Give it once, or once for each video.")
    folders = _folders(args.videos, args.out)
    for folder in folders:  # before the first frame, so that an hour's work does not end in a refusal
        check_folder(folder, args.overwrite, tuple(path for paths in files.values() for path in paths if path))
    cv2.setNumThreads(1)  # on crops this small, OpenCV's threads cost more than they save
    detector = EyeDetector(args.model, args.threshold, max_people=args.max_people, finder=args.finder)
    status = 0
    for number, (video, folder) in enumerate(zip(args.videos, folders, strict=True)):
        tracker = EyeTracker(mirrored=args.mirrored, detector=detector)
        given = {name: paths[number % len(paths)] for name, paths in files.items()}
        given |= {name: getattr(args, name) for name in ("fps", "camera", "mm_per_pixel", "iris_mm", "region")}
        try:
            result = analyse(video, tracker=tracker, progress=True, **given)
        except InputError as error:  # the other recordings are still done
            print(f"meleye: {error}", file=sys.stderr)
            status = 1
            continue
        result.save(folder, args.overwrite)
        print(f"{in_words(result.summary)}\nwrote {folder}", file=sys.stderr)
    return status


def _folders(videos: list[str], out: Path) -> list[Path]:
    """Where each video's files go."""
    if len(videos) == 1:
        return [out]
    names = relative_paths([Path(video).resolve() for video in videos])
    if len(set(names)) < len(names):
        raise InputError("A video is named twice. Give each once.")
    stems = [name.with_suffix("") for name in names]
    return [out / name for name in (stems if len(set(stems)) == len(stems) else names)]
