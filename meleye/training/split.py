"""Holding some pictures out, to judge a model on."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage

_MOST_HELD_OUT = 300  # they are all run after every epoch


def split_by_person(
    images: Sequence[LabelledImage], share: float = 0.2, seed: int = 0
) -> tuple[list[LabelledImage], list[LabelledImage]]:
    """Pictures to train on, and about `share` of them, or 300 if that is fewer, to validate on.

    One person's pictures stay together, and so do one video's frames. If all show one person, the last are held
    out, since neighbouring pictures are often near copies.
    """
    if not 0 < share < 1:
        raise InputError(f"share is {share}. Give a number between 0 and 1.")
    labelled = [n for n, image in enumerate(images) if image.eyes or len(image.faces)]
    if len(labelled) < 2:
        raise InputError(
            f"Pictures with an eye or a face labelled: {len(labelled)}. Training and validating take at least two. "
            "Label more; 200 are a good start."
        )
    share = min(share, _MOST_HELD_OUT / len(images))
    groups = defaultdict(list)
    for n, image in enumerate(images):
        groups[image.subject or image.path].append(n)
    has_labels = set(labelled)
    people = [group for group in groups.values() if has_labels.intersection(group)]
    scenes = [group for group in groups.values() if not has_labels.intersection(group)]
    rng = np.random.default_rng(seed)
    if len(people) == 1:
        held = labelled[-min(len(labelled) - 1, max(1, round(share * len(labelled)))) :]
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
