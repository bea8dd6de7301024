"""Trains the two shipped eye networks from random weights: `python recipes/eyes.py CORPUS --out DIR`.

It is seeded, and goes on where it stopped when it is run again. The files to ship land in `DIR`.
"""

import argparse
import os
from functools import partial
from pathlib import Path

import cv2
import keras
import numpy as np
from corpus import load_eyes, weighted
from mining import mine_hard_negatives
from workers import repeated_batches

from meleye import models
from meleye.core.labels import LabelledImage
from meleye.pipelines.augment import Augmentation
from meleye.pipelines.eyes import finder_batch, mel_yolo_batch, seeded_batch
from meleye.pipelines.sampler import EyeSampler
from meleye.training.settings import Stage
from meleye.training.stages import RESULT, BatchSource, train_stages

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
# The crowds' eyes are placed too roughly to call a proposal beside one false.
MINING_SHARES = FINDER_SHARES | {"crowds": 0, "scenes": 60, "no_eyes": 10, "nir_mrl": 1, "synthetic": 0}

# The lids of these two sets are half published labels. The other portraits' are all model-labelled.
MOSTLY_PUBLISHED = SHARES | {"helen": 40, "studio": 12, "congress": 6, "generated": 4, "nir_mrl": 19}
GENTLER = Augmentation(infrared=0.24, grey=0.22, low_resolution=0.3)

FINDER = "eye_finder"
STAGES = {
    FINDER: (
        Stage("learn", 66_000, (6e-3, 6e-4), FINDER_SHARES),
        Stage("settle", 60_000, (7e-4, 1e-6), FINDER_SHARES, frozen_statistics=True, hard_negatives=True),
    ),
    "mel_yolo_lite": (
        Stage("learn", 60_000, (6e-3, 6e-4), SHARES),
        Stage("settle", 60_000, (7e-4, 1e-6), MOSTLY_PUBLISHED, True, hard_negatives=True, augmentation=GENTLER),
    ),
}


def batches(
    name: str, sets: dict[str, list[LabelledImage]], out: Path, workers: int, stage: Stage, seed: int
) -> BatchSource:
    """For `stage` of the model `name`. The seed is the stage's number."""
    negatives = []
    if stage.hard_negatives:
        earlier = STAGES[FINDER][min(seed, len(STAGES[FINDER])) - 1]
        finder = models.build(FINDER, weights=out / FINDER / earlier.name / RESULT)
        negatives = mine_hard_negatives(finder, *weighted(sets, MINING_SHARES))
    print(f"{name}, {stage.name}: {len(negatives)} hard negatives", flush=True)
    sampler = EyeSampler(*weighted(sets, stage.shares), negatives, stage.augmentation)
    batch = finder_batch if name == FINDER else mel_yolo_batch
    make = partial(seeded_batch, partial(batch, sampler, stage.batch_size), seed)

    # JAX keeps a block on the device. TensorFlow reads a generator through NumPy in any case.
    place = keras.ops.convert_to_tensor if keras.backend.backend() == "jax" else np.asarray
    return partial(repeated_batches, make, stage.repeats, workers, place)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds eyes/train and faces/wider")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--model", choices=STAGES, help="only this one")
    parser.add_argument("--workers", type=int, default=max(1, os.cpu_count() - 1), help="processes that make batches")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    pictures = load_eyes(arguments.corpus)
    for model in [arguments.model] if arguments.model else STAGES:
        source = partial(batches, model, pictures, arguments.out, arguments.workers)
        print(train_stages(model, STAGES[model], source, arguments.out / model))
