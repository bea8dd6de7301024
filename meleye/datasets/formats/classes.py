"""What the names of classes, points and attributes mean, in the spellings that people use."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from meleye.core import landmarks
from meleye.datasets.formats.text import quoted

_SYNONYMS = {
    "eye": ("eyes",),
    "left": ("l",),
    "right": ("r",),
    "glasses": ("glass", "eyeglasses", "spectacles"),
    "no": ("non", "not", "without"),
    "open": ("opened",),
    "shut": ("closed", "close"),
    "rough": (),
    "face": ("faces",),
    "mask": ("masked", "unmasked"),
    "ignore": ("ignored", "crowd"),
    "pupil": (),
    "iris": ("limbus",),
    "sclera": (),
    "lid": ("lids", "eyelid", "eyelids"),
    "brow": ("brows", "eyebrow", "eyebrows", "lash", "lashes", "eyelash", "eyelashes"),
    "upper": (),
    "lower": (),
    "centre": ("center",),
    "mid": ("middle",),
    "corner": ("canthus",),
    "": ("with", "wearing", "box", "bbox"),
}
_WORD_FOR = {spelling: word for word, spellings in _SYNONYMS.items() for spelling in (word, *spellings) if spelling}
_KNOWN = re.compile("|".join(sorted((word for word in _WORD_FOR if len(word) > 1), key=len, reverse=True)))
_STATES = {"left", "right", "glasses", "no", "open", "shut", "rough"}
_POINTS = {frozenset(name.split("_")): index for index, name in enumerate(landmarks.NAMES)}
_POINTS[frozenset({"pupil"})] = landmarks.PUPIL_CENTRE
_UNKNOWN = ("", "unknown", "none", "null", "__undefined__")
_ANSWERS = dict.fromkeys(("true", "yes", "1", "1.0"), True) | dict.fromkeys(("false", "no", "0", "0.0"), False)


class Meaning(NamedTuple):
    """What a class shows, and what its name says of the eye."""

    role: str | None  # eye, face, ignore, pupil, iris, upper, lower or point; None for anything else
    facts: dict[str, Any]  # fields of `EyeLabel`
    point: int | None = None


@lru_cache(maxsize=1024)
def meaning(name: str) -> Meaning:
    """`left_eye`, `RightEyeNoGlasses`, `Pupil`, `upper lid`, `NoMask` … A bare number is an eye."""
    words = _words(name)
    facts: dict[str, Any] = {}
    if len(sides := words & {"left", "right"}) == 1:
        facts["side"] = sides.pop()
    if "glasses" in words:
        facts["glasses"] = "no" not in words
    if words & {"open", "shut"}:
        facts["open"] = "open" in words
    if "rough" in words:
        facts["rough_box"] = True
    part = words - _STATES - {"eye", "mask"}
    if (point := _POINTS.get(frozenset(part))) is not None and part != {"pupil"}:
        return Meaning("point", facts, point)
    if part & {"brow", "corner", "centre"} or ("no" in words and not words & {"glasses", "mask"}):
        return Meaning(None, {})
    for role in ("ignore", "pupil", "iris"):
        if role in part:
            return Meaning(role, facts)
    if part - {"lid"} in ({"upper"}, {"lower"}):
        return Meaning("upper" if "upper" in part else "lower", facts)
    by_state = not part and bool(words & {"left", "right", "open", "shut"})
    if "eye" in words or by_state or part in ({"sclera"}, {"lid"}) or name.strip().isdecimal():
        return Meaning("eye", facts)
    return Meaning("face" if words & {"face", "mask"} else None, {})  # sets about masks box the whole face


def point_indices(names: Sequence[str]) -> list[int | None]:
    """The landmark that each of a skeleton's names stands for. Numbers count from 1 unless 0 is among them."""
    numbered = [re.fullmatch(r"(?:k?p|pt|(?:key)?point|landmark)?[ _-]?(\d{1,2})", name.lower()) for name in names]
    if all(numbered):
        counts = [int(match[1]) for match in numbered if match]
        first = 0 if 0 in counts else 1
        if sorted(counts) == list(range(first, first + landmarks.COUNT)):
            return [count - first for count in counts]
    return [_POINTS.get(frozenset(_words(name) - {"eye", "left", "right"})) for name in names]


def are_eye_points(indices: Sequence[int | None]) -> bool:
    """Whether a skeleton is an eye's, and not a face's or a body's with a pupil or two among its points."""
    return 2 * len(set(indices) - {None}) > len(indices)


def facts_in(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The fields of `EyeLabel` among a shape's attributes, which may be text. Other attributes are passed over."""
    facts: dict[str, Any] = {}
    for key, value in attributes.items():
        key, answer = key.strip().lower(), str(value).strip().lower()
        if key not in ("side", "glasses", "open", "rough_box") or answer in _UNKNOWN:
            continue
        facts[key] = _ANSWERS[answer] if key != "side" and answer in _ANSWERS else meaning(answer).facts.get(key)
        if facts[key] is None:
            raise ValueError(f"{key} is {quoted(value)}. Give {'left or right' if key == 'side' else 'true or false'}.")
    return facts


def _words(name: str) -> set[str]:
    words = []
    for word in re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]).lower()):
        pieces = _KNOWN.findall(word)
        words += pieces if "".join(pieces) == word else [word]  # `lefteye`, but not `nose`
    return {_WORD_FOR.get(word, word) for word in words} - {""}
