"""`analyse`, which uses all of a recording before it answers."""

import json
import math
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from meleye import __version__, weights
from meleye.analysis import closures, inputs
from meleye.analysis.calibration import calibrate
from meleye.analysis.collect import collect
from meleye.analysis.movements import movement_events
from meleye.analysis.reflexes import light_reflexes
from meleye.analysis.samples import Setup, eye_samples
from meleye.analysis.settings import AnalysisSettings
from meleye.core.errors import InputError
from meleye.core.measurements import IRIS_MM
from meleye.inference.eye_detector import Region
from meleye.io.files import check_free, writing
from meleye.io.video import open_video
from meleye.tracking.settings import TrackerSettings
from meleye.tracking.tracker import EyeTracker

FILES = ("samples.csv", "events.csv", "summary.json", "report.html")
CAMERAS = ("auto", "head", "remote")
_EVERY_FRAME = TrackerSettings(crop_interval=0, iris_interval=0)
_SAMPLES = [
    *("time", "frame", "person", "eye", "state", "openness", "pupil_x", "pupil_y", "pupil_px", "pupil_mm"),
    *("pupil_confidence", "pupil_missing", "yaw", "pitch", "perclos_p80"),
]
_EVENTS = ["onset", "duration", "event", "person", "eye", "yaw", "pitch", "amplitude", "peak_speed"]
_ANY_RATE = 30.0  # to open frames whose times come from outside


@dataclass(frozen=True, eq=False)
class Analysis:
    """What `analyse` gives: `samples` and `events` as pandas tables, and `summary` as plain values."""

    samples: pd.DataFrame
    events: pd.DataFrame
    summary: dict[str, Any]

    def save(self, folder: str | PathLike, overwrite: bool = False) -> None:
        """Write `samples.csv`, `events.csv`, `summary.json` and `report.html` into `folder`."""
        from meleye.analysis.report import render_report  # Matplotlib takes long to import

        check_folder(Path(folder), overwrite)
        with writing(Path(folder)) as partial:
            partial.mkdir()
            samples, events, summary, report = (partial / name for name in FILES)
            for path, table in ((samples, self.samples), (events, self.events)):
                digits = dict.fromkeys(table.columns, 4) | {"time": 6, "onset": 6, "duration": 6}
                table.round(digits).to_csv(path, index=False, lineterminator="\n")
            summary.write_text(json.dumps(self.summary, indent=2) + "\n")
            report.write_text(render_report(self.samples, self.events, self.summary), "utf-8", "replace")


def check_folder(folder: Path, overwrite: bool, sources: tuple[Path, ...] = ()) -> None:
    """Refuse a folder whose files would be lost. `sources` are refused even with `overwrite`."""
    if not next(path for path in (folder, *folder.absolute().parents) if path.exists()).is_dir():
        raise InputError(f"{folder} cannot be a folder, as a file is in the way. Choose another output.")
    for name in FILES:
        check_free(folder / name, overwrite, sources)


def analyse(
    source: str | PathLike | Iterable[tuple[np.ndarray, float]],
    *,
    fps: float | None = None,
    times: Any = None,
    targets: Any = None,
    stimuli: Any = None,
    camera: str = "auto",
    mm_per_pixel: float | None = None,
    iris_mm: float = IRIS_MM,
    region: Region | None = None,
    tracker: EyeTracker | None = None,
    settings: AnalysisSettings | None = None,
    progress: bool = False,
) -> Analysis:
    """Track a whole recording of human eyes, and then work out its samples, events and summary.

    Args:
        source: a video, a TIFF stack or a folder of numbered frames; or `(picture, seconds)` pairs.
        fps: as for `open_video`.
        times: each frame's seconds on a clock of your own, as a file or an array. All results are then on that clock.
        targets: a file or a table with the `time`, `x` and `y` of places on a screen that the person looked at.
        stimuli: a file or an array with the times at which a light came on.
        camera: `"head"` if it does not move against the head, `"remote"` if it may, or `"auto"`.
        mm_per_pixel, iris_mm: the scale at the eye, or else this person's iris.
        region: as for `EyeDetector`.
        tracker: one of your own, for another model, `mirrored` or `max_people`. It is not changed. Unless it has
            settings of its own, it measures every frame.
        settings: the thresholds of events and fits.
        progress: show a bar on a terminal.

    Examples:
        >>> result = meleye.analyse([(meleye.samples.PHOTOGRAPH, n / 30) for n in range(3)])
        >>> result.samples["state"].tolist()
        ['open', 'open', 'open', 'open', 'open', 'open']
    """
    if camera not in CAMERAS:
        raise InputError(f"camera is {camera!r}. Give one of {', '.join(CAMERAS)}.")
    for option, value in (("mm_per_pixel", mm_per_pixel), ("iris_mm", iris_mm)):
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{option} is {value}. Give a number above 0.")
    if fps is not None and times is not None:
        raise InputError("Both fps and times say when the frames were taken. Give one of them.")
    stamps = None if times is None else inputs.read_times(times)
    targets = None if targets is None else inputs.read_targets(targets)
    stimuli = None if stimuli is None else inputs.read_stimuli(stimuli)
    tracker, settings = copy(tracker or EyeTracker()), settings or AnalysisSettings()
    if tracker.settings == TrackerSettings():
        tracker.settings = _EVERY_FRAME
    tracker.reset()

    name, video, count = "frames", source, None
    if isinstance(source, str | PathLike):
        if not Path(source).exists():
            raise InputError(f"{source} does not exist. Give a recording; a live camera is for `meleye track`.")
        video = opened = open_video(Path(source), fps if stamps is None else _ANY_RATE)
        name, count = str(source), opened.count
    with tqdm(video, total=count, unit=" frames", delay=0.5, disable=None if progress else True) as frames:
        stamps_name = str(times) if isinstance(times, str | PathLike) else "times"
        seconds, rows = collect(_timed(frames, name, stamps, stamps_name), tracker, region)

    setup = Setup(camera, mm_per_pixel, iris_mm, tracker.mirrored)
    samples, events, summary = _work_out(seconds, rows, targets, stimuli, setup, settings)
    warnings = [getattr(video, "damage", None), *_unused(summary, targets is not None, stimuli is not None)]
    about = {"video": name, "warning": " ".join(filter(None, warnings)) or None, "start": seconds[0]}
    return Analysis(samples, events, _plain(about | summary | {"method": _method(tracker, setup, settings)}))


