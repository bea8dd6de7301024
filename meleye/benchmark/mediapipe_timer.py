"""Run by MediaPipe's own Python, which has no meleye: `python mediapipe_timer.py FRAMES.npy`.

Each line of input, `still COUNT` or `tracking COUNT`, is answered with the milliseconds of that many calls.
"""

import json
import sys
import time

import mediapipe
import numpy as np

if __name__ == "__main__":
    frames = np.load(sys.argv[1])
    face_mesh = mediapipe.solutions.face_mesh.FaceMesh
    meshes = {
        mode: face_mesh(static_image_mode=mode == "still", refine_landmarks=True) for mode in ("still", "tracking")
    }
    print(json.dumps(mediapipe.__version__), flush=True)
    for line in sys.stdin:
        mode, count = line.split()
        times = []
        for number in range(int(count)):
            start = time.perf_counter()
            faces = meshes[mode].process(frames[number % len(frames)]).multi_face_landmarks
            times.append(1000 * (time.perf_counter() - start))
            if not faces:
                sys.exit("MediaPipe found no face.")
        print(json.dumps(times), flush=True)
