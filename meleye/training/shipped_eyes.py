"""Retrains the shipped eye weights: `python -m meleye.training.shipped_eyes CORPUS --out DIR`.

It is seeded, and goes on where it stopped when it is run again. The files to ship land in `DIR`.
"""

import argparse
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import keras
import tensorflow as tf

from meleye import export, models
from meleye.core.labels import LabelledImage
from meleye.datasets.pipeline import eye_pipeline
from meleye.inference.runtime import Network
from meleye.io.files import writing
from meleye.layers.conv import freeze_normalisation
from meleye.losses import MelYoloLoss
from meleye.training.corpus import MORE_CLOSE_UPS, MOSTLY_PUBLISHED, SHARES, load_eyes, weighted
from meleye.training.mining import mine_decoys
from meleye.training.resume import fit_resumably, save_without_optimiser
from meleye.training.schedule import cosine_adam

_STEPS_PER_EPOCH = 600


@dataclass(frozen=True)
class Stage:
    """A stage goes on from its `start`, and trains against that one's false alarms."""

    name: str
    model: str
    start: "Stage | None"
    steps: int
    learning_rates: tuple[float, float]
    shares: Mapping[str, int]
    frozen_statistics: bool = False

    def result(self, out: Path) -> Path:
        return out / self.name / "result.weights.h5"

    def trained(self, out: Path) -> keras.Model:
        return models.build(self.model, weights=self.result(out))


_LEARN = Stage("learn", "mel_yolo_fast", None, 24_000, (6e-3, 3e-3), SHARES)
_REFINE = Stage("refine", "mel_yolo_fast", _LEARN, 45_000, (3e-3, 5e-4), SHARES)
_SETTLE = Stage("settle", "mel_yolo_fast", _REFINE, 33_000, (6e-4, 1e-6), MOSTLY_PUBLISHED, frozen_statistics=True)
_MISH = Stage("mish", "mel_yolo", _SETTLE, 3_600, (4e-4, 1e-6), MOSTLY_PUBLISHED, frozen_statistics=True)
_POLISH = Stage("polish", "mel_yolo_fast", _SETTLE, 7_200, (2e-4, 1e-6), MORE_CLOSE_UPS, frozen_statistics=True)
STAGES = (_LEARN, _REFINE, _SETTLE, _MISH, _POLISH)


def train(corpus: Path, out: Path) -> None:
    """Run the stages that `out` does not hold yet, and write the files to ship."""
    sets = load_eyes(corpus)
    for seed, stage in enumerate(STAGES):
        if not stage.result(out).exists():
            _train_stage(stage, seed, *weighted(sets, stage.shares), out)
    save_without_optimiser(_MISH.trained(out), out / f"{_MISH.model}.weights.h5")
    # One is better in the wild, the other in a studio, and they lie close enough for their mean to be a model.
    fast, polished = _SETTLE.trained(out), _POLISH.trained(out)
    fast.set_weights([(a + b) / 2 for a, b in zip(fast.get_weights(), polished.get_weights(), strict=True)])
    save_without_optimiser(fast, out / f"{fast.name}.weights.h5")
    with writing(out / f"{fast.name}.tflite") as partial:
        partial.write_bytes(export.to_litert(fast))


def _train_stage(stage: Stage, seed: int, images: list[LabelledImage], weights: list[float], out: Path) -> None:
    keras.utils.set_random_seed(seed)
    model = models.build(stage.model, weights=stage.start and stage.start.result(out))
    decoys = mine_decoys(Network(stage.start.trained(out)), images) if stage.start else []
    print(f"Stage {stage.name}: {len(images)} pictures, {len(decoys)} false alarms", flush=True)
    if stage.frozen_statistics:
        freeze_normalisation(model)
    loss = MelYoloLoss()
    model.compile(cosine_adam(stage.steps, *stage.learning_rates), loss, metrics=loss.metrics(), jit_compile=False)

    def batches_from(step: int) -> tf.data.Dataset:
        return eye_pipeline(images, steps=_STEPS_PER_EPOCH, seed=seed, first_step=step, weights=weights, decoys=decoys)

    fit_resumably(model, batches_from, stage.steps, _STEPS_PER_EPOCH, out / stage.name)
    save_without_optimiser(model, stage.result(out))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds eyes/train and faces/wider")
    parser.add_argument("--out", type=Path, required=True)
    arguments = parser.parse_args()
    # The tensors are too small to share between cores. One core steps while another makes the next batch.
    cv2.setNumThreads(1)
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    train(arguments.corpus, arguments.out)
