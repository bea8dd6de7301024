"""Measures ids, blinks, pupil size and steadiness on two real clips, and writes the table in docs/video.md.

python benchmarks/video.py $DATA [--model FILE]
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from doc_tables import markdown, put

from meleye import EyeDetector, Eyes, EyeTracker
from meleye.io.video import VideoFile

Row = tuple[str, str, str, str]  # clip, figure, target, measured

FACE_BLINKS = (43, 94, 168, 226)  # frames; model-labelled
SLACK = 2  # frames between a run of shut frames and the blink that it matches
TEYED_BLINK = 2


def track(path: Path, model: str | None) -> tuple[list[Eyes], list[int]]:
    """Each frame's eyes, and all the ids among them."""
    tracker = EyeTracker(model)
    frames = [tracker.update(picture, seconds) for picture, seconds in VideoFile(path)]
    return frames, sorted({eye.id for eyes in frames for eye in eyes})


def runs(flags: np.ndarray) -> np.ndarray:
    """(n, 2) first and last frames of each run of true."""
    return np.flatnonzero(np.diff(np.r_[0, flags, 0])).reshape(-1, 2) - (0, 1)


def matches(reported: np.ndarray, published: np.ndarray) -> np.ndarray:
    """(reported, published): which runs come within `SLACK` frames of which."""
    return (reported[:, :1] <= published[:, 1] + SLACK) & (reported[:, 1:] >= published[:, 0] - SLACK)


def share(flags: np.ndarray) -> str:
    return f"{flags.sum()} of {len(flags)} ({flags.mean():.0%})"


def face(path: Path, model: str | None) -> list[Row]:
    frames, ids = track(path, model)
    rows = [("face", "ids", "2", str(len(ids)))]
    for number in ids:
        shut = runs(np.array([any(eye.id == number and not eye.open for eye in eyes) for eyes in frames]))
        near = matches(shut, np.column_stack([FACE_BLINKS, FACE_BLINKS]))
        spans = ", ".join(f"{first}–{last}" for first, last in shut)
        measured = f"{near.any(0).sum()}, and {(~near.any(1)).sum()} false: frames {spans}"
        rows.append(("face", f"blinks of eye {number}", str(len(FACE_BLINKS)), measured))
    return rows


def headset(path: Path, model: str | None) -> list[Row]:
    frames, ids = track(path, model)
    eyes = [max(eyes, key=lambda eye: eye.score, default=None) for eyes in frames]
    movements = np.loadtxt(f"{path}eye_movements.txt", delimiter=";", skiprows=3, usecols=1)
    near = matches(runs(np.array([bool(eye and not eye.open) for eye in eyes])), runs(movements == TEYED_BLINK))
    truth = np.loadtxt(f"{path}pupil_eli.txt", delimiter=";", skiprows=1, usecols=(4, 5)).max(1)
    ours = np.array([eye.pupil.diameter if eye and eye.pupil else np.nan for eye in eyes])
    both = (truth > 0) & ~np.isnan(ours)
    irises = np.array([eye.iris.diameter for eye in eyes if eye and eye.pupil_ratio])
    steady = np.abs(irises / np.median(irises) - 1) < 0.15
    return [
        ("headset", "ids", "", str(len(ids))),
        ("headset", "published blinks found", "90%", share(near.any(0))),
        ("headset", "reported blinks that are real", "80%", share(near.any(1))),
        ("headset", "pupil diameter, correlation", "0.97", f"{np.corrcoef(ours[both], truth[both])[0, 1]:.3f}"),
        ("headset", "pupil diameter, median error", "", f"{np.median(np.abs(ours / truth - 1)[both]):.1%}"),
        ("headset", "published pupils that get a size", "", share(both[truth > 0])),
        ("headset", "irises beside a pupil, within 15% of their median", "", share(steady)),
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
        ("still", "landmarks' movement a frame", "", f"{shake[0]:.2f} px; {shake[1]:.2f} px with `EyeDetector`"),
        ("still", "error in the first frame after the jump", "", f"{lag:.2f} px"),
    ]


def left_points(eyes: Eyes) -> np.ndarray:
    return eyes[eyes.sides == "left"].landmarks[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds video/ and formats/")
    parser.add_argument("--model", help="print the table for this model, and leave the docs alone")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    clip, close_up = args.data / "video/blinks.mp4", args.data / "formats/teyed/headset.mp4"
    rows = [*face(clip, args.model), *headset(close_up, args.model), *steadiness(clip, args.model)]
    table = markdown(["clip", "figure", "target", "measured"], rows)
    print(table)
    if args.model is None:
        put("video.md", "figures", table)


if __name__ == "__main__":
    main()
