"""Further attributes of an eye, such as its iris's colour: each has a name, and classes of which one holds."""

from collections.abc import Mapping, Sequence

import numpy as np

from meleye.core.errors import InputError

Attributes = Mapping[str, Sequence[str]]  # in a network's columns, they and their classes come in this order


def checked(attributes: Attributes | None) -> dict[str, tuple[str, ...]]:
    """A plain copy, in the order of the names, which no file format can then disturb."""
    try:
        plain = {name: tuple(classes) for name, classes in sorted((attributes or {}).items())}
        texts = all(isinstance(word, str) for name, classes in plain.items() for word in (name, *classes))
        distinct = all(len(set(classes)) == len(classes) > 1 for classes in plain.values())
        if texts and distinct and not any(isinstance(classes, str) for classes in (attributes or {}).values()):
            return plain
    except (AttributeError, TypeError):
        pass
    raise InputError(
        f"attributes is {attributes!r}. Give the names of two or more classes for each, "
        "such as {'iris_colour': ['blue', 'green', 'brown']}."
    )


def class_count(attributes: Attributes) -> int:
    return sum(map(len, attributes.values()))


def column_count(attributes: Attributes) -> int:
    """In predictions and targets. It is made even, so that three classes cannot pass for open and roll."""
    return class_count(attributes) + class_count(attributes) % 2


def one_hot(attributes: Attributes, answers: Mapping[str, str]) -> np.ndarray:
    """(columns,) with 1 for each answer's class. An attribute with no answer has only zeros."""
    row = [answers.get(name) == word for name, classes in attributes.items() for word in classes]
    return np.pad(np.array(row, np.float32), (0, column_count(attributes) - len(row)))


def probabilities(attributes: Attributes, logits: np.ndarray) -> dict[str, dict[str, float]]:
    """Of each attribute's classes, from (columns,) logits."""
    found, start = {}, 0
    for name, classes in attributes.items():
        own = logits[start : start + len(classes)]
        odds = np.exp(own - own.max())
        found[name], start = dict(zip(classes, (odds / odds.sum()).tolist(), strict=True)), start + len(classes)
    return found
