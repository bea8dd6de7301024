"""Runs pupil-detectors and pye3d for `recordings.py`, in a Python that has them.

python benchmarks/pye3d_gaze.py IN.npz OUT.npy
"""

import sys

import numpy as np
from pupil_detectors import Detector2D
from pye3d.detector_3d import CameraModel, Detector3D, DetectorMode


def main() -> None:
    given = np.load(sys.argv[1])
    frames, refraction = given["frames"], bool(given["refraction"])
    camera, flat = CameraModel(float(given["focal_length"]), frames.shape[:0:-1]), Detector2D()
    pupils = [
        flat.detect(frame) | {"timestamp": seconds} for frame, seconds in zip(frames, given["times"], strict=True)
    ]
    solid = Detector3D(camera, long_term_mode=DetectorMode.blocking)
    for _ in range(2):  # like meleye, it sees the whole recording before it answers
        results = [solid.update_and_detect(*pair, refraction) for pair in zip(pupils, frames, strict=True)]
        solid.is_long_term_model_frozen = True
    rows = np.array([[*one["circle_3d"]["normal"], one["diameter_3d"], one["confidence"]] for one in results])
    x, y, z, size, confidence = rows.T
    table = np.c_[np.degrees(np.arctan2(x, -z)), np.degrees(np.arcsin(-y.clip(-1, 1))), size]
    np.save(sys.argv[2], np.where(confidence[:, None] >= 0.6, table, np.nan))


if __name__ == "__main__":
    main()
