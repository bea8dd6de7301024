import re
import subprocess
from importlib import import_module
from pathlib import Path

import cv2
import numpy as np
import pytest

from meleye import weights
from meleye.core import boxes, landmarks
from meleye.core.labels import LabelledImage
from meleye.datasets import EyeScene, render_eye
from meleye.pipelines.tile import for_training

ROOT = Path(__file__).parents[2]


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", "-C", folder, *identity, *arguments], text=True).strip()


def picture(seed, side=220):
    return cv2.resize(np.random.default_rng(seed).integers(40, 255, (8, 8, 3), np.uint8), (side, side))


def test_only_the_pinned_commit_is_fetched_and_a_repeated_portrait_is_kept_once(tmp_path, monkeypatch):
    sources, origin = import_module("open_data.sources"), tmp_path / "origin"
    (origin / "figures").mkdir(parents=True)
    git(origin, "init", "--quiet")
    sheet = np.zeros((280, 760, 3), np.uint8)
    for column, seed in enumerate((1, 2, 1)):
        sheet[50:270, 10 + 250 * column :][:, :220] = picture(seed)
        cv2.putText(sheet, "caption", (10 + 250 * column, 30), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255))
    commits = []
    for name, pixels in (("sheet one.png", sheet), ("later.png", picture(3))):
        cv2.imwrite(origin / "figures" / name, pixels)
        git(origin, "add", ".")
        git(origin, "commit", "--quiet", "-m", name)
        commits.append(git(origin, "rev-parse", "HEAD"))
    monkeypatch.setattr(sources.Source, "url", origin.as_uri())
    source = sources.Source("someone/faces", commits[0], "figures/*.png", is_grids=True)

    clone = sources.fetch(source, tmp_path / "clones")
    origin.rename(tmp_path / "gone")
    assert sources.fetch(source, tmp_path / "clones") == clone
    found = [pixels for _, pixels in sources.pictures(source, clone)]
    np.testing.assert_array_equal(found, [picture(1), picture(2)])


def test_the_model_card_credits_every_source():
    card = (ROOT / "docs/model_card.md").read_text("utf-8")
    assert [one.url for one in import_module("open_data.sources").SOURCES.values() if one.url not in card] == []


def test_the_open_recipe_opens_no_shipped_weights():
    code = "".join(
        path.read_text("utf-8") for part in ("open_data", "engine") for path in ROOT.glob(f"recipes/{part}/*.py")
    )
    assert not re.search(r"meleye\.(weights|inference|runtime|models)|Detector|import meleye\b", code)


def test_the_open_recipe_trains_every_open_network_from_random_weights_or_another_of_them():
    recipe = import_module("eye_stages").RECIPES["open"]
    assert {path.name.split(".")[0] for path in weights.SETS["open"].glob("*.h5")} == set(recipe.stages)
    assert set(recipe.starts.values()) <= set(recipe.stages)


def test_the_limbus_is_found_from_a_start_that_is_off():
    image = render_eye(EyeScene(width=90, infrared=False, closure=-0.2))
    (eye,) = image.eyes
    start = np.add(eye.iris.centre, (2.5, -1)), 0.55 * eye.iris.diameter
    centre, radius, step = import_module("open_data.labelling").fit_limbus(image.pixels, eye.landmarks, *start)
    assert [*centre, radius] == pytest.approx([*eye.iris.centre, eye.iris.diameter / 2], abs=1)
    assert step > 0.2


def test_the_probe_outgrows_seeds_of_which_a_fifth_are_wrong():
    rng = np.random.default_rng(0)
    truth = rng.random(600) < 0.25
    features = rng.normal(size=(600, 30)) + np.outer(truth, np.full(30, 1.2))
    seeds = np.where(truth ^ (rng.random(600) < 0.2), 1, -1) * (np.arange(600) < 100)
    assert np.mean((import_module("open_data.probe").self_trained(features, seeds) > 0.5) == truth) > 0.98


def test_a_groups_labels_lie_on_its_eyes():
    pixels, eyes = np.full((300, 300, 3), 200, np.uint8), []
    for x, side in ((110, "right"), (190, "left")):
        (eye,) = render_eye(EyeScene(size=(300, 300), width=40, centre=(x, 130), side=side)).eyes
        cv2.circle(pixels, np.int32(eye.landmarks[landmarks.PUPIL_CENTRE]), 9, (0, 0, 0), -1)
        eyes.append(eye)
    portrait = for_training(LabelledImage(Path("a.png"), eyes, pixels=pixels))
    wall = LabelledImage(Path("b.png"), pixels=np.full((9, 9, 3), 200, np.uint8))
    group = import_module("open_data.scenes").group([portrait], [wall], np.random.default_rng(3))
    assert len(group.eyes) > 2
    for right, left in zip(group.eyes[::2], group.eyes[1::2], strict=True):
        assert (right.person, right.side, left.side) == (left.person, "right", "left")
        assert boxes.centres(right.box)[0] < right.landmarks[landmarks.INNER_CORNER, 0] < boxes.centres(left.box)[0]
    x, y = np.int32([eye.landmarks[landmarks.PUPIL_CENTRE] for eye in group.eyes]).T
    assert group.pixels[y, x].max() < 60
