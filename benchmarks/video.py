"""Measures ids, blinks, pupil size and steadiness on real clips, and writes the table in docs/results.md.

python benchmarks/video.py DATA [--model FILE]
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from doc_tables import markdown, put

from meleye import BlinkCounter, EyeDetector, Eyes, EyeTracker
from meleye.io.video import VideoFile

Row = tuple[str, str, str]  # clip, figure, measured

FACE_BLINKS = (43, 94, 168, 226)  # frames; model-labelled
SLACK = 2  # frames between a run of shut frames and the blink that it matches
TEYED_BLINK = 2


def track(path: Path, model: str | None, turns: int = 0) -> tuple[list[Eyes], dict]:
    """Each frame's eyes, and the summary, with the frames turned by right angles."""
    tracker, counter, frames = EyeTracker(model), BlinkCounter(), []
    for picture, seconds in VideoFile(path):
        frames.append(tracker.update(np.rot90(picture, turns), seconds))
        counter.update(frames[-1], seconds)
    return frames, counter.summary()


def series(frames: list[Eyes], name: str) -> np.ndarray:
    """(frames,) a dotted attribute of each frame's best eye, or NaN."""
    values = [max(eyes, key=lambda eye: eye.score, default=None) for eyes in frames]
    for part in name.split("."):
        values = [value and (value[int(part)] if part.isdigit() else getattr(value, part)) for value in values]
    return np.array(values, float)


def correlation(first: np.ndarray, second: np.ndarray) -> str:
    both = ~np.isnan(first + second)
    return f"{np.corrcoef(first[both], second[both])[0, 1]:.3f}"


def runs(flags: np.ndarray) -> np.ndarray:
    """(n, 2) first and last frames of each run of true."""
    return np.flatnonzero(np.diff(np.r_[0, flags, 0])).reshape(-1, 2) - (0, 1)


def matches(reported: np.ndarray, published: np.ndarray) -> np.ndarray:
    """(reported, published): which runs come within `SLACK` frames of which."""
    return (reported[:, :1] <= published[:, 1] + SLACK) & (reported[:, 1:] >= published[:, 0] - SLACK)


def share(flags: np.ndarray) -> str:
    return f"{flags.sum()} of {len(flags)} ({flags.mean():.0%})"


def face(name: str, path: Path, model: str | None) -> list[Row]:
    summary = track(path, model)[1]
    person = max(summary["persons"], key=lambda person: person["seconds"])
    blinks = ", ".join(str(blink["frame"]) for blink in person["blinks"]) or "none"
    closures = ", ".join(f"{closure['length']:.1f} s" for closure in person["long_closures"]) or "none"
    return [
        (name, "persons, and ids", f"{len(summary['persons'])}, {len(summary['eyes'])}"),
        (name, "blinks' first frames; long closures; PERCLOS", f"{blinks}; {closures}; {person['perclos']:.1%}"),
    ]


def headset(path: Path, model: str | None) -> list[Row]:
    frames = track(path, model)[0]
    movements = np.loadtxt(f"{path}eye_movements.txt", delimiter=";", skiprows=3, usecols=1)
    near = matches(runs(series(frames, "open") == 0), runs(movements == TEYED_BLINK))
    truth = np.loadtxt(f"{path}pupil_eli.txt", delimiter=";", skiprows=1, usecols=(4, 5)).max(1)
    truth, ours = np.where(truth > 0, truth, np.nan), series(frames, "pupil.diameter")
    sure = np.where(series(frames, "pupil_confidence") >= 0.9, ours, np.nan)
    return [
        ("TEyeD", "published blinks found", share(near.any(0))),
        ("TEyeD", "reported blinks that are real", share(near.any(1))),
        ("TEyeD", "published pupils that get a size", share(ours[truth > 0] > 0)),
        ("TEyeD", "pupil diameter, correlation", correlation(ours, truth)),
        ("TEyeD", "the same two with a confidence of 0.9", f"{share(sure[truth > 0] > 0)}; {correlation(sure, truth)}"),
        ("TEyeD", "pupil diameter, median error", f"{np.nanmedian(np.abs(ours / truth - 1)):.1%}"),
    ]


