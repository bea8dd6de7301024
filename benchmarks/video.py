"""The figures of docs/video.md: ids, blinks and pupil size on two real clips, then steadiness, time and memory.

python benchmarks/video.py $DATA [--model FILE]
"""

import argparse
import itertools
import resource
import time
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from meleye import EyeDetector, Eyes, EyeTracker
from meleye.inference.blinks import BlinkCounter
from meleye.io.video import VideoFile

WEBCAM_BLINKS = (43, 94, 168, 226)  # model-labelled
SLACK = 2  # frames between a run of shut frames and the blink that it matches
TEYED_BLINK = 2


def track(path: Path, model: str | None) -> tuple[list[Eyes], dict]:
    tracker, counter, frames = EyeTracker(model), BlinkCounter(), []
    for picture, seconds in VideoFile(path):
        frames.append(tracker.update(picture, seconds))
        counter.update(frames[-1], seconds)
    return frames, counter.summary()


def runs(flags: np.ndarray) -> np.ndarray:
    """(n, 2) first and last frames of each run of true."""
    return np.flatnonzero(np.diff(np.r_[0, flags, 0])).reshape(-1, 2) - (0, 1)


def matches(reported: np.ndarray, published: np.ndarray) -> np.ndarray:
    """(reported, published): which runs come within `SLACK` frames of which."""
    return (reported[:, :1] <= published[:, 1] + SLACK) & (reported[:, 1:] >= published[:, 0] - SLACK)


def webcam(path: Path, model: str | None) -> None:
    frames, summary = track(path, model)
    print(f"{path.name}: frames by id {dict(Counter(eye.id for eyes in frames for eye in eyes))} of {len(frames)}")
    for eye in summary["eyes"]:
        shut = runs(np.array([any(e.id == eye["id"] and not e.open for e in eyes) for eyes in frames]))
        near = matches(shut, np.column_stack([WEBCAM_BLINKS] * 2))
        print(
            f"  eye {eye['id']} ({eye['side']}): {near.any(0).sum()} of 4 blinks, {(~near.any(1)).sum()} false;", end=""
        )
        print(f" shut in frames {shut.tolist()}")


def headset(path: Path, model: str | None) -> None:
    frames, summary = track(path, model)
    eyes = [max(eyes, key=lambda eye: eye.score, default=None) for eyes in frames]
    movements = np.loadtxt(f"{path}eye_movements.txt", delimiter=";", skiprows=3, usecols=1)
    published, reported = runs(movements == TEYED_BLINK), runs(np.array([bool(eye and not eye.open) for eye in eyes]))
    near = matches(reported, published)
    truth = np.loadtxt(f"{path}pupil_eli.txt", delimiter=";", skiprows=1, usecols=(4, 5)).max(1)
    ours = np.array([eye.pupil.diameter if eye and eye.pupil else np.nan for eye in eyes])
    both = (truth > 0) & ~np.isnan(ours)
    print(f"{path.name}: {len(summary['eyes'])} id(s), an eye in {sum(map(bool, eyes))} of {len(eyes)} frames")
    print(f"  blinks found: {near.any(0).sum()} of {len(published)}; real: {near.any(1).sum()} of {len(reported)}")
    print(f"  missed {published[~near.any(0)].tolist()}, false {reported[~near.any(1)].tolist()}")
    print(
        f"  pupil diameter: r = {np.corrcoef(ours[both], truth[both])[0, 1]:.3f}, median error "
        f"{np.median(np.abs(ours / truth - 1)[both]):.1%}, in {both.sum()} of the {(truth > 0).sum()} frames with one"
    )


def vga(picture: np.ndarray) -> np.ndarray:
    """640×480 with the face at half the size, as a webcam has it."""
    small = cv2.resize(picture, (640, 360), interpolation=cv2.INTER_AREA)
    return cv2.copyMakeBorder(small, 60, 60, 0, 0, cv2.BORDER_REPLICATE)


def steadiness(picture: np.ndarray, model: str | None) -> None:
    """Two seconds of one frame with sensor noise, and then the same frame 60 pixels to the left."""
    rng = np.random.default_rng(0)
    still = [picture] * 60 + [np.roll(picture, -60, axis=1)] * 30
    frames = [(frame + rng.normal(0, 4, frame.shape)).clip(0, 255).astype(np.uint8) for frame in still]
    tracker, detector = EyeTracker(model), EyeDetector(model)
    tracked = np.array([left_points(tracker.update(frame, n / 30)) for n, frame in enumerate(frames)])
    single = np.array([left_points(detector(frame)) for frame in frames[15:60]])
    width = np.linalg.norm(tracked[59, 0] - tracked[59, 12])
    shake = [np.linalg.norm(np.diff(points, axis=0), axis=-1).mean() for points in (tracked[15:60], single)]
    lag = np.linalg.norm(tracked[60] - tracked[75:].mean(0), axis=-1).mean()
    print(
        f"still head, eye {width:.0f} px wide: points move {shake[0]:.3f} px a frame, {shake[1]:.3f} without tracking"
    )
    print(f"  in the first frame after a 60 px jump they are {lag:.2f} px from where they settle")


def left_points(eyes: Eyes) -> np.ndarray:
    return eyes[eyes.sides == "left"].landmarks[0]


def speed(pictures: list[np.ndarray], count: int, model: str | None) -> None:
    tracker, peaks = EyeTracker(model), []
    start = time.process_time()
    for number, picture in zip(range(count), itertools.cycle(pictures + pictures[::-1])):
        tracker.update(picture, number / 30)
        if number + 1 in (count // 10, count):
            peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    print(f"640×480, {count} frames: {(time.process_time() - start) / count * 1000:.2f} ms of CPU a frame")
    print(f"  peak memory grew by {peaks[1] - peaks[0]:.1f} MB after the first tenth")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds video/ and formats/")
    parser.add_argument("--model")
    parser.add_argument("--frames", type=int, default=20_000, help="for time and memory")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    clip = args.data / "video/blinks.mp4"
    pictures = [vga(frame.picture) for frame in VideoFile(clip)]
    speed(pictures, args.frames, args.model)  # first, while no other work has raised the peak
    steadiness(pictures[0], args.model)
    webcam(clip, args.model)
    headset(args.data / "formats/teyed/headset.mp4", args.model)


if __name__ == "__main__":
    main()
