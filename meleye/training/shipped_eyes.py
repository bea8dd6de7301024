"""Retrains the shipped eye weights: `python -m meleye.training.shipped_eyes CORPUS --out DIR`.

It is seeded, and goes on where it stopped when it is run again. The files to ship land in `DIR`.
"""

import argparse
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
from meleye.training.corpus import load_eyes
from meleye.training.mining import mine_decoys
from meleye.training.resume import fit_resumably
from meleye.training.schedule import cosine_adam

_STEPS_PER_EPOCH = 250


@dataclass(frozen=True)
class Stage:
    """Each stage starts from the one before, and trains against that one's false alarms."""

    name: str
    model: str
    steps: int
    learning_rates: tuple[float, float]
    frozen_statistics: bool = False
    ships: bool = False


STAGES = (
    Stage("learn", "mel_yolo", 9000, (6e-3, 1e-4)),
    Stage("refine", "mel_yolo_fast", 9500, (4e-3, 8e-4)),
    Stage("settle", "mel_yolo_fast", 6500, (8e-4, 1e-6), frozen_statistics=True, ships=True),
    Stage("mish", "mel_yolo", 1500, (1e-3, 1e-6), ships=True),
)


def train(corpus: Path, out: Path, until: str = STAGES[-1].name) -> None:
    """Run the stages up to `until` that `out` does not hold yet."""
    start: tuple[Stage, Path] | None = None
    pictures: dict[bool, tuple[list[LabelledImage], list[float]]] = {}
    for seed, stage in enumerate(STAGES):
        result = out / stage.name / "result.weights.h5"
        if not result.exists():
            extras = start is not None
            pictures = {extras: pictures.get(extras) or load_eyes(corpus, extras)}
            model = _train_stage(stage, seed, start, *pictures[extras], result.parent)
            for path in [out / f"{stage.model}.weights.h5"] * stage.ships + [result]:
                with writing(path) as partial:
                    model.save_weights(partial)
        start = stage, result
        if stage.name == until:
            break


def _train_stage(
    stage: Stage,
    seed: int,
    start: tuple[Stage, Path] | None,
    images: list[LabelledImage],
    weights: list[float],
    folder: Path,
) -> keras.Model:
    """The trained model, without its optimiser's state."""
    keras.utils.set_random_seed(seed)
    model = models.build(stage.model, weights=start and start[1])
    decoys = mine_decoys(Network(models.build(start[0].model, weights=start[1])), images) if start else []
    print(f"Stage {stage.name}: {len(images)} pictures, {len(decoys)} false alarms", flush=True)
    if stage.frozen_statistics:
        freeze_normalisation(model)
    loss = MelYoloLoss()
    model.compile(cosine_adam(stage.steps, *stage.learning_rates), loss, metrics=loss.metrics(), jit_compile=False)

    def batches_from(step: int) -> tf.data.Dataset:
        return eye_pipeline(images, steps=_STEPS_PER_EPOCH, seed=seed, first_step=step, weights=weights, decoys=decoys)

    fit_resumably(model, batches_from, stage.steps, _STEPS_PER_EPOCH, folder)
    trained = models.build(stage.model)
    trained.set_weights(model.get_weights())
    with writing(folder / f"{stage.model}.tflite") as partial:
        partial.write_bytes(export.to_litert(trained))
    return trained


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds eyes/train and faces/wider")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--until", choices=[stage.name for stage in STAGES], default=STAGES[-1].name)
    arguments = parser.parse_args()
    # The tensors are too small to share between cores. One core steps while another makes the next batch.
    cv2.setNumThreads(1)
    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    train(arguments.corpus, arguments.out, arguments.until)