def grid(name: str, path: Path, model: str | None) -> list[Row]:
    frames = track(path, model)[0]
    mm = series(frames, "pupil_mm")[series(frames, "pupil.diameter") > 0]
    far = np.abs(np.log(mm[mm > 0] / np.nanmedian(mm))) > np.log(1.5)
    yaw = correlation(series(frames, "gaze.yaw"), series(frames, "pupil.centre.0"))
    pitch = correlation(series(frames, "gaze.pitch"), -series(frames, "pupil.centre.1"))
    return [
        (name, "pupils with millimetres", share(mm > 0)),
        (name, "those beyond 1.5 times the median, either way", f"{far.mean():.2%}"),
        (name, "yaw's and pitch's correlation with the pupil's place", f"{yaw}, {pitch}"),
    ]


def hard_pupils(folder: Path, model: str | None) -> list[Row]:
    wide = series(track(folder / "headset_wide_gaze.mp4", model)[0], "pupil.diameter")[360:440]
    (frames, _), (turned, summary) = (track(folder / "overexposed_start.mp4", model, turns) for turns in (0, 1))
    mm, sizes = series(frames, "pupil_mm"), series(frames, "pupil.diameter")
    same = np.abs(series(turned, "pupil.diameter") / sizes - 1)[sizes > 0] < 0.03
    blinks = sum(len(person["blinks"]) for person in summary["persons"])
    return [
        ("wide gaze", "pupils in frames 360–439; their median", f"{share(wide > 0)}; {np.nanmedian(wide):.0f} px"),
        (
            "overexposed",
            "the first frame with millimetres; their range",
            f"{np.argmax(mm > 0)}; {np.nanmin(mm):.1f} to {np.nanmax(mm):.1f}",
        ),
        ("overexposed", "turned by 90°: pupils within 3%; blinks", f"{share(same)}; {blinks}"),
    ]


def steadiness(path: Path, model: str | None) -> list[Row]:
    """Two seconds of the first frame at half size with sensor noise, and then the same 60 pixels to the left."""
    picture = cv2.resize(next(iter(VideoFile(path))).picture, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    rng = np.random.default_rng(0)
    still = [picture] * 60 + [np.roll(picture, -60, axis=1)] * 30
    frames = [(frame + rng.normal(0, 4, frame.shape)).clip(0, 255).astype(np.uint8) for frame in still]
    tracker, detector = EyeTracker(model), EyeDetector(model)
    tracked = np.array([left_points(tracker.update(frame, n / 30)) for n, frame in enumerate(frames)])
    single = np.array([left_points(detector(frame)) for frame in frames[15:60]])
    shake = [np.linalg.norm(np.diff(points, axis=0), axis=-1).mean() for points in (tracked[15:60], single)]
    lag = np.linalg.norm(tracked[60] - tracked[75:].mean(0), axis=-1).mean()
    return [
        ("still", "landmarks' movement a frame", f"{shake[0]:.2f} px; {shake[1]:.2f} px with `EyeDetector`"),
        ("still", "error in the first frame after the jump", f"{lag:.2f} px"),
    ]


def left_points(eyes: Eyes) -> np.ndarray:
    return eyes[eyes.sides == "left"].landmarks[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds video/ and formats/")
    parser.add_argument("--model", help="print the table for this model, and leave the docs alone")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    clips, model = args.data / "video", args.model
    faces = {"face": "blinks.mp4", "head turn": "head_turn.mp4", "long closure": "long_closure.mp4"}
    rows = [row for name, file in faces.items() for row in face(name, clips / file, model)]
    rows += headset(args.data / "formats/teyed/headset.mp4", model)
    rows += [row for n in (1, 2) for row in grid(f"grid {n}", clips / f"headset_grid_{n}.avi", model)]
    rows += [*hard_pupils(clips, model), *steadiness(clips / "blinks.mp4", model)]
    table = markdown(["clip", "figure", "measured"], rows)
    print(table)
    if args.model is None:
        put("results.md", "video", table)


if __name__ == "__main__":
    main()
