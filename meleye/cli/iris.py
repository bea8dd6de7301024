"""`meleye iris`."""

import argparse
import json
import os
import sys
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from meleye.cli import batch, options, stdout
from meleye.core.errors import InputError
from meleye.core.labels import EyeLabel
from meleye.core.results import Eye
from meleye.inference.eye_detector import THRESHOLD, EyeDetector
from meleye.io.files import check_free, relative_paths, writing
from meleye.io.video import VIDEO_OUTPUTS, open_video
from meleye.iris.enrolment import IrisEnroller
from meleye.iris.known import with_side
from meleye.iris.quality import IrisQuality, Margins
from meleye.iris.sample import IrisSample
from meleye.iris.settings import PRESETS, IrisSettings, StripLayout
from meleye.iris.verdict import ADVICE
from meleye.tracking.tracker import EyeTracker

_VIDEO_SUFFIXES = (*VIDEO_OUTPUTS, ".m4v", ".webm", ".mpg", ".mpeg", ".wmv", ".ts", ".h264")
_COLUMNS = [
    *("verdict", "reasons", "side", "glasses", "open", "score", "iris_centre_x", "iris_centre_y", "iris_diameter"),
    *("usable_share", "sharpness", "dilation", "off_axis", "gaze_yaw", "gaze_pitch"),
    *(f"margins_{edge}" for edge in Margins._fields),
    *(f"files_{name}" for name in ("iris", "periocular", "unwrapped", "mask")),
    *("reason_codes", "quality", "side_doubtful", "pupil_from_landmarks"),
]
_COLUMNS += [figure.name for figure in fields(IrisQuality) if figure.name not in (*_COLUMNS, "margins")]


@dataclass
class _Enrol:
    """The job for a picture or a video."""

    enroller: IrisEnroller
    side: str | None
    overwrite: bool
    segmentation: bool
    for_csv: bool
    known: list[EyeLabel] | None = None  # this picture's rims

    def __call__(self, picture: np.ndarray, output: Path | None) -> dict[str, Any]:
        if self.known is None:
            samples = self.enroller(picture, self.side)
        else:
            found = (self.enroller(picture, self.side or eye.side, eye.iris, eye.pupil) for eye in self.known)
            samples = [sample for each in found for sample in each]
        return self._record(picture, samples, [{}] * len(samples), output)

    def video(self, path: str, output: Path | None) -> dict[str, Any]:
        """The best frame of each eye. An eye that the tracker loses and finds again may count as another."""
        if output is not None:
            check_free(output.with_suffix(".json"), self.overwrite)
        video, tracker = open_video(Path(path)), EyeTracker(detector=self.enroller.detector)
        best: dict[int | None, tuple[IrisSample, dict[str, Any]]] = {}
        picture = np.zeros((0, 0, 3), np.uint8)
        for number, (picture, seconds) in enumerate(tqdm(video, unit=" frames", delay=0.5, disable=None)):
            eyes: list[Eye] = list(tracker.update(picture, seconds))
            for eye in with_side(eyes, self.side) if self.side else eyes:
                sample = self.enroller.sample(picture, eye)
                if eye.id not in best or sample.rank > best[eye.id][0].rank:
                    best[eye.id] = sample, {"frame": number, "time": round(seconds, 4)}
        if video.damage:
            print(f"meleye: {video.damage}", file=sys.stderr)
        kept = sorted(best.values(), key=lambda pair: pair[0].rank, reverse=True)
        return self._record(picture, [sample for sample, _ in kept], [when for _, when in kept], output)

    def _record(
        self, picture: np.ndarray, samples: list[IrisSample], notes: list[dict[str, Any]], output: Path | None
    ) -> dict[str, Any]:
        """Also writes it, with the pictures, beside `output`."""
        eyes = [note | sample.to_dict() for sample, note in zip(samples, notes, strict=True)]
        size = {"width": picture.shape[1], "height": picture.shape[0]}
        record = size | self.enroller.verdict(samples).to_dict() | {"eyes": eyes}
        if output is not None:
            check_free(output.with_suffix(".json"), self.overwrite)
            for number, (sample, eye) in enumerate(zip(samples, eyes, strict=True), 1):
                prefix = output.with_name(f"{output.stem}_{number}_{sample.eye.side}")
                paths = sample.save(prefix, self.overwrite, self.segmentation)
                eye["files"] = {name: str(written) for name, written in paths.items()}
            with writing(output.with_suffix(".json")) as partial:
                partial.write_text(json.dumps(record, allow_nan=False) + "\n", "utf-8")
        for part in [record, *eyes] if self.for_csv else []:
            part |= {key: "; ".join(part[key]) for key in ("reasons", "reason_codes")}
        return record


@dataclass
class _EnrolKnown:
    """Gives each picture's job that picture's rims."""

    job: _Enrol
    source: Path
    labels: dict[str, list[EyeLabel]]  # by the picture's real path

    @classmethod
    def read(cls, job: _Enrol, source: Path) -> "_EnrolKnown":
        from meleye.datasets import load  # slow to import

        labels = {
            os.path.realpath(image.path): [eye for eye in image.eyes if eye.iris or eye.pupil] for image in load(source)
        }
        return cls(job, source, labels)

    def for_file(self, path: str) -> batch.Job:
        if not (known := self.labels.get(os.path.realpath(path))):
            raise InputError(f"{self.source} has no rims for {path}. Add them, or run that picture without --rims.")
        return replace(self.job, known=known)


