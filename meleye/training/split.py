"""Holding some pictures out, to judge a model on."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence

import numpy as np

from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage

_MOST_HELD_OUT = 300  # they are all run after every epoch


def split_by_person(
    images: Sequence[LabelledImage], share: float = 0.2, seed: int = 0
) -> tuple[list[LabelledImage], list[LabelledImage]]:
    """Pictures to train on, and about `share` of them, or 300 if that is fewer, to validate on.

    One person's pictures stay together, and so do one video's frames and Roboflow's copies of one picture. If all show
    one person, the last are held out, since neighbouring pictures are often near copies.

    A set with parts of its own keeps them: its val part is the one to validate on, and its test part is left out.
    """
    training = training_part(images)
    if len(training) < len(images) and (validation := [image for image in images if image.split == "val"]):
        return training, validation
    return split_at_random(training, share, seed, original_of)


def training_part(images: Sequence[LabelledImage]) -> list[LabelledImage]:
    """All of a set without parts. Of one with parts, what is not val or test, nor a copy of a picture there."""
    if len({image.split for image in images}) < 2:
        return list(images)
    held_out = {(original_of(image), image.frame) for image in images if image.split in ("val", "test")}
    if training := [image for image in images if (original_of(image), image.frame) not in held_out]:
        return training
    raise InputError("The set has only val and test pictures, or copies of them. Give the one part to train on.")


def validation_part(images: Sequence[LabelledImage]) -> list[LabelledImage]:
    """The val part of a set that has one, or else its test part, or else all."""
    val, test = ([image for image in images if image.split == split] for split in ("val", "test"))
    return val or test or list(images)


def original_of(image: LabelledImage) -> Hashable:
    """Roboflow names each augmented copy of `a.jpg` as `a_jpg.rf.<hash>.jpg`."""
    name, mark, _ = image.path.name.partition(".rf.")
    return name if mark else image.path


def split_at_random(
    images: Sequence[LabelledImage], share: float, seed: int, original: Callable[[LabelledImage], Hashable]
) -> tuple[list[LabelledImage], list[LabelledImage]]:
    """By person, and otherwise by the file that `original` says a picture came from."""
    if not 0 < share < 1:
        raise InputError(f"share is {share}. Give a number between 0 and 1.")
    labelled = [n for n, image in enumerate(images) if image.eyes or len(image.faces)]
    sources = [(original(image), image.frame) for image in images]
    if (count := len({sources[n] for n in labelled})) < 2:
        raise InputError(
            f"Pictures with an eye or a face labelled, copies aside: {count}. Training and validating take at least "
            "two. Label more; 200 are a good start."
        )
    share = min(share, _MOST_HELD_OUT / len(images))
    groups = defaultdict(list)
    for n, image in enumerate(images):
        groups[image.subject or original(image)].append(n)
    has_labels = set(labelled)
    people = [group for group in groups.values() if has_labels.intersection(group)]
    scenes = [group for group in groups.values() if not has_labels.intersection(group)]
    rng = np.random.default_rng(seed)
    if len(people) == 1:
        distinct = list(dict.fromkeys(sources[n] for n in labelled))
        last = set(distinct[-min(count - 1, max(1, round(share * count))) :])
        held = [n for n in labelled if sources[n] in last]
    else:
        held = _draw(people, share, rng) or min(people, key=len)
    held_out = {*held, *_draw(scenes, share, rng)}
    return [image for n, image in enumerate(images) if n not in held_out], [images[n] for n in sorted(held_out)]


def _draw(groups: list[list[int]], share: float, rng: np.random.Generator) -> list[int]:
    """Whole groups, never all, in random order, as long as each brings the count nearer to `share` of all."""
    total = sum(map(len, groups))
    drawn: list[int] = []
    for n in rng.permutation(len(groups)):
        if len(drawn) + len(groups[n]) / 2 < share * total and len(drawn) + len(groups[n]) < total:
            drawn += groups[n]
    return drawn
