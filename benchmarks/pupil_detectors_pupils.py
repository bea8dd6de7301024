"""Runs pupil-detectors on single frames for `headsets.py`, in a Python that has it.

python benchmarks/pupil_detectors_pupils.py FRAMES.npy OUT.npy
"""

import sys

import numpy as np
from pupil_detectors import Detector2D

if __name__ == "__main__":
    detector = Detector2D()
    pupils = [detector.detect(frame) for frame in np.load(sys.argv[1])]
    np.save(sys.argv[2], [[*one["location"], one["diameter"], one["confidence"]] for one in pupils])
