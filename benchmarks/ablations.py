"""Both papers' ablations at equal steps and data: `python benchmarks/ablations.py CORPUS`. Run it again to resume."""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import doc_tables
import keras
import tensorflow as tf
from ablation_rows import ROWS, Row, runs, table

from meleye import Eyes, FaceDetector, datasets, models
from meleye.datasets.formats import fddb
from meleye.evaluation import evaluate_eyes, evaluate_fddb
from meleye.geometry.measure import measure
from meleye.inference.detection import describe
from meleye.inference.refine import single_pass
from meleye.io.files import writing
from meleye.io.images import read_image
from meleye.losses import MelYoloLoss
from meleye.runtime.loading import load_network
from meleye.training.plan import to_grey
from meleye.training.settings import Stage
from meleye.training.stages import fit_remaining, train_stage

sys.path.insert(0, str(Path(__file__).parents[1] / "recipes"))  # ahead of this folder's own faces.py
import corpus as eye_corpus
import eye_stages
import faces as face_recipe

RESULTS = Path(__file__).with_name("results")
ShortStage = partial(Stage, weight_decay=0.02, longest_epoch=100)
STAGES = {
    "eyes": ShortStage(
        "eyes", 2000, (6e-3, 1e-6), eye_stages.RECIPES["research"].shares, frozen_statistics=0.3, batch_size=16
    ),
    "faces": ShortStage("faces", 1200, (3e-3, 1e-6), face_recipe.SHARES, batch_size=3),
}
_LOWEST_SCORE = 0.05  # a short run is unsure of everything, so nothing here depends on the usual threshold
_EYE_SETS, _PICTURES_A_SET, _MOST_EYES = ("london", "helen", "strips", "lone_eyes"), 50, 6


class EyeTask:
    """Trains on the shipped weights' pictures, and scores the paper's single pass."""

    def __init__(self, corpus: Path) -> None:
        self.images, self.weights = eye_corpus.weighted(eye_corpus.load_eyes(corpus), STAGES["eyes"].shares)
        sets = [datasets.load(corpus / "eyes" / "val" / name) for name in _EYE_SETS]
        self.held_out = [one for images in sets for one in images[:: len(images) // _PICTURES_A_SET][:_PICTURES_A_SET]]
        self.pictures = [read_image(image.path) for image in self.held_out]

    def batches(self, model: keras.Model, stage: Stage, seed: int, first_step: int) -> tf.data.Dataset:
        _, height, width, channels = model.get_layer("standardise").output.shape
        colour = datasets.eye_pipeline(
            self.images,
            stage.batch_size,
            stage.steps_per_epoch,
            seed,
            first_step,
            weights=self.weights,
            frame_size=(width, height),
        )
        return colour if channels == 3 else to_grey(colour)

    def score(self, model: keras.Model) -> dict[str, float]:
        network, found, size = load_network(model), [], model.get_layer("standardise").output.shape[2:0:-1]
        for picture in self.pictures:
            best = single_pass(network, picture, _LOWEST_SCORE, size)[:_MOST_EYES]
            eyes = [describe(picture, eye, None, partial(measure, refine=False)) for eye in best]
            found.append(Eyes(eyes, picture.shape[1::-1]))
        evaluation = evaluate_eyes(self.held_out, found)
        wanted = ("side",) if model.name == "el_yolo" else ("side", "error", "success")
        scores = {name: figure for name, figure in evaluation.scores().items() if name in wanted}
        return scores | {f"ap{iou}": evaluation.precision_recall(iou / 100).average_precision for iou in (50, 70)}


class FaceTask:
    """Trains on the shipped weights' pictures, and scores every second picture of FDDB."""

    def __init__(self, corpus: Path) -> None:
        self.images, self.weights = face_recipe.weighted(face_recipe.load_faces(corpus), STAGES["faces"].shares)
        paths, self.ellipses = zip(*fddb.read_ellipses(corpus / "faces" / "fddb")[::2], strict=True)
        self.pictures = [read_image(path) for path in paths]

    def batches(self, model: keras.Model, stage: Stage, seed: int, first_step: int) -> tf.data.Dataset:
        return datasets.face_pipeline(
            self.images, stage.batch_size, stage.steps_per_epoch, seed, first_step, weights=self.weights
        )

    def score(self, model: keras.Model) -> dict[str, float]:
        roc = evaluate_fddb(self.ellipses, map(FaceDetector(model, _LOWEST_SCORE), self.pictures))
        return {f"fddb_{false}": 100 * roc.recall_at(false) for false in (1000, 100)}


def train(name: str, task: EyeTask | FaceTask, row: Row, steps: int, seed: int) -> keras.Model:
    keras.utils.clear_session()
    keras.utils.set_random_seed(seed)
    model = models.build(row.model, **row.options)
    make_loss: Callable = partial(MelYoloLoss.paper, row.paper_loss) if row.paper_loss else models.entry(row.model).loss
    stage = replace(STAGES[name], steps=steps)
    batches = partial(task.batches, model, stage, seed)
    train_stage(model, stage, make_loss(**(row.loss or {})), batches, fit=partial(fit_remaining, verbose=0))
    return model


def run(name: str, corpus: Path, steps: int, folder: Path, count: int | None) -> None:
    """Add a line to the task's results for each run that they lack."""
    path = folder / f"ablations_{name}.jsonl"
    results = [json.loads(line) for line in path.read_text("utf-8").splitlines()] if path.exists() else []
    if any(result["steps"] != steps for result in results):
        sys.exit(f"{path} has runs of {results[0]['steps']} steps. Give those steps, or another --results folder.")
    done = {(result["row"], result["seed"]) for result in results}
    waiting = [(row, seed) for row, seed in runs(name) if (row.name, seed) not in done][:count]
    if waiting:
        task = EyeTask(corpus) if name == "eyes" else FaceTask(corpus)
    for row, seed in waiting:
        scores = task.score(train(name, task, row, steps, seed))
        result = {"row": row.name, "seed": seed, "steps": steps, "batch_size": STAGES[name].batch_size}
        results.append(result | {column: round(figure, 3) for column, figure in scores.items()})
        with writing(path) as partial_path:
            partial_path.write_text("".join(json.dumps(one, ensure_ascii=False) + "\n" for one in results), "utf-8")
        print(results[-1], file=sys.stderr)
        _publish(name, results, folder)
    _publish(name, results, folder)
    print(table(name, results))


def _publish(name: str, results: list[dict], folder: Path) -> None:
    if folder == RESULTS:
        doc_tables.put("papers.md", f"ablations {name}", table(name, results))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds eyes/ and faces/")
    parser.add_argument("--task", choices=list(ROWS), help="only this one (default: both)")
    parser.add_argument("--steps", type=int, help="of every run (default: 2000 for eyes, 1200 for faces)")
    parser.add_argument("--runs", type=int, help="stop after this many of a task; 0 only writes the docs' tables")
    parser.add_argument("--results", type=Path, default=RESULTS, help="another folder leaves the docs as they are")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    tf.config.threading.set_intra_op_parallelism_threads(1)  # the layers are too small to share out
    for name in [args.task] if args.task else ROWS:
        run(name, args.corpus, args.steps or STAGES[name].steps, args.results, args.runs)


if __name__ == "__main__":
    main()
