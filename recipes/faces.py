"""Trains the two shipped face models from random weights: `python recipes/faces.py CORPUS RUN --out DIR`.

RUN is the folder of `eyes.py open`, which holds rendered close-ups. It is seeded, and goes on where it stopped when it
is run again. The files to ship land in `DIR`.
"""

import argparse
import itertools
import math
import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from open_data.sets import made

from meleye import datasets, export, models
from meleye.core.labels import LabelledImage
from meleye.datasets.formats import wider
from meleye.io.files import writing
from meleye.io.images import find_images, read_image
from meleye.training.settings import Stage
from meleye.training.stages import BatchSource, train_stages

SHARES = {"scenes": 0.82, "portraits": 0.14, "no_eyes": 0.04}  # of the draws
# Close-ups of one eye, as pictures without a face. They would otherwise pass for faces.
CLOSE_UPS = dict.fromkeys(("nir_meye", "nir_itmo", "nir_mrl", "rendered"), 0.015)
RENDERED = {"close_ups": 0.06, "headsets": 0.06}  # these are small, so a tile shows all of one, as a coarse scan does

FaceStage = partial(Stage, batch_size=6, weight_decay=0.05, longest_epoch=500)
STAGES = {
    "face_sandglass": (
        FaceStage("learn", 60_000, (5e-3, 1e-5), SHARES),
        FaceStage("close_ups", 4_000, (2e-4, 1e-5), SHARES | CLOSE_UPS),
        FaceStage("rendered", 3_000, (2e-4, 1e-6), SHARES | CLOSE_UPS | RENDERED),
    ),
    "face_yolo": (
        FaceStage("learn", 22_000, (3e-3, 1e-5), SHARES),
        FaceStage("close_ups", 4_000, (1.2e-4, 1e-5), SHARES | CLOSE_UPS),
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


def batches(name: str, sets: Mapping[str, list[LabelledImage]], stage: Stage, seed: int) -> BatchSource:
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
    pictures, out = load_faces(arguments.corpus) | made(arguments.run), arguments.out
    for name in [arguments.model] if arguments.model else STAGES:
        result = train_stages(name, STAGES[name], partial(batches, name, pictures), out / name, arguments.seed)
        shutil.copyfile(result, out / f"{name}.weights.h5")
        with writing(out / f"{name}.tflite") as draft:
            draft.write_bytes(export.to_litert(models.build(name, weights=result)))
