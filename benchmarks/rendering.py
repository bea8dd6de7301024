"""What each part of the 3D renderer gains on real infrared pictures: `python benchmarks/rendering.py RUN DATA`.

RUN is the folder of `recipes/eyes.py open`. A small network learns from its portraits and each variant's close-ups.
It then reads crops that the labels aim, so the figures hold neither a finder nor any edge fitting.
"""

import argparse
import json
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import keras
import numpy as np
from doc_tables import markdown, put

from meleye import datasets
from meleye.core import boxes, grid, landmarks
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.core.network import Network
from meleye.inference.detection import Window
from meleye.inference.refine import crop
from meleye.io.labelled import pixels_of
from meleye.losses import MelYoloLoss
from meleye.models import backbones
from meleye.models.eyes import build_on_backbone
from meleye.pipelines.eyes import Batch, crop_batch, seeded_batch
from meleye.pipelines.sampler import EyeSampler
from meleye.pipelines.tile import for_training
from meleye.runtime.live import LiveNetwork
from meleye.training.settings import Stage
from meleye.training.stages import fit_remaining, train_stage

sys.path.insert(0, str(Path(__file__).parents[1] / "recipes"))
from corpus import weighted
from engine.shots import close_up
from eye_stages import RECIPES
from open_data.sets import Sets, kept, labelled, rendered
from workers import repeated_batches

RESULTS = Path(__file__).with_name("results") / "rendering.jsonl"  # a run goes on after its last row
STAGE = Stage("short", 2400, (8e-3, 1e-5), batch_size=32, repeats=3)
WITHOUT = {
    "no view from aside": {"camera": (0, 0), "distance": 20},
    "no refraction": {"refraction": 1.0001},
    "no lashes": {"lashes": 0},
    "no burnt-out skin": {"exposure": 0.65},
}
_WHOLE, _COUNT = "the whole renderer", 1000
_REAL = {"MEYE, off axis": "train/nir_meye", "nir_headset": "val/nir_headset", "nir_itmo": "val/nir_itmo"}


def variants(sets: Sets) -> Sets:
    changes = {_WHOLE: {}} | WITHOUT
    made = {name: rendered(sets, close_up, _COUNT, **fixed) for name, fixed in changes.items()}
    return made | {"`synthetic_eyes` in its place": datasets.synthetic_eyes(_COUNT), "nothing in its place": []}


def train(sets: Sets, seed: int) -> Network:
    keras.utils.set_random_seed(seed)
    backbone = partial(backbones.bottlenecks, stem=24, stages=((32, (3,)), (64, (3, 3)), (64, ())))
    model = build_on_backbone("small", backbone, "relu", extended=True)
    sampler = EyeSampler(*weighted({name: one for name, one in sets.items() if one}, RECIPES["open"].shares))

    def batch(_: int, rng: np.random.Generator) -> Batch:
        return crop_batch(sampler, STAGE.batch_size, grid.TINY_ZOOM_SIZE, rng)

    batches = partial(repeated_batches, partial(seeded_batch, batch, seed), STAGE.repeats, 1, np.asarray)
    train_stage(model, STAGE, MelYoloLoss(), batches, fit=partial(fit_remaining, verbose=0))
    return LiveNetwork(model)


def readings(network: Network, images: Sequence[LabelledImage]) -> list:
    """Each label, and the detection in a crop that is aimed up to a tenth of its width beside it."""
    rng, pairs = np.random.default_rng(0), []
    for image in images[:: 1 + len(images) // 300]:
        for label in image.eyes:
            width = boxes.sizes(label.box)[0]
            window = Window(complex(*boxes.centres(label.box) + width * rng.uniform(-0.1, 0.1, 2)), width, 0, 0)
            pairs.append((label, crop(network, pixels_of(image), window, grid.TINY_ZOOM_SIZE)))
    return pairs


def pupil_errors(pairs: list) -> str:
    """The medians of the centre's error and of the diameter's, in percent of the true diameter."""
    errors = [
        np.array(
            [np.linalg.norm(eye.points[landmarks.PUPIL_CENTRE] - true.centre), abs(found.diameter - true.diameter)]
        )
        / true.diameter
        for label, eye in pairs
        if (true := label.pupil) and (found := EyeLabel(eye.box, eye.points).pupil)
    ]
    return "{:.0f}, {:.0f}".format(*100 * np.median(errors, 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("data", type=Path)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    sets = labelled(args.run)
    made = kept(args.run / "variants.pickle", partial(variants, sets))
    real = {name: datasets.load(args.data / "corpus/eyes" / path) for name, path in _REAL.items()}
    drivers = datasets.load(args.data / "corpus/eyes/val/nir_mrl")
    rows = list(map(json.loads, RESULTS.read_text().splitlines())) if RESULTS.exists() else []
    for name, seed in [(_WHOLE, 1), *((name, 0) for name in made)][len(rows) :]:
        network = train(sets | {"close_ups": list(map(for_training, made[name]))}, seed)
        right = np.mean([(eye.open > 0.5) == label.open for label, eye in readings(network, drivers)])
        rows.append([name, *(pupil_errors(readings(network, one)) for one in real.values()), f"{100 * right:.0f}"])
        with RESULTS.open("a") as lines:
            print(json.dumps(rows[-1]), file=lines)
    put("results.md", "rendering", markdown(["%", *real, "nir_mrl: open or shut"], rows))


if __name__ == "__main__":
    main()
