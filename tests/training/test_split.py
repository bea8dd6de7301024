from itertools import chain
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import meleye
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.training import split_by_person

EYE = EyeLabel(np.array([0.0, 0, 20, 10]))


def pictures(subjects):
    return [LabelledImage(Path(f"{n}.png"), [EYE], subject=subject) for n, subject in enumerate(subjects)]


@given(st.lists(st.sampled_from(["a", "b", "c", "d", None]), min_size=2), st.integers(0, 5), st.floats(0.01, 0.99))
def test_each_picture_lands_on_one_side_and_no_person_on_both(subjects, scenes, share):
    images = pictures(subjects) + [LabelledImage(Path(f"scene{n}.png")) for n in range(scenes)]
    training, validation = split_by_person(images, share)
    assert sorted(map(id, training + validation)) == sorted(map(id, images))
    assert any(image.eyes for image in training)
    assert any(image.eyes for image in validation)
    if len(set(subjects)) > 1:
        assert {image.subject for image in training} & {image.subject for image in validation} <= {None}


@pytest.mark.parametrize(
    ("subjects", "held_out"), [([None] * 200, 40), ([str(n // 10) for n in range(200)], 40), ([None] * 5000, 300)]
)
def test_a_fifth_is_held_out_up_to_300(subjects, held_out):
    assert len(split_by_person(pictures(subjects))[1]) == held_out


def test_of_one_person_the_last_pictures_are_held_out():
    images = pictures(["a"] * 10)
    assert split_by_person(images) == (images[:8], images[8:])


def copies(names, **fields):
    return [LabelledImage(Path(f"{name}_jpg.rf.{n}.jpg"), [EYE], **fields) for name in names for n in range(3)]


@pytest.mark.parametrize("subject", [None, "Ada"])
def test_copies_of_one_picture_stay_on_one_side(subject):
    sides = split_by_person(copies("abcdefg", subject=subject))
    training, validation = ({image.path.name[0] for image in side} for side in sides)
    assert (len(training), len(validation)) == (6, 1)


def test_a_sets_own_parts_are_kept():
    train, val, test = copies("abcde", split="train"), copies("f", split="val"), copies("g", split="test")
    leaked = copies("fg", split="train")
    assert split_by_person(train + leaked + val + test) == (train, val)
    assert sorted(map(id, chain(*split_by_person(train + test)))) == sorted(map(id, train))
    with pytest.raises(meleye.InputError, match="only val and test"):
        split_by_person(val + test)


def test_one_part_alone_is_split_like_any_set():
    assert list(map(len, split_by_person(copies("abcde", split="test")))) == [12, 3]


def test_the_seed_decides():
    images = pictures([None] * 50)
    assert split_by_person(images, seed=1) == split_by_person(images, seed=1) != split_by_person(images, seed=2)


def test_one_picture_is_too_few():
    with pytest.raises(meleye.InputError, match="at least two"):
        split_by_person(pictures(["a"]))
