"""Face Mesh's eyes as a JSON line, for each picture's path on standard input. MediaPipe's own Python runs it."""

import json
import sys

import cv2
import mediapipe
import numpy as np

# Mesh points from the inner corner to the outer, and the iris's centre, which its four rim points follow.
EYES = {
    "right": ([133, 173, 157, 158, 159, 160, 161, 246, 33], [133, 155, 154, 153, 145, 144, 163, 7, 33], 468),
    "left": ([362, 398, 384, 385, 386, 387, 388, 466, 263], [362, 382, 381, 380, 374, 373, 390, 249, 263], 473),
}
LIDS = [13, 1, 3, 5, 8, 10, 27], [14, 2, 4, 7, 9, 11, 28]
PUPIL, IRIS = [15, 16, 17, 24, 25, 26], [18, 19, 20, 21, 22, 23]
RAYS = np.exp(1j * np.radians([240, 180, 120, 300, 0, 60]))


def eye(mesh: np.ndarray, side: str) -> dict:
    """`mesh` is (478,) complex. The mesh has no pupil, so its rim is put at the centre."""
    *lids, centre = EYES[side]
    inner, axis = mesh[lids[0][0]], mesh[lids[0][-1]] - mesh[lids[0][0]]
    points = np.full(29, mesh[centre])
    points[[0, 12]] = inner, inner + axis
    along = np.arange(1, 8) / 8
    for ours, theirs in zip(LIDS, lids, strict=True):
        curve = np.sort_complex((mesh[theirs] - inner) / axis)
        points[ours] = inner + axis * (along + 1j * np.interp(along, curve.real, curve.imag))
    radius = np.abs(mesh[centre + 1 : centre + 5] - mesh[centre]).mean()
    points[IRIS] += radius * axis / abs(axis) * (RAYS if side == "left" else RAYS.conj())
    xy = np.column_stack([points.real, points.imag])
    outline, margin = xy[[0, 12, *LIDS[0], *LIDS[1]]], 0.08 * abs(axis)
    box = [*(outline.min(0) - margin), *(outline.max(0) + margin)]
    return {"box": box, "side": side, "landmarks": xy.tolist()}


if __name__ == "__main__":
    face_mesh = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True, refine_landmarks=True)
    for path in sys.stdin.read().splitlines():
        picture = cv2.cvtColor(cv2.imread(path), cv2.COLOR_BGR2RGB)
        height, width = picture.shape[:2]
        faces = face_mesh.process(picture).multi_face_landmarks or []
        meshes = [np.array([complex(p.x * width + 0.5, p.y * height + 0.5) for p in face.landmark]) for face in faces]
        print(json.dumps([eye(mesh, side) for mesh in meshes for side in EYES]))
