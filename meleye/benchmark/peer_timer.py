"""Run by a peer's own Python, which has no meleye.

Each line of input is a JSON list: a job's name, a `.npy` file of frames, and the order in which to play them.
It is answered as `latency.play` answers.
"""

import functools
import json
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np


@functools.cache
def _solution(job: str) -> Any:
    from mediapipe import solutions

    if job == "faces":
        return solutions.face_detection.FaceDetection(model_selection=1)  # the full-range one
    return solutions.face_mesh.FaceMesh(static_image_mode=job == "still", refine_landmarks=True, max_num_faces=1)


def _start(job: str) -> Callable[[np.ndarray], bool]:
    """A call that says whether a frame shows anything, with no memory of earlier clips."""
    if job == "infrared":
        from pupil_detectors import Detector2D

        detector = Detector2D()
        return lambda frame: detector.detect(frame)["confidence"] > 0.6
    solution = _solution(job)
    if job == "faces":
        return lambda frame: bool(solution.process(frame).detections)
    if job == "video":
        solution.reset()
    return lambda frame: bool(solution.process(frame).multi_face_landmarks)


if __name__ == "__main__":
    for line in sys.stdin:
        job, path, order = json.loads(line)
        frames, call = np.load(path), _start(job)
        call(frames[order[0]])
        start = time.process_time()
        found = sum(call(frames[number]) for number in order[1:])
        print(json.dumps([time.process_time() - start, int(found)]), flush=True)
