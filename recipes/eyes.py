"""Trains the two shipped eye networks from random weights: `python recipes/eyes.py CORPUS --out DIR`.

It is seeded, and goes on where it stopped when it is run again. The files to ship land in `DIR`.
"""

import argparse
import os
from collections.abc import Sequence
from pathlib import Path

import cv2
import keras
import numpy as np
from corpus import load_eyes, weighted

from meleye import models
from meleye.core.labels import LabelledImage
from meleye.pipelines.eyes import finder_batch, mel_yolo_batch
from meleye.pipelines.sampler import EyeSampler
from meleye.training.stages import Stage, train_stage

# How many of the draws each set gets, in about percent.
SHARES = {
    "helen": 26,
    "congress": 8,
    "generated": 5,
    "generated_cc0": 2,
    "studio": 9,
    "wider_faces": 5,
    "masked": 3,
    "video_frames": 4,
    "nir_itmo": 4,
    "nir_meye": 3,
    "nir_mrl": 17,
    "rendered": 6,
    "no_eyes": 1.5,
    "scenes": 2,
    "crowds": 7,
    "synthetic": 3,
}
FINDER_SHARES = SHARES | {"helen": 10, "studio": 2, "wider_faces": 8, "masked": 6, "crowds": 22, "no_eyes": 3}

STAGES = {
    "eye_finder": (Stage("learn", 60_000, (6e-3, 7e-4), FINDER_SHARES),),
    "mel_yolo_lite": (Stage("learn", 54_000, (6e-3, 7e-4), SHARES),),
}


def train(name: str, sets: dict[str, list[LabelledImage]], out: Path, workers: int, only: Sequence[str] | None) -> None:
    """Run the stages of the model `name` that `out` does not hold yet."""
    weights = None
    for seed, stage in enumerate(STAGES[name]):
        folder = out / name / stage.name
        if not (folder / "result.weights.h5").exists() and (only is None or stage.name in only):
            print(f"{name}: {stage.name}", flush=True)
            keras.utils.set_random_seed(seed)
            sampler = EyeSampler(*weighted(sets, stage.shares), (), stage.augmentation)
            batch = finder_batch if name == "eye_finder" else mel_yolo_batch

            def make(number, sampler=sampler, batch=batch, size=stage.batch_size, seed=seed):
                return batch(sampler, size, number, np.random.default_rng([seed, number]))

            train_stage(models.build(name, weights=weights), stage, make, folder, workers)
        weights = folder / "result.weights.h5"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds eyes/train and faces/wider")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--model", choices=STAGES, help="only this one")
    parser.add_argument("--stages", nargs="+", help="only these")
    parser.add_argument("--workers", type=int, default=max(1, os.cpu_count() - 1), help="processes that make batches")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    pictures = load_eyes(arguments.corpus)
    for model in [arguments.model] if arguments.model else STAGES:
        train(model, pictures, arguments.out, arguments.workers, arguments.stages)