def _method(tracker: EyeTracker, setup: Setup, settings: AnalysisSettings) -> dict[str, Any]:
    """What a paper needs to state, or a rerun to give the same figures."""
    return {
        "version": __version__,
        "model": weights.short_name(tracker.detector.network.name),
        "finder": weights.short_name(tracker.detector.finder.name),
        "threshold": tracker.detector.threshold,
        "mirrored": setup.mirrored,
        "iris_mm": None if setup.mm_per_pixel else setup.iris_mm,
        "settings": asdict(settings),
    }


def _timed(frames: Iterable, name: str, stamps: np.ndarray | None, stamps_name: str) -> Iterator[tuple[Any, float]]:
    """The frames with their own times or with `stamps`, checked."""
    count, latest = 0, -math.inf
    for count, (picture, seconds) in enumerate(frames, 1):
        if stamps is None and seconds < latest:
            raise InputError(f"Frame {count - 1} is earlier than the one before it. Give the frames in order.")
        latest = seconds
        if stamps is None or count <= len(stamps):
            yield picture, seconds if stamps is None else stamps[count - 1]
    if not count:
        raise InputError("There are no frames. Give at least one picture with its time.")
    if stamps is not None and count != len(stamps):
        raise InputError(f"{stamps_name} has {len(stamps)} times, and {name} {count} frames. Give one for each frame.")


def _work_out(
    times: np.ndarray,
    rows: pd.DataFrame,
    targets: pd.DataFrame | None,
    lights: np.ndarray | None,
    setup: Setup,
    settings: AnalysisSettings,
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, Any]]:
    columns = _SAMPLES if targets is None else [*_SAMPLES, "screen_x", "screen_y"]
    lengths, clock = closures.frame_lengths(times, settings), pd.Series(times).rename_axis("frame")
    tables, events, details, shares = [], [], {}, {}
    subject = rows["person"].mode().min()
    for person, seen in rows.groupby("person"):
        # Passers-by get rows only while they are about, or a crowd would fill the table with "unseen".
        span = clock if person == subject else clock.loc[seen["frame"].min() : seen["frame"].max()]
        eyes = []
        for side, eye_rows in seen.groupby("eye", observed=True):
            eye, about = eye_samples(eye_rows, span, setup, settings)
            if targets is not None and person == subject:
                about["calibration"] = calibrate(eye, targets, settings)
            if lights is not None:
                about["reflexes"] = light_reflexes(eye, lights, settings)
            events += movement_events(eye, lengths, settings)
            details[person, side] = about
            eyes.append(eye.reindex(columns=columns))
        own = pd.concat(eyes, ignore_index=True)
        overall, sliding = closures.perclos_p80(own, times, lengths, settings)
        shares[person] = {"perclos_p80": overall, "perclos_p80_worst_minute": sliding.max()}
        events += closures.gap_events(own, times, lengths)
        tables.append(own.assign(perclos_p80=own["frame"].map(sliding)))

    samples = pd.concat(tables or [pd.DataFrame(columns=columns)]).sort_values(["frame", "person"], ignore_index=True)
    summary = closures.count_blinks(samples, times, settings)
    for person in summary["persons"]:
        person |= shares[person["person"]]
        events += closures.closure_events(person)
    for eye in summary["eyes"]:
        eye |= details[eye["person"], eye["side"]]
    return (
        samples,
        pd.DataFrame(events, columns=_EVENTS).sort_values("onset", kind="stable", ignore_index=True),
        summary,
    )


def _unused(summary: dict[str, Any], has_targets: bool, has_lights: bool) -> Iterator[str]:
    """A warning for each input that gave nothing."""
    remedy = "Check that their times are seconds on the frames' clock."
    if summary["frames"] == 1:
        yield "There is only one frame. For single pictures, use `meleye detect`."
    if has_targets and not any(eye.get("calibration") for eye in summary["eyes"]):
        yield f"Gaze was seen on too few targets to calibrate. {remedy}"
    if has_lights and not any(reflex["baseline"] for eye in summary["eyes"] for reflex in eye["reflexes"]):
        yield f"No pupil was seen before any of the lights. {remedy}"


def _plain(value: Any) -> Any:
    """As it stands in JSON, with `None` for NaN."""
    if isinstance(value, dict):
        return {key: _plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(part) for part in value]
    value = value.item() if isinstance(value, np.generic | np.ndarray) else value
    return (round(value, 6) if math.isfinite(value) else None) if isinstance(value, float) else value
