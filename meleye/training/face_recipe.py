"""How the shipped face weights were made: `python -m meleye.training.face_recipe CORPUS --out DIR`."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import keras

from meleye.core.labels import LabelledImage
from meleye.datasets.batches import face_pipeline
from meleye.datasets.formats import wider
from meleye.export import to_litert
from meleye.io.files import writing
from meleye.io.images import find_images, read_image
from meleye.losses import FaceQualityLoss, FaceYoloLoss
from meleye.losses.terms import SumOfTerms
from meleye.models import build_face_sandglass, build_face_yolo
from meleye.training.resume import fit_resumably
from meleye.training.schedule import cosine_adam
from meleye.training.stages import save_without_optimiser


class Recipe(NamedTuple):
    """What differs between the two models' training."""

    build: Callable[..., keras.Model]
    loss: Callable[[], SumOfTerms]
    steps: int
    learning_rate: float
    smallest_face: int


RECIPES = {
    "face_sandglass": Recipe(build_face_sandglass, FaceQualityLoss, 60_000, 5e-3, 11),
    "face_yolo": Recipe(build_face_yolo, FaceYoloLoss, 22_000, 3e-3, 20),
}
_SCENES, _PORTRAITS, _EMPTY = 0.82, 0.14, 0.04  # shares of the draws
# A short second stage adds close-ups of one eye, which would otherwise pass for faces.
_CLOSE_UP_SETS, _CLOSE_UP_SHARE = ("nir_meye", "nir_itmo", "nir_mrl", "rendered"), 0.06
_SECOND_STEPS, _SECOND_RATE = 4_000, 0.04  # the rate as a share of the first stage's
_STEPS_PER_EPOCH = 500


def load_faces(corpus: Path) -> tuple[list[LabelledImage], list[float]]:
    """The training pictures, decoded into memory, and the weight of each."""
    scenes = wider.read(corpus / "faces" / "wider" / "WIDER_train")
    portraits = wider.read(corpus / "faces" / "portraits_bbx_gt.txt", pictures=corpus / "eyes" / "train")
    empty = [LabelledImage(Path(path)) for path in find_images([corpus / "eyes" / "train" / "no_eyes"])]
    images: list[LabelledImage] = []
    weights: list[float] = []
    for subset, share in ((scenes, _SCENES), (portraits, _PORTRAITS), (empty, _EMPTY)):
        odds = [math.sqrt(min(1 + len(image.faces), 30)) for image in subset]  # a crowd has more to teach
        total = sum(odds)
        images += subset
        weights += [share * odd / total for odd in odds]
    for image in images:
        image.pixels = read_image(image.path)
    return images, weights


def with_close_ups(
    corpus: Path, images: list[LabelledImage], weights: list[float]
) -> tuple[list[LabelledImage], list[float]]:
    """`images` and `weights`, with pictures of one eye as pictures without a face."""
    for name in _CLOSE_UP_SETS:
        paths = find_images([corpus / "eyes" / "train" / name])
        images = images + [LabelledImage(Path(path)) for path in paths]
        weights = weights + [_CLOSE_UP_SHARE / len(_CLOSE_UP_SETS) / len(paths)] * len(paths)
    return images, weights


def train(name: str, corpus: Path, out: Path, steps: int | None = None, seed: int = 0) -> None:
    """Train, or go on training, the model `name`, and leave its `.weights.h5` and `.tflite` in `out`."""
    first = RECIPES[name]._replace(steps=steps or RECIPES[name].steps)
    second = first._replace(steps=min(first.steps, _SECOND_STEPS), learning_rate=_SECOND_RATE * first.learning_rate)
    faces = load_faces(corpus)
    keras.utils.set_random_seed(seed)
    model = first.build()
    _fit(model, first, *faces, seed, out / name)
    _fit(model, second, *with_close_ups(corpus, *faces), seed + 1, out / f"{name}_close_ups")
    save_without_optimiser(model, out / f"{name}.weights.h5")
    with writing(out / f"{name}.tflite") as partial:
        partial.write_bytes(to_litert(model))


def _fit(
    model: keras.Model, recipe: Recipe, images: list[LabelledImage], weights: list[float], seed: int, folder: Path
) -> None:
    epoch, loss = math.gcd(recipe.steps, _STEPS_PER_EPOCH), recipe.loss()
    optimizer = cosine_adam(recipe.steps, recipe.learning_rate, 1e-5, weight_decay=0.05)
    model.compile(optimizer, loss, metrics=loss.metrics(), jit_compile=False)

    def batches_from(step: int) -> object:
        smallest = recipe.smallest_face
        return face_pipeline(images, steps=epoch, seed=seed, first_step=step, smallest_face=smallest, weights=weights)

    fit_resumably(model, batches_from, recipe.steps, epoch, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the shipped face models. Run it again to resume.")
    parser.add_argument("corpus", type=Path, help="the folder that holds faces/ and eyes/")
    parser.add_argument("--out", type=Path, required=True, help="for checkpoints, logs and the finished files")
    parser.add_argument("--model", choices=RECIPES, help="only this one (default: both)")
    parser.add_argument("--steps", type=int, help="of the first stage (default: that of the shipped weights)")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for name in [args.model] if args.model else RECIPES:
        train(name, args.corpus, args.out, args.steps, args.seed)


if __name__ == "__main__":
    main()
