"""The shipped face models against their targets: `python benchmarks/faces.py CORPUS`."""

import argparse
import sys
from pathlib import Path

import cv2

from meleye import FaceDetector, weights
from meleye.datasets.formats import fddb, wider
from meleye.evaluation import evaluate_fddb, evaluate_wider
from meleye.evaluation.eye_scores import format_table
from meleye.models import build_face_yolo

TARGETS = {"fddb_100": 86.0, "fddb_1000": 92.6, "easy": 87.0, "medium": 76.0}


def figures(detector: FaceDetector, faces: Path) -> dict[str, float]:
    pictures, ellipses = zip(*fddb.read_ellipses(faces / "fddb"), strict=True)
    roc = evaluate_fddb(ellipses, map(detector, pictures))
    scenes = [image.path for image in wider.read(faces / "wider" / "WIDER_val")]
    curves = evaluate_wider(scenes, map(detector, scenes), faces / "wider" / "ground_truth")
    return {
        "fddb_100": 100 * roc.recall_at(100),
        "fddb_1000": 100 * roc.recall_at(1000),
        "continuous_1000": 100 * roc.recall_at(1000, continuous=True),
        **{setting: curve.average_precision for setting, curve in curves.items()},
        **{name: rate for name, rate in roc.curve.scores().items() if name != "ap"},
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds faces/")
    faces = parser.parse_args().corpus / "faces"
    cv2.setNumThreads(1)
    detectors = {
        "face_sandglass": FaceDetector(weights.FACES, threshold=0.05),
        "face_sandglass, max_side 1024": FaceDetector(weights.FACES, threshold=0.05, max_side=1024),
        "face_yolo": FaceDetector(build_face_yolo(weights="pretrained"), threshold=0.05),
    }
    table = {name: figures(detector, faces) for name, detector in detectors.items()}
    print(format_table("percent", table | {"target": TARGETS}))
    return int(any(table["face_sandglass"][column] < target for column, target in TARGETS.items()))


if __name__ == "__main__":
    sys.exit(main())
