"""Scores the face detectors on the official downloads of FDDB and WIDER FACE.

    python benchmarks/faces.py --fddb FDDB [--wider WIDER_val] [--close-ups FOLDER…] [--mtcnn] [--docs]

`--mtcnn` adds that peer, and needs `pip install mtcnn`.
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np
from doc_tables import markdown, put

from meleye import FaceDetector, Faces
from meleye.datasets.formats import fddb, wider
from meleye.evaluation import evaluate_fddb, evaluate_wider
from meleye.evaluation.wider import find_ground_truth
from meleye.io.images import find_images, read_image

_LOWEST_SCORE = 0.05  # where the curves end


def mtcnn() -> Callable[[np.ndarray], Faces]:
    """Zhang et al. 2016, with its usual thresholds but for the last."""
    from mtcnn import MTCNN

    network = MTCNN()

    def detect(picture: np.ndarray) -> Faces:
        found = network.detect_faces(picture, box_format="xyxy", threshold_onet=_LOWEST_SCORE)
        found.sort(key=lambda face: -face["confidence"])
        corners = np.reshape([face["box"] for face in found], (-1, 4)).astype(float)
        return Faces(corners, np.array([face["confidence"] for face in found]), picture.shape[1::-1])

    return detect


def turned(detect: Callable[[np.ndarray], Faces], quarters: int) -> Callable[[np.ndarray], Faces]:
    """`detect` on each picture turned anticlockwise, with its boxes turned back."""

    def on_turned(picture: np.ndarray) -> Faces:
        faces = detect(np.ascontiguousarray(np.rot90(picture, quarters)))
        corners, size = faces.boxes, faces.size
        for _ in range(quarters):
            corners, size = corners[:, [3, 0, 1, 2]] * (-1, 1, -1, 1) + (size[1], 0, size[1], 0), size[::-1]
        return Faces(corners, faces.scores, size)

    return on_turned


def taken_for_faces(folder: Path) -> float:
    """The percentage of the pictures in which the default detector sees a face."""
    detect = FaceDetector()
    return 100 * float(np.mean([len(detect(path)) > 0 for path in find_images([folder])]))


def on_fddb(detect: Callable[[np.ndarray], Faces], folder: Path) -> dict[str, float]:
    paths, ellipses = zip(*fddb.read_ellipses(folder), strict=True)
    roc = evaluate_fddb(ellipses, (detect(read_image(path)) for path in paths))
    return {
        "FDDB at 100 false": 100 * roc.recall_at(100),
        "at 1,000": 100 * roc.recall_at(1000),
        "continuous at 1,000": 100 * roc.recall_at(1000, continuous=True),
    }


def on_wider(detect: Callable[[np.ndarray], Faces], folder: Path) -> dict[str, float]:
    paths = [image.path for image in wider.read(folder)]
    curves = evaluate_wider(paths, (detect(read_image(path)) for path in paths), find_ground_truth(paths[0]))
    return {f"WIDER {setting}": curve.average_precision for setting, curve in curves.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--fddb", type=Path, required=True, help="the folder that holds FDDB-folds and originalPics")
    parser.add_argument("--wider", type=Path, help="WIDER_val, with ground_truth beside it")
    parser.add_argument("--close-ups", type=Path, nargs="+", default=[], help="folders of pictures of one eye")
    parser.add_argument("--mtcnn", action="store_true")
    parser.add_argument("--docs", action="store_true", help="rewrite the tables in docs/results.md")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    default = FaceDetector(threshold=_LOWEST_SCORE)
    detectors = {
        "`face_sandglass`, the default": default,
        "the same, on pictures on their side": turned(default, 1),
        "the same, upside down": turned(default, 2),
        "the same, `max_side=1024`": FaceDetector(threshold=_LOWEST_SCORE, max_side=1024),
        "`face_yolo`": FaceDetector("face_yolo", _LOWEST_SCORE),
    } | ({"MTCNN": mtcnn()} if args.mtcnn else {})
    rows = {
        name: on_fddb(detect, args.fddb) | (on_wider(detect, args.wider) if args.wider else {})
        for name, detect in detectors.items()
    }
    cells = [[name, *(f"{figure:.1f}" for figure in row.values())] for name, row in rows.items()]
    print(table := markdown(["%", *next(iter(rows.values()))], cells))
    if args.docs:
        put("results.md", "faces", table)
    if args.close_ups:
        cells = [[folder.name, f"{taken_for_faces(folder):.1f}"] for folder in args.close_ups]
        print(table := markdown(["close-ups of one eye", "taken for a face, %"], cells))
        if args.docs:
            put("results.md", "close-ups as faces", table)


if __name__ == "__main__":
    main()
