"""How steady the rims are on single frames of head-mounted cameras, and writes the table in docs/results.md.

python benchmarks/headsets.py DATA --peer PYTHON [--model FILE]      a Python with pupil-detectors
"""

import argparse
import itertools
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np
from doc_tables import markdown, put
from measurements import best_eye

from meleye import EyeDetector
from meleye.io.video import VideoFile

# Each clip's file, and the step between the frames that are taken.
CLIPS = {
    "grid 1": ("headset_grid_1.avi", 8),
    "grid 2": ("headset_grid_2.avi", 8),
    "wide gaze": ("headset_wide_gaze.mp4", 3),
}
CONFIDENT = 0.9  # of pupil-detectors
TOLERANCE = 0.15
HEADER = ["%", "weights", "iris given", "of those, near the median", "pupil given", "of those, near the peer's"]


def frames_of(path: Path, step: int) -> list[np.ndarray]:
    return [picture for picture, _ in itertools.islice(VideoFile(path), 0, None, step)]


def peer_pupils(frames: list[np.ndarray], python: str) -> np.ndarray:
    """(frames, 4) x, y, diameter and confidence."""
    with tempfile.TemporaryDirectory() as folder:
        given, found = Path(folder, "frames.npy"), Path(folder, "pupils.npy")
        np.save(given, [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in frames])
        subprocess.run([python, Path(__file__).with_name("pupil_detectors_pupils.py"), given, found], check=True)
        return np.load(found)


def shares(detector: EyeDetector, frames: list[np.ndarray], peer: np.ndarray) -> list[float]:
    """The figures of `HEADER`. What is given counts in the frames where the peer is confident."""
    eyes = [best_eye(detector, frame) for frame in frames]
    irises = np.array([eye.iris.diameter if eye and eye.iris else np.nan for eye in eyes])
    pupils = np.array([[*eye.pupil.centre, eye.pupil.diameter] if eye and eye.pupil else [np.nan] * 3 for eye in eyes])
    has_iris, has_pupil, confident = ~np.isnan(irises), ~np.isnan(pupils[:, 2]), peer[:, 3] >= CONFIDENT
    steady = np.abs(irises[has_iris] / np.nanmedian(irises) - 1) <= TOLERANCE
    ours, theirs = pupils[confident & has_pupil], peer[confident & has_pupil, :3]
    agrees = np.abs(ours - theirs).max(axis=1) <= TOLERANCE * theirs[:, 2]
    return [100 * flags.mean() for flags in (has_iris[confident], steady, has_pupil[confident], agrees)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds video/")
    parser.add_argument("--peer", required=True)
    parser.add_argument("--model", help="print the table for this model, and leave the docs alone")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    rows = []
    for clip, (file, step) in CLIPS.items():
        frames = frames_of(args.data / "video" / file, step)
        peer = peer_pupils(frames, args.peer)
        for model in [args.model] if args.model else ["research", "open"]:
            rows.append([clip, f"`{model}`", *(f"{share:.1f}" for share in shares(EyeDetector(model), frames, peer))])
    print(table := markdown(HEADER, rows))
    if args.model is None:
        put("results.md", "single frames", table)


if __name__ == "__main__":
    main()
