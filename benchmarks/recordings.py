"""Measures `analyse` beside pye3d, on rendered and real headset recordings, and writes the tables in docs/results.md.

python benchmarks/recordings.py DATA --peer PYTHON      a Python with pye3d and pupil-detectors
"""

import argparse
import itertools
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from doc_tables import markdown, put
from scipy.spatial.transform import Rotation

import meleye
from meleye.analysis.movements import degrees_between, directions
from meleye.datasets import EyeScene, render_eye

PEOPLE, RATE, DWELL = range(4), 30, 24  # frames on each target
GRID = np.array(list(itertools.product((-1, 0, 1), repeat=2)))[:, ::-1]  # (9, 2) columns and rows
SCREEN = np.tan(np.radians([20, 14]))  # half its width and height, over its distance
CAMERA_BELOW = 8  # degrees
# The renderer has no perspective, so pye3d is told of a camera that is far away, about 70 mm.
RENDERED_FOCAL_LENGTH, PUPIL_CORE_FOCAL_LENGTH = 450, 283
SHORTEST_LOOK = 2.4  # seconds


def peer(python: str, frames: list[np.ndarray], times: np.ndarray, focal_length: float, refraction: bool) -> np.ndarray:
    """(frames, 3) pye3d's yaw, pitch and pupil diameter."""
    with tempfile.TemporaryDirectory() as folder:
        given, result = Path(folder, "in.npz"), Path(folder, "out.npy")
        grey = np.array([frame[..., 0] for frame in frames])
        np.savez(given, frames=grey, times=times, focal_length=focal_length, refraction=refraction)
        subprocess.run([python, Path(__file__).with_name("pye3d_gaze.py"), given, result], check=True)
        return np.load(result)


def ours(result: meleye.Analysis) -> np.ndarray:
    samples = result.samples
    return samples[["yaw", "pitch", "pupil_mm"]].where(samples["pupil_confidence"] >= 0.6).to_numpy(float)


def noise(found: np.ndarray, looks: list[slice]) -> tuple[float, float]:
    """The root mean square change from frame to frame within a look: of gaze in degrees, and of size in percent."""
    gaze, size = directions(*found.T[:2]), 100 * np.log(found[:, 2])
    steps = [(degrees_between(gaze[look][1:], gaze[look][:-1]), np.diff(size[look])) for look in looks]
    return tuple(np.nanmedian(np.sqrt([np.nanmean(np.square(step), 1) for step in steps]), 0))


def rendered(person: int, python: str) -> dict[str, list[float]]:
    """Nine targets on a flat screen, while the pupil swings between 0.3 and 0.5 of the iris."""
    sights = Rotation.from_euler("x", -CAMERA_BELOW, degrees=True).apply(np.c_[GRID * SCREEN, np.ones(9)])
    truth = np.repeat(sights / np.linalg.norm(sights, axis=1, keepdims=True), DWELL, 0)
    yaws, pitches = np.degrees([np.arctan2(truth[:, 0], truth[:, 2]), np.arcsin(truth[:, 1])])
    times = np.arange(len(truth)) / RATE
    ratios = 0.4 + 0.1 * np.sin(times)
    frames = [
        render_eye(EyeScene(width=180, person=person, yaw=yaw, pitch=pitch, dilation=ratio, seed=n)).pixels
        for n, (yaw, pitch, ratio) in enumerate(np.c_[yaws, pitches, ratios].tolist())
    ]
    targets = pd.DataFrame({"time": times[::DWELL], "x": GRID[:, 0], "y": GRID[:, 1]})
    targets["use"] = np.where(GRID.sum(1) % 2, "validate", "calibrate")
    result = meleye.analyse(zip(frames, times, strict=True), targets=targets)
    calibration, figures = result.summary["eyes"][0]["calibration"], {}
    for name, found in ("meleye", ours(result)), ("pye3d", peer(python, frames, times, RENDERED_FOCAL_LENGTH, False)):
        known = ~np.isnan(found).any(1)
        gaze, scale = directions(*found[known].T[:2]), found[known, 2] / (11.7 * ratios[known])
        turned = Rotation.align_vectors(truth[known], gaze)[0].apply(gaze)
        figures[name] = [
            100 * known.mean(),
            *(degrees_between(one, truth[known]).mean() for one in (gaze, turned)),
            noise(found, [slice(first + 2, first + DWELL) for first in range(0, len(times), DWELL)])[0],
            100 * np.abs(scale / np.median(scale) - 1).mean(),
        ]
    figures["meleye"] += [100 * np.nanmean(np.abs(ours(result)[:, 2] / (11.7 * ratios) - 1))]
    figures["meleye"] += [calibration["error_degrees"], calibration["worst_error_degrees"]]
    return figures


def real(path: Path, python: str) -> dict[str, list[float]]:
    """Nine looks at a grid, row by row, with the eye shut between them."""
    frames, times = zip(*meleye.open_video(path), strict=True)
    result, times = meleye.analyse(zip(frames, times, strict=True)), np.array(times)
    runs = np.flatnonzero(np.diff(np.r_[0, result.samples["state"] == "open", 0])).reshape(-1, 2)
    runs = [(first, last) for first, last in runs if times[last - 1] - times[first] > SHORTEST_LOOK]
    longest = max(range(len(runs)), key=lambda n: runs[n][1] - runs[n][0])  # the first look
    looks = [slice((first + last) // 2, last - (last - first) // 8) for first, last in runs[longest : longest + 9]]
    figures = {}
    for name, found in ("meleye", ours(result)), ("pye3d", peer(python, frames, times, PUPIL_CORE_FOCAL_LENGTH, True)):
        angles = np.array([np.nanmedian(found[look, :2], 0) for look in looks])
        gaze = directions(*angles.T)
        matrix = cv2.findHomography(GRID.astype(float), gaze[:, :2] / gaze[:, 2:])[0]
        misfit = degrees_between(np.c_[GRID, np.ones(9)] @ matrix.T, gaze).mean()
        rows = np.abs(np.diff(angles[:, 1].reshape(3, 3).mean(1)))
        figures[name] = [*rows, misfit, *noise(found, looks)]
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds video/")
    parser.add_argument("--peer", required=True, metavar="PYTHON", help="a Python with pye3d and pupil-detectors")
    args = parser.parse_args()
    cv2.setNumThreads(1)

    people = [rendered(person, args.peer) for person in PEOPLE]
    names = ["frames with gaze, %", "gaze error, °", "gaze error after the best rotation, °", "gaze noise, °"]
    names += ["size error after the best scale, %", "size error, %"]
    names += ["calibrated on five targets: error on the other four, °", "the worst of those, °"]
    means = {tool: np.mean([one[tool] for one in people], 0) for tool in ("meleye", "pye3d")}
    means["meleye"][-1] = max(one["meleye"][-1] for one in people)
    cells = ([f"{value:.2f}" for value in column] for column in means.values())
    first = markdown(["rendered", *means], itertools.zip_longest(names, *cells, fillvalue=""))

    clips = {number: real(args.data / f"video/headset_grid_{number}.avi", args.peer) for number in (1, 2)}
    columns = {f"clip {number}, {tool}": values for number, tools in clips.items() for tool, values in tools.items()}
    names = ["first row to second, °", "second row to third, °", "misfit of a flat grid, °"]
    names += ["gaze noise, °", "size noise, %"]
    cells = ([f"{value:.2f}" for value in column] for column in columns.values())
    second = markdown(["real", *columns], zip(names, *cells, strict=True))
    print(first, second, sep="\n\n")
    put("results.md", "recordings", f"{first}\n\n{second}")


if __name__ == "__main__":
    main()
