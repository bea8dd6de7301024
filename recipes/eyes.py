"""Trains the shipped eye networks.

    python recipes/eyes.py open CLONES --out OPEN        fetches, labels and renders its own pictures
    python recipes/eyes.py research CORPUS --open OPEN --out DIR

It is seeded, and goes on where it stopped when it is run again. The files to ship land in the folder `--out`.
"""

import argparse
import os
from functools import partial
from pathlib import Path

import cv2
import keras
import numpy as np
from corpus import GLASSES_ODDS, load_eyes, weighted
from eye_stages import FINDER, OPEN, RECIPES, Recipe
from mining import mine_hard_negatives
from open_data.sets import Sets, load_open, made
from workers import repeated_batches

import meleye
from meleye import models
from meleye.core import grid
from meleye.io.files import writing
from meleye.pipelines.eyes import finder_batch, mel_yolo_batch, seeded_batch
from meleye.pipelines.sampler import EyeSampler, HardNegative
from meleye.training.calibration import calibrate
from meleye.training.settings import Stage
from meleye.training.stages import RESULT, BatchSource, save_without_optimiser, train_stages


class Trainer:
    """Takes the networks of one recipe through their stages, in the folder `out`."""

    def __init__(self, recipe: Recipe, sets: Sets, out: Path, workers: int = 1) -> None:
        self.recipe, self.sets, self.out, self.workers = recipe, sets, out, workers
        self._mined: dict[Path, list[HardNegative]] = {}

    def train(self, name: str) -> None:
        """Write the two files of the network `name`. Exporting needs TensorFlow."""
        start = None
        if other := self.recipe.starts.get(name):
            start = (name, OPEN) if other == OPEN else (other, self.result(other))
        result = train_stages(name, self.recipe.stages[name], partial(self.batches, name), self.out / name, start=start)
        model = models.build(name, weights=result)
        model.get_layer("standardise").free_weights = self.recipe.is_free
        if name != FINDER:
            negatives = self.hard_negatives(self.recipe.mining_stage)
            gain = calibrate(model, *weighted(self.sets, self.recipe.shares), negatives, crops=4096)
            print(f"{name}: confidence scaled by {gain:.2f}")
            undo_glasses_odds(model)
        save_without_optimiser(model, self.out / f"{name}.weights.h5")
        with writing(self.out / f"{name}.tflite") as draft:
            draft.write_bytes(meleye.export.to_litert(model))

    def result(self, name: str, number: int = -1) -> Path:
        """The weights of the network `name` after the stage of this `number`."""
        return self.out / name / self.recipe.stages[name][number].name / RESULT

    def hard_negatives(self, number: int) -> list[HardNegative]:
        """The false proposals of the finder after the stage of this `number`."""
        if (path := self.result(FINDER, number)) not in self._mined:
            finder = models.build(FINDER, weights=path)
            self._mined[path] = mine_hard_negatives(finder, *weighted(self.sets, self.recipe.mining_shares))
        return self._mined[path]

    def batches(self, name: str, stage: Stage, seed: int) -> BatchSource:
        """For `stage` of the network `name`. The seed is the stage's number."""
        first = 0 if name == FINDER else self.recipe.mining_stage
        negatives = self.hard_negatives(max(first, seed - 1)) if stage.hard_negatives else []
        print(f"{name}, {stage.name}: {len(negatives)} hard negatives", flush=True)
        sampler = EyeSampler(*weighted(self.sets, stage.shares), negatives, stage.augmentation)
        batch = finder_batch if name == FINDER else mel_yolo_batch
        make = partial(seeded_batch, partial(batch, sampler, stage.batch_size), seed)

        # JAX keeps a block on the device. TensorFlow reads a generator through NumPy in any case.
        place = keras.ops.convert_to_tensor if keras.backend.backend() == "jax" else np.asarray
        return partial(repeated_batches, make, stage.repeats, self.workers, place)


def undo_glasses_odds(model: keras.Model) -> None:
    """Pictures with glasses were drawn more often than they occur."""
    shift = np.zeros(grid.Predicted.CLASSES.stop, np.float32)
    shift[grid.Predicted.CLASSES] = [-np.log(GLASSES_ODDS) * name.endswith("glasses") for name in grid.CLASSES]
    for stride in grid.STRIDES:
        model.get_layer(f"box{stride}").bias.assign_add(shift)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("recipe", choices=RECIPES)
    parser.add_argument("data", type=Path, help="a folder for the clones, or the one that holds eyes/ and faces/")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--open", type=Path, help="for research: the open recipe's folder, with its rendered pictures")
    parser.add_argument("--model", help="only this network")
    parser.add_argument("--teachers", type=Path, help="a Python that has open_data/teachers.txt installed")
    parser.add_argument("--workers", type=int, default=max(1, os.cpu_count() - 1), help="processes that make batches")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    if arguments.recipe == "open":
        pictures = load_open(arguments.data, arguments.out, arguments.teachers)
    elif arguments.open:
        pictures = made(arguments.open) | load_eyes(arguments.data)
    else:
        parser.error("the research recipe needs --open")
    trainer = Trainer(RECIPES[arguments.recipe], pictures, arguments.out, arguments.workers)
    for network in [arguments.model] if arguments.model else trainer.recipe.stages:
        if not (trainer.result(network).exists() and (arguments.out / f"{network}.tflite").exists()):
            trainer.train(network)
