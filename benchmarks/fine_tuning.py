"""The fine-tuning figures of docs/results.md: what half of `val/close_ups` teaches, and what it costs elsewhere.

python benchmarks/fine_tuning.py DATA [--epochs N]

The tuned weights have seen validation pictures, so they are thrown away.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

import meleye
from meleye.cli.quiet import import_tensorflow_quietly
from meleye.evaluation.eye_scores import EyeEvaluation, evaluate_eyes, format_table
from meleye.geometry.measure import measure
from meleye.inference.detection import describe
from meleye.io.labelled import pixels_of

OTHER_SETS = ("lone_eyes", "helen", "bioid", "nir_headset")
OTHER_SCORES = ("found", "extra", "side", "glasses", "error", "centre")


def network_eyes(detector: meleye.EyeDetector, picture: np.ndarray) -> meleye.Eyes:
    """The detector's eyes with the network's own landmarks, before rims are fitted to the picture's edges."""
    eyes = [describe(picture, found, None, partial(measure, refine=False)) for found in detector.search(picture)]
    return meleye.Eyes(eyes, picture.shape[1::-1])


def evaluate(detector: meleye.EyeDetector, images: list) -> EyeEvaluation:
    return evaluate_eyes(images, [network_eyes(detector, pixels_of(image)) for image in images])


def pupil_and_iris(evaluation: EyeEvaluation) -> dict[str, float]:
    scores = evaluation.scores()
    return evaluation.landmarks()["error"] | {name: scores[name] for name in ("pupil_size", "iris_size", "found")}


def report(detectors: dict[str, meleye.EyeDetector], unseen: list, sets: Path) -> None:
    table = {name: pupil_and_iris(evaluate(detector, unseen)) for name, detector in detectors.items()}
    before, *_, after = table.values()
    table["change, %"] = {name: 100 * (after[name] / before[name] - 1) for name in before}
    print(format_table("other half", table))
    table = {}
    for subset in OTHER_SETS:
        images = meleye.datasets.load(sets / subset)
        for name, detector in detectors.items():
            scores = evaluate(detector, images).scores()
            table[f"{subset} {name}"] = {score: scores[score] for score in OTHER_SCORES if score in scores}
    print(f"\n{format_table('other cameras', table)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--epochs", type=int, help="default: that of meleye train")
    args = parser.parse_args()
    sets = args.data / "corpus/eyes/val"
    images = sorted(meleye.datasets.load(sets / "close_ups"), key=lambda image: image.path.name)
    import_tensorflow_quietly()
    with tempfile.TemporaryDirectory() as folder:
        wall, cpu = time.perf_counter(), time.process_time()
        run = meleye.training.train(images[::2], folder, settings=meleye.training.Settings(epochs=args.epochs))
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        print(f"{wall:.0f} s, {cpu:.0f} s of CPU; the best epoch was {run.best_epoch}\n", flush=True)
        report({"before": meleye.EyeDetector(), "after": meleye.EyeDetector(run.litert)}, images[1::2], sets)


if __name__ == "__main__":
    main()
