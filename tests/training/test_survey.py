from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import meleye
from meleye.core import landmarks
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.training import survey


def test_every_unusable_picture_is_named_at_once(labels, tmp_path):
    good, cut, moved = meleye.datasets.load(labels)[:3]
    (tmp_path / "cut.png").write_bytes(cut.path.read_bytes()[:500])
    far = [EyeLabel(np.array([900.0, 900, 990, 950]))]
    images = [good, replace(cut, path=tmp_path / "cut.png"), replace(moved, eyes=far)]
    with pytest.raises(meleye.InputError, match=rf"(?s)2 of the 3 .*cut.png.*{moved.path.name}.*outside its 160×120"):
        survey.check_pictures(images)


def test_pictures_past_the_budget_stay_on_disk(labels, monkeypatch):
    monkeypatch.setattr(survey, "HELD_BYTES", 3 * 160 * 120 * 3)
    images = meleye.datasets.load(labels)
    assert [image.pixels is not None for image in survey.check_pictures(images)] == [True] * 3 + [False] * 13
    assert all(image.pixels is None for image in images)


def test_the_summary_counts_what_is_labelled():
    pupil_only = np.full((29, 2), np.nan)
    pupil_only[landmarks.PUPIL_RIM] = 1
    eyes = [EyeLabel(np.array([0.0, 0, 9, 9]), pupil_only, rough_box=True), EyeLabel(np.zeros(4), side="left")]
    assert survey.sum_up([LabelledImage(Path("a"), eyes, subject="Ada"), LabelledImage(Path("b"))]) == (
        "pictures: 2, people: 1, eyes: 2, pictures with neither: 1, boxes of no size, left out: 1\n"
        "  eyes labelled with an exact box: 1, lids: 0, iris: 0, pupil: 1, pupil centre: 0, "
        "side: 1, glasses: 0, open: 0"
    )


def test_the_fingerprint_follows_the_labels_and_not_the_folder(eyes):
    image = eyes[0]
    nudged = replace(image.eyes[0], landmarks=image.eyes[0].landmarks + 0.1)
    assert survey.fingerprint([replace(image, path="moved" / image.path)]) == survey.fingerprint([image])
    assert survey.fingerprint([replace(image, eyes=[nudged])]) != survey.fingerprint([image])
