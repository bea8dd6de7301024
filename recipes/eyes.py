"""Trains the two shipped eye networks: `python recipes/eyes.py CORPUS --out DIR`.

It is seeded, and goes on where it stopped when it is run again. The files to ship land in `DIR`.
"""

import argparse
import os
from functools import partial
from pathlib import Path

import cv2
import keras
import numpy as np
from corpus import GLASSES_ODDS, load_eyes, weighted
from mining import mine_hard_negatives
from workers import repeated_batches

import meleye
from meleye import models
from meleye.core import grid
from meleye.core.labels import LabelledImage
from meleye.io.files import writing
from meleye.pipelines.augment import Augmentation
from meleye.pipelines.eyes import finder_batch, mel_yolo_batch, seeded_batch
from meleye.pipelines.sampler import EyeSampler, HardNegative
from meleye.training.calibration import calibrate
from meleye.training.settings import Stage
from meleye.training.stages import RESULT, BatchSource, save_without_optimiser, train_stages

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

FINDER, MEL_YOLO = "eye_finder", "mel_yolo_extended"
_SETTLING = {"frozen_statistics": 1, "hard_negatives": True}
STAGES = {
    FINDER: (
        Stage("learn", 18_000, (5e-3, 2e-4), FINDER_SHARES, repeats=3),
        Stage("settle", 12_000, (8e-4, 1e-6), FINDER_SHARES, batch_size=40, repeats=3, **_SETTLING),
        Stage("refine", 30_000, (4e-3, 4e-4), FINDER_SHARES, hard_negatives=True),
        Stage("polish", 30_000, (5e-4, 1.3e-4), FINDER_SHARES, **_SETTLING),
    ),
    MEL_YOLO: (
        Stage(
            "extend",
            15_000,
            (4e-4, 1e-6),
            MOSTLY_PUBLISHED,
            augmentation=GENTLER,
            batch_size=32,
            repeats=2,
            weight_decay=0.01,
            **_SETTLING,
        ),
    ),
}
STARTS = {MEL_YOLO: "mel_yolo_fast"}


def hard_negatives(sets: dict[str, list[LabelledImage]], out: Path, number: int = 0) -> list[HardNegative]:
    """The false proposals of the finder after the stage of this `number`."""
    finder = models.build(FINDER, weights=out / FINDER / STAGES[FINDER][number].name / RESULT)
    return mine_hard_negatives(finder, *weighted(sets, MINING_SHARES))


def undo_glasses_odds(model: keras.Model) -> None:
    """Pictures with glasses were drawn more often than they occur."""
    shift = np.zeros(grid.Predicted.CLASSES.stop, np.float32)
    shift[grid.Predicted.CLASSES] = [-np.log(GLASSES_ODDS) * name.endswith("glasses") for name in grid.CLASSES]
    for stride in grid.STRIDES:
        model.get_layer(f"box{stride}").bias.assign_add(shift)


def ship(name: str, result: Path, sets: dict[str, list[LabelledImage]], out: Path) -> None:
    """Write the two files of the model `name`. This step needs TensorFlow."""
    model = models.build(name, weights=result)
    if name == MEL_YOLO:
        gain = calibrate(model, *weighted(sets, SHARES), hard_negatives(sets, out), crops=4096)
        print(f"{name}: confidence scaled by {gain:.2f}")
        undo_glasses_odds(model)
    save_without_optimiser(model, out / f"{name}.weights.h5")
    with writing(out / f"{name}.tflite") as draft:
        draft.write_bytes(meleye.export.to_litert(model))


def batches(
    name: str, sets: dict[str, list[LabelledImage]], out: Path, workers: int, stage: Stage, seed: int
) -> BatchSource:
    """For `stage` of the model `name`. The seed is the stage's number."""
    negatives = []
    if stage.hard_negatives:
        negatives = hard_negatives(sets, out, max(0, seed - 1))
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
        result = train_stages(model, STAGES[model], source, arguments.out / model, start=STARTS.get(model))
        ship(model, result, pictures, arguments.out)
