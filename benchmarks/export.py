"""The tables of docs/results.md, for the shipped eye model: `python benchmarks/export.py DATA`."""

import argparse
import statistics
import sys
import tempfile
import time
from pathlib import Path

import cv2
import doc_tables
import numpy as np

from meleye import EyeDetector, datasets, export, models, weights
from meleye.core import grid
from meleye.evaluation import evaluate_eyes
from meleye.runtime.loading import load_network

FILES = {"LiteRT": "eyes.tflite", "LiteRT int8": "int8.tflite", "ONNX": "eyes.onnx", "OpenVINO": "eyes.xml"}
_COLUMNS = ("found", "extra", "side", "open", "error", "centre")
_ROUNDS = 200


def formats(paths: dict[str, Path]) -> str:
    """The runtimes take turns, so that a busy moment costs all alike."""
    networks = {name: load_network(path) for name, path in paths.items()}
    inputs = [np.zeros((height, width, 3), np.float32) for width, height in (grid.FRAME_SIZE, grid.ZOOM_SIZE)]
    times: dict[str, list[list[float]]] = {name: [[], []] for name in paths}
    for _ in range(_ROUNDS):
        for name, network in networks.items():
            for pixels, record in zip(inputs, times[name], strict=True):
                network(pixels)  # the last runtime has emptied the caches
                start = time.process_time()
                network(pixels)
                record.append(time.process_time() - start)
    rows = []
    for name, path in paths.items():
        size = path.stat().st_size + (path.with_suffix(".bin").stat().st_size if path.suffix == ".xml" else 0)
        rows.append([name, f"{size / 1000:,.0f}", *(f"{1000 * statistics.median(one):.2f}" for one in times[name])])
    table = doc_tables.markdown(["format", "KB", "384×288, ms", "128×96, ms"], rows)
    return f"{table}\n\nMedian processor time of `{weights.EYES.stem}` on one core of an {doc_tables.processor()}."


def accuracy(int8_file: Path, data: Path) -> str:
    """Each cell is the float file's figure, and then the int8 file's."""
    detectors, rows = (EyeDetector(), EyeDetector(int8_file, finder=weights.FINDER)), []
    for folder in sorted((data / "corpus/eyes/val").iterdir()):
        images = datasets.load(folder)
        exact, int8 = (evaluate_eyes(images, [find(image.path) for image in images]).scores() for find in detectors)
        rows.append([f"`{folder.name}`", *(f"{exact[c]:.1f} → {int8[c]:.1f}" if c in exact else "" for c in _COLUMNS)])
    return doc_tables.markdown(["set", *_COLUMNS], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds corpus/")
    data = parser.parse_args().data
    cv2.setNumThreads(1)
    model = models.build(weights.EYES.stem, weights="pretrained")
    with tempfile.TemporaryDirectory() as folder:
        paths = {name: Path(folder, file) for name, file in FILES.items()}
        for name, path in paths.items():
            agreement = export.save(model, path, calibrate=data / "corpus/eyes/train" if "int8" in name else None)
            print(f"{name} differs from Keras by {agreement.error:.2g}", file=sys.stderr)
        tables = {"formats": formats(paths), "int8": accuracy(paths["LiteRT int8"], data)}
    for name, table in tables.items():
        doc_tables.put("results.md", name, table)
        print(table)


if __name__ == "__main__":
    main()
