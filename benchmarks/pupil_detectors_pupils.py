"""Runs pupil-detectors on single frames for `headsets.py`, in a Python that has it.

python benchmarks/pupil_detectors_pupils.py FRAMES.npy OUT.npy
"""

import sys

import numpy as np
from pupil_detectors import Detector2D

if __name__ == "__main__":
    frames = np.load(sys.argv[1])
    detector = Detector2D({"pupil_size_max": frames.shape[1] * 2 // 3})  # its own limit of 100 px is below some pupils
    pupils = [detector.detect(frame) for frame in frames]
    np.save(sys.argv[2], [[*one["location"], one["diameter"], one["confidence"]] for one in pupils])
