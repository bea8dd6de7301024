"""Retrains the shipped eye weights: `python -m meleye.training.shipped_eyes CORPUS --out DIR`.

It is seeded, and goes on where it stopped when it is run again. The files to ship land in `DIR`.
"""

import argparse
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import keras
import tensorflow as tf

from meleye import export, models
from meleye.datasets.pipeline import eye_pipeline
from meleye.inference.runtime import Network
from meleye.io.files import writing
from meleye.layers.conv import freeze_normalisation
from meleye.losses import MelYoloLoss
from meleye.training.corpus import MOSTLY_PUBLISHED, SHARES, WITH_EXTRAS, load_eyes
from meleye.training.mining import mine_decoys
from meleye.training.resume import fit_resumably
from meleye.training.schedule import cosine_adam

_STEPS_PER_EPOCH = 250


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


_LEARN = Stage("learn", "mel_yolo", None, 9000, (6e-3, 1e-4), SHARES)
_REFINE = Stage("refine", "mel_yolo_fast", _LEARN, 9500, (4e-3, 8e-4), WITH_EXTRAS)
_SETTLE = Stage("settle", "mel_yolo_fast", _REFINE, 6500, (8e-4, 1e-6), WITH_EXTRAS, frozen_statistics=True)
_MISH = Stage("mish", "mel_yolo", _SETTLE, 1500, (1e-3, 1e-6), WITH_EXTRAS)
_POLISH = Stage("polish", "mel_yolo_fast", _SETTLE, 1750, (3e-4, 1e-6), MOSTLY_PUBLISHED, frozen_statistics=True)
STAGES = (_LEARN, _REFINE, _SETTLE, _MISH, _POLISH)


def train(corpus: Path, out: Path) -> None:
    """Run the stages that `out` does not hold yet, and write the files to ship."""
    for seed, stage in enumerate(STAGES):
        if not stage.result(out).exists():
            model = _train_stage(stage, seed, corpus, out)
            with writing(stage.result(out)) as partial:
                model.save_weights(partial)
    for stage in (_MISH, _POLISH):
        with writing(out / f"{stage.model}.weights.h5") as partial:
            shutil.copy(stage.result(out), partial)
    with writing(out / f"{_POLISH.model}.tflite") as partial:
        partial.write_bytes(export.to_litert(models.build(_POLISH.model, weights=_POLISH.result(out))))


def _train_stage(stage: Stage, seed: int, corpus: Path, out: Path) -> keras.Model:
    """The trained model, without its optimiser's state."""
    images, weights = load_eyes(corpus, stage.shares)
    keras.utils.set_random_seed(seed)
    start = stage.start
    model = models.build(stage.model, weights=start and start.result(out))
    decoys = mine_decoys(Network(models.build(start.model, weights=start.result(out))), images) if start else []
    print(f"Stage {stage.name}: {len(images)} pictures, {len(decoys)} false alarms", flush=True)
    if stage.frozen_statistics:
        freeze_normalisation(model)
    loss = MelYoloLoss()
    model.compile(cosine_adam(stage.steps, *stage.learning_rates), loss, metrics=loss.metrics(), jit_compile=False)

    def batches_from(step: int) -> tf.data.Dataset:
        return eye_pipeline(images, steps=_STEPS_PER_EPOCH, seed=seed, first_step=step, weights=weights, decoys=decoys)

    fit_resumably(model, batches_from, stage.steps, _STEPS_PER_EPOCH, out / stage.name)
    trained = models.build(stage.model)
    trained.set_weights(model.get_weights())
    return trained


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
