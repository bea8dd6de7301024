"""Trains the two shipped face models from random weights: `python recipes/faces.py CORPUS RUN --out DIR`.

RUN is the folder of `eyes.py open`, which holds the open and the rendered pictures. It is seeded, and goes on where it
stopped when it is run again. The files to ship land in `DIR`.
"""

import argparse
import itertools
import math
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path

import cv2
from face_mining import mine_false_faces
from open_data.sets import labelled, made

from meleye import datasets, export, models
from meleye.core.labels import LabelledImage
from meleye.datasets.formats import wider
from meleye.io.files import writing
from meleye.io.images import find_images, read_image
from meleye.training.settings import Stage
from meleye.training.stages import RESULT, BatchSource, train_stages

SHARES = {"scenes": 0.82, "portraits": 0.14, "no_eyes": 0.04}  # of the draws
# Close-ups of one eye, as pictures without a face. They would otherwise pass for faces.
CLOSE_UPS = dict.fromkeys(("nir_meye", "nir_itmo", "nir_mrl", "rendered"), 0.015)
RENDERED = {"close_ups": 0.06, "headsets": 0.06}  # these are small, so a tile shows all of one, as a coarse scan does
# Open Images' animals and rendered lettering have no faces. `false_faces` are mined from all the other sets.
HARD = {"scenes": 0.8, "portraits": 0.1, "no_eyes": 0.02, "open_no_eyes": 0.02, "clutter": 0.01, "false_faces": 0.13}
HARD |= dict.fromkeys(CLOSE_UPS, 0.008) | dict.fromkeys(RENDERED, 0.035)

FaceStage = partial(Stage, batch_size=6, weight_decay=0.05, longest_epoch=500)
STAGES = {
    "face_sandglass": (
        FaceStage("learn", 60_000, (5e-3, 1e-5), SHARES),
        FaceStage("close_ups", 4_000, (2e-4, 1e-5), SHARES | CLOSE_UPS),
        FaceStage("rendered", 3_000, (2e-4, 1e-6), SHARES | CLOSE_UPS | RENDERED),
        FaceStage("hard", 10_000, (2e-3, 6e-4), HARD, hard_negatives=True),
        FaceStage("polish", 8_000, (6e-4, 1e-6), HARD, hard_negatives=True),
    ),
    "face_yolo": (
        FaceStage("learn", 22_000, (3e-3, 1e-5), SHARES),
        FaceStage("close_ups", 4_000, (1.2e-4, 1e-5), SHARES | CLOSE_UPS),
        FaceStage("hard", 7_000, (1.5e-3, 5e-4), HARD, hard_negatives=True),
        FaceStage("polish", 5_000, (5e-4, 1e-6), HARD, hard_negatives=True),
    ),
}
SMALLEST_FACES = {"face_sandglass": 11, "face_yolo": 20}  # pixels


def load_faces(corpus: Path) -> dict[str, list[LabelledImage]]:
    """Each set's pictures. All but the close-ups are decoded into memory."""
    eyes = corpus / "eyes" / "train"
    sets = {
        "scenes": wider.read(corpus / "faces" / "wider" / "WIDER_train"),
        "portraits": wider.read(corpus / "faces" / "portraits_bbx_gt.txt", pictures=eyes),
    }
    for name in ("no_eyes", *CLOSE_UPS):
        sets[name] = [LabelledImage(Path(path)) for path in find_images([eyes / name])]
    for image in itertools.chain.from_iterable(sets[name] for name in SHARES):
        image.pixels = read_image(image.path)
    return sets


def weighted(
    sets: Mapping[str, list[LabelledImage]], shares: Mapping[str, float]
) -> tuple[list[LabelledImage], list[float]]:
    """The pictures of the sets that have a share, and how often to draw each."""
    images, weights = [], []
    for name, share in shares.items():
        odds = [math.sqrt(min(1 + len(image.faces), 30)) for image in sets[name]]  # a crowd has more to teach
        total = sum(odds)
        images += sets[name]
        weights += [share * odd / total for odd in odds]
    return images, weights


def batches(name: str, sets: Mapping[str, list[LabelledImage]], folder: Path, stage: Stage, seed: int) -> BatchSource:
    if stage.hard_negatives:
        earlier = STAGES[name][STAGES[name].index(stage) - 1]
        model = models.build(name, weights=folder / earlier.name / RESULT)
        searched = [image for one in (*SHARES, "open_no_eyes", "clutter") for image in sets[one]]
        sets = {**sets, "false_faces": mine_false_faces(model, searched)}
        print(f"{name}, {stage.name}: {len(sets['false_faces'])} hard negatives", flush=True)
    images, weights = weighted(sets, stage.shares)
    options = {"smallest_face": SMALLEST_FACES[name], "weights": weights}
    return partial(datasets.face_pipeline, images, stage.batch_size, stage.steps_per_epoch, seed, **options)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder that holds faces/ and eyes/")
    parser.add_argument("run", type=Path, help="the --out of eyes.py open")
    parser.add_argument("--out", type=Path, required=True, help="for checkpoints, logs and the finished files")
    parser.add_argument("--model", choices=STAGES, help="only this one")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    pictures, out = load_faces(arguments.corpus) | made(arguments.run), arguments.out
    pictures["open_no_eyes"] = labelled(arguments.run)["no_eyes"]
    for name in [arguments.model] if arguments.model else STAGES:
        source = partial(batches, name, pictures, out / name)
        result = train_stages(name, STAGES[name], source, out / name, arguments.seed)
        shutil.copyfile(result, out / f"{name}.weights.h5")
        with writing(out / f"{name}.tflite") as draft:
            draft.write_bytes(export.to_litert(models.build(name, weights=result)))
