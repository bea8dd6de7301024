"""Turns each of the detector's rules off in turn, and writes the table in docs/results.md.

python benchmarks/rules.py DATA
"""

import sys
import time
from dataclasses import replace
from pathlib import Path

import cv2
from doc_tables import markdown, put

from meleye import DetectorSettings, EyeDetector, RimSettings, datasets
from meleye.evaluation import evaluate_eyes
from meleye.io.images import read_image

WITHOUT = {
    "the finder's part in the score": {"finder_weight": 0},
    "the bonus for a level of few cells": {"few_cells_weight": 0},
    "cutting a badly aimed crop again": {"attempts": 1},
    "the wider view around a weak proposal": {"wide_crop": 1},
    "the larger crop": {"widest_small_crop": 1e9},
    "mirroring a small eye": {"mirror_below": 0},
    "mirroring a close-up": {"mirror_above": 1e9},
    "trying a close-up the other way up": {"sure_of_roll": -1},
    "wider crops for a doubtful side": {"sure_of_side": 0},
    "the bias toward shut": {"shut_bias": 0},
    "lowering a shut eye's pupil": {"lower_shut_pupil": False},
    "sides from the pair": {"side_evidence": 0},
    "glasses from the pair": {"share_glasses": False},
    "seeking a larger iris": {"rims": RimSettings(seek_larger_iris=False)},
    "the usual pupil in a dark iris": {"rims": RimSettings(usual_pupil_weight=0)},
}
# The least change that is worth a mention, by figure.
NOTABLE = {"found": 0.3, "extra": 0.6, "side": 0.3, "glasses": 0.5, "open": 0.5, "e025": 1, "e05": 0.6}
NOTABLE |= {"error": 0.08, "centre": 0.15, "pupil_size": 0.4, "iris_size": 0.3}
MOST_MENTIONED = 4


def measure(sets: dict, settings: DetectorSettings) -> tuple[dict[tuple[str, str], float], float]:
    """Each set's figures, and the processor seconds that finding the eyes took."""
    detector, start = EyeDetector(settings=settings), time.process_time()
    results = {name: [detector(image.pixels) for image in images] for name, images in sets.items()}
    seconds = time.process_time() - start
    scores = {name: evaluate_eyes(sets[name], eyes).scores() for name, eyes in results.items()}
    return {(name, key): row[key] for name, row in scores.items() for key in NOTABLE if key in row}, seconds


if __name__ == "__main__":
    cv2.setNumThreads(1)
    folders = sorted(Path(sys.argv[1], "corpus/eyes/val").iterdir())
    sets = {
        one.name: [replace(image, pixels=read_image(image.path)) for image in datasets.load(one)] for one in folders
    }
    usual, usual_seconds = measure(sets, DetectorSettings())
    rows = []
    for rule, changes in WITHOUT.items():
        figures, seconds = measure(sets, DetectorSettings(**changes))
        sizes = {cell: abs(figures[cell] - usual[cell]) / NOTABLE[cell[1]] for cell in usual if cell in figures}
        largest = [cell for cell in sorted(sizes, key=sizes.get, reverse=True)[:MOST_MENTIONED] if sizes[cell] >= 1]
        words = "; ".join(f"`{cell[0]}` {cell[1]} {usual[cell]:.1f} → {figures[cell]:.1f}" for cell in largest)
        rows.append([rule, words or "none", f"{seconds / usual_seconds - 1:+.0%}"])
        print(*rows[-1], flush=True)
    put("results.md", "rules", markdown(["without", "the largest changes", "time"], rows))