class _Tally:
    """The verdicts in a line, since they are hard to spot in the records."""

    def __init__(self) -> None:
        self.eyes = self.accepted = self.empty = 0
        self.reasons: Counter[str] = Counter()

    def add(self, record: dict[str, Any]) -> None:
        self.empty += record.get("eyes") == []
        for eye in record.get("eyes", []):
            self.eyes += 1
            self.accepted += not eye["reasons"]
            if eye["reasons"]:
                self.reasons.update(eye["reasons"].split("; ") if isinstance(eye["reasons"], str) else eye["reasons"])

    def __str__(self) -> str:
        if not self.eyes:
            return f"No eye was found. {ADVICE['no_eye'].capitalize()}."
        advice = "; ".join(f"{reason} ({count})" for reason, count in self.reasons.most_common(3))
        rest = f" For the rest: {advice}." if advice else ""
        empty = f" Pictures without an eye: {self.empty}." if self.empty else ""
        return f"Eyes accepted: {self.accepted} of {self.eyes}.{rest}{empty}"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    batch.add_arguments(parser, draw=False)
    add = parser.add_argument
    parser.epilog = "Given video files in place of pictures, it keeps the best frame of each eye."
    add("--out", type=Path, metavar="DIR", help="write verdicts, crops, unwrapped irises and masks here")
    options.add_detector(parser, THRESHOLD)
    options.add_finder(parser)
    add("--preset", choices=PRESETS, default="enrolment", help="the limits; verification's are looser")
    add("--min-diameter", type=float, metavar="PIXELS", help="the smallest iris to accept (default: the preset's)")
    add("--limit", action="append", default=[], metavar="NAME=VALUE", help="change one, such as min_sharpness=0.5")
    add("--side", choices=("left", "right"), help="the person's own, where you know it")
    add("--rims", type=Path, metavar="LABELS", help="known pupils and irises, in any label format that meleye reads")
    add("--strip", type=options.size, default=StripLayout().size, metavar="WxH", help="its size (default: 512x64)")
    add("--anticlockwise", action="store_true", help="unwrap as OSIRIS does")
    add("--segmentation", action="store_true", help="also write whole-picture masks, and contours for OSIRIS and USIT")


def run(args: argparse.Namespace) -> int:
    if args.segmentation and args.out is None:
        raise InputError("--segmentation writes files. Add --out DIR.")
    settings, layout = (
        _settings(args.preset, args.limit),
        StripLayout(size=args.strip, clockwise=not args.anticlockwise),
    )
    detector = EyeDetector(args.model, args.threshold, finder=args.finder)
    enroller = IrisEnroller(detector, args.min_diameter, settings, layout)
    job, tally = _Enrol(enroller, args.side, args.overwrite, args.segmentation, args.format == "csv"), _Tally()
    videos = [path for path in args.paths if path.lower().endswith(_VIDEO_SUFFIXES) and not os.path.isdir(path)]
    if videos and (len(videos) < len(args.paths) or args.rims):
        raise InputError(f"{videos[0]} is a video. Run videos by themselves, without pictures or --rims.")
    if videos:
        status = _run_videos(videos, job, args, tally.add)
    else:
        each = _EnrolKnown.read(job, args.rims) if args.rims else job
        status = batch.run(args, each, "eyes", _COLUMNS, args.out, tally.add)
    if tally.eyes or tally.empty:
        print(tally, file=sys.stderr)
    if args.out is None and sys.stderr.isatty():
        print("meleye: add --out DIR to write the crops, unwrapped irises and masks.", file=sys.stderr)
    return status


def _settings(preset: str, limits: Sequence[str]) -> IrisSettings:
    names, changes = [setting.name for setting in fields(IrisSettings)], {}
    for limit in limits:
        name, _, value = limit.partition("=")
        try:
            changes[name] = float(value)
        except ValueError:
            changes[name] = np.nan
        if name not in names or np.isnan(changes[name]):
            raise InputError(f"--limit is {limit!r}. Give NAME=NUMBER, with one of: {', '.join(names)}.")
    return IrisSettings.preset(preset, **changes)


def _run_videos(paths: list[str], job: _Enrol, args: argparse.Namespace, watch: Callable[[dict], None]) -> int:
    if args.out and args.out.is_file():
        raise InputError(f"{args.out} is a file's name. Give a folder for the outputs.")
    table = stdout.Records(args.format, "eyes", ["video", "id", "frame", "time", "width", "height", *_COLUMNS, "error"])
    status = 0
    for path, name in zip(paths, relative_paths([Path(os.path.abspath(path)) for path in paths]), strict=True):
        try:
            # The video's own suffix stays in the name, so that `a.mp4` and `a.avi` do not share outputs.
            record = job.video(path, args.out and args.out / f"{name}.png")
        except (InputError, OSError) as error:
            print(f"meleye: {error}", file=sys.stderr)
            record, status = {"error": str(error)}, 1
        table.write({"video": path, **record})
        watch(record)
    return status
