import itertools
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from meleye.core.labels import EyeLabel, LabelledImage

RECIPES = Path(__file__).parents[2] / "recipes"
SPOTS = {"eye": (120, 120), "ignored": (280, 120), "false": (200, 280)}


class SpotFinder:
    """Takes each white spot for an upright eye of 32 pixels."""

    def predict_on_batch(self, pictures):
        cells = pictures[..., 0].reshape(-1, 16, 16, 16, 16).max((2, 4)).reshape(-1, 256)
        heads = np.tile(np.float32([-9, 0, 0, np.log(2), 1, 0, 0]), (*cells.shape, 2))
        heads[..., 0] = np.where(cells > 5, 3, -9)
        return heads


def test_only_proposals_on_neither_an_eye_nor_an_ignored_region_are_mined():
    pixels = np.zeros((400, 400, 3), np.uint8)
    for x, y in SPOTS.values():
        pixels[y - 4 : y + 4, x - 4 : x + 4] = 255
    eye, ignored = (np.tile(SPOTS[name], 2) + np.array([-35.0, -35, 35, 35]) for name in ("eye", "ignored"))
    image = LabelledImage(Path("spots.png"), [EyeLabel(eye)], ignore=ignored[None], pixels=pixels)
    mined = import_module("mining").mine_hard_negatives(SpotFinder(), [image], [1], views=100, most=60)
    assert len(mined) == 60
    for picture, box in mined:
        assert picture is image
        assert (box[:2] + box[2:4]) / 2 == pytest.approx(SPOTS["false"], abs=32)


@pytest.mark.parametrize("first_step", [0, 70, 130])
def test_blocks_of_batches_repeat_in_order_from_any_step(first_step):
    order = [number for block in (0, 60, 120) for _ in range(2) for number in range(block, block + 60)]
    repeated_batches = import_module("workers").repeated_batches
    batches = repeated_batches(lambda number: (np.array(number), np.array(-number)), 2, 1, int, first_step)
    assert list(itertools.islice(batches, 125)) == [(number, -number) for number in order[first_step:][:125]]
    batches.close()


def test_the_eye_recipe_imports_no_tensorflow_of_its_own():
    """It runs where Keras has another backend. Here Keras needs TensorFlow, so it is hidden only afterwards."""
    hide = "import sys, keras; keras.backend.backend = lambda: 'jax'; sys.modules['tensorflow'] = None"
    subprocess.run([sys.executable, "-c", f"{hide}; sys.path.insert(0, sys.argv[1]); import eyes", RECIPES], check=True)
