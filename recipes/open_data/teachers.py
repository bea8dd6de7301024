"""Runs the open models over folders of pictures: `python teachers.py FOLDER…` writes `teachers.npz` in each.

MediaPipe needs an older NumPy than meleye does, so this file has an environment of its own (teachers.txt).
"""

import sys
from pathlib import Path

import cv2
import mediapipe
import numpy as np
import torch
from transformers import AutoModel

# The roll in degrees and the mirroring of each view. Face Mesh's errors differ between them, and so average out.
VIEWS = ((0, False), (0, True), (10, False), (-10, True))
_DINO_COMMIT = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
_OUTER_CORNERS = [33, 263]
_STRIP = (126, 56)  # both eyes and the bridge of the nose, in DINOv2's patches of 14 pixels
_MEAN, _DEVIATION = np.array([124, 116, 104], np.float32), np.array([58, 57, 57], np.float32)


def meshes(face_mesh, pixels: np.ndarray) -> np.ndarray:
    """(views, 478, 3) in the picture's pixels; NaN where a view shows no face. A mirrored view swaps the sides."""
    height, width = pixels.shape[:2]
    size, found = (round(1.3 * width), round(1.3 * height)), np.full((len(VIEWS), 478, 3), np.nan, np.float32)
    for mesh, (roll, mirrored) in zip(found, VIEWS, strict=True):
        linear = cv2.getRotationMatrix2D((0, 0), roll, 1)[:, :2] * [-1 if mirrored else 1, 1]
        offset = np.divide(size, 2) - linear @ (width / 2, height / 2)
        view = cv2.warpAffine(pixels, np.column_stack([linear, offset + linear.sum(1) / 2 - 0.5]), size)
        if faces := face_mesh.process(view).multi_face_landmarks:
            mesh[:] = np.array([(point.x, point.y, point.z) for point in faces[0].landmark]) * [*size, size[0]]
            # Face Mesh puts pixel centres on whole numbers, and meleye on halves.
            mesh[:, :2] = (mesh[:, :2] + 0.5 - offset) @ np.linalg.inv(linear).T
    return found


def face_boxes(detector, pixels: np.ndarray, most: int = 16) -> np.ndarray:
    """(most, 4) x1 y1 x2 y2, filled up with NaN."""
    found = np.full((most, 4), np.nan, np.float32)
    for row, face in zip(found, detector.process(pixels).detections or [], strict=False):
        box = face.location_data.relative_bounding_box
        row[:] = np.array([box.xmin, box.ymin, box.xmin + box.width, box.ymin + box.height]) * (pixels.shape[1::-1] * 2)
    return found


def strip(pixels: np.ndarray, mesh: np.ndarray) -> np.ndarray:
    """The levelled band across the eyes, in grey, so that the features describe shapes."""
    if np.isnan(mesh).any():
        return np.zeros((*_STRIP[::-1], 3), np.uint8)
    first, second = mesh[_OUTER_CORNERS, :2]
    (x, y), size = second - first, (4 * _STRIP[0], 4 * _STRIP[1])
    linear = np.array([[x, y], [-y, x]]) * 0.72 * size[0] / (x * x + y * y)
    band = cv2.warpAffine(pixels, np.column_stack([linear, np.divide(size, 2) - linear @ (first + second) / 2]), size)
    grey = cv2.resize(cv2.cvtColor(band, cv2.COLOR_RGB2GRAY), _STRIP, interpolation=cv2.INTER_AREA)
    return cv2.merge([cv2.normalize(grey, None, 0, 255, cv2.NORM_MINMAX)] * 3)


@torch.inference_mode()
def features(dino, strips: np.ndarray) -> np.ndarray:
    """(n, 768): DINOv2's class token and the mean of its patches."""
    batches = torch.from_numpy((strips - _MEAN) / _DEVIATION).permute(0, 3, 1, 2).split(64)
    tokens = torch.cat([dino(batch).last_hidden_state for batch in batches])
    return torch.cat([tokens[:, 0], tokens[:, 1:].mean(1)], 1).numpy()


if __name__ == "__main__":
    mesher = mediapipe.solutions.face_mesh.FaceMesh(static_image_mode=True, refine_landmarks=True)
    finder = mediapipe.solutions.face_detection.FaceDetection(model_selection=1, min_detection_confidence=0.35)
    describer = AutoModel.from_pretrained("facebook/dinov2-small", revision=_DINO_COMMIT).eval()
    for folder in map(Path, sys.argv[1:]):
        paths, rows = sorted(folder.glob("*.jpg")), []
        for path in paths:
            picture = cv2.cvtColor(cv2.imread(str(path)), cv2.COLOR_BGR2RGB)
            seen = meshes(mesher, picture)
            rows.append((seen, face_boxes(finder, picture), strip(picture, seen[0])))
        all_meshes, all_boxes, all_strips = map(np.stack, zip(*rows, strict=True))
        results = {"meshes": all_meshes, "boxes": all_boxes, "features": features(describer, all_strips)}
        np.savez(folder / "teachers.npz", names=[path.name for path in paths], **results)
        print(f"{folder.name}: {len(paths)} pictures", flush=True)
