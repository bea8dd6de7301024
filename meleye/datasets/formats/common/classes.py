"""What the names of classes and points mean: in the spellings that people use, or as `classes=` says."""

import re
import shlex
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from meleye.core import landmarks
from meleye.core.errors import InputError
from meleye.datasets.formats.common.text import quoted

# From a class's name or number, or a mask's value or colour, to a name that meleye knows.
ClassMap = Mapping[Any, str | None]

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
    "mask": ("masks", "masked", "unmasked"),
    "ignore": ("ignored", "crowd"),
    "pupil": ("pupils",),
    "iris": ("irises", "limbus"),
    "sclera": (),
    "lid": ("lids", "eyelid", "eyelids"),
    "upper": (),
    "lower": (),
    "centre": ("center",),
    "mid": ("middle",),
    "corner": ("canthus",),
    "other": (
        *("background", "none", "brow", "brows", "eyebrow", "eyebrows", "lash", "lashes", "eyelash", "eyelashes"),
        *("nose", "mouth", "lip", "lips", "ear", "ears", "hair", "skin", "glint", "reflection", "caruncle"),
    ),
    "": ("with", "wearing", "weared", "incorrect", "human", "box", "bbox", "outline", "contour", "boundary", "rim"),
}
_WORD_FOR = {spelling: word for word, spellings in _SYNONYMS.items() for spelling in (word, *spellings) if spelling}
_KNOWN = re.compile("|".join(sorted((word for word in _WORD_FOR if len(word) > 1), key=len, reverse=True)))
_STATES = {"left", "right", "glasses", "no", "open", "shut", "rough"}
_STATE_NAMES = {("glasses", True): "glasses", ("glasses", False): "no_glasses", ("rough_box", True): "rough"}
_STATE_NAMES |= {("open", True): "open", ("open", False): "shut"}
_POINTS = {frozenset(name.split("_")): index for index, name in enumerate(landmarks.NAMES)}
_POINTS[frozenset({"pupil"})] = landmarks.PUPIL_CENTRE
_CHOICES = "eye, left_eye, right_eye, iris, pupil, upper_lid, lower_lid, face, ignore, or other to pass it over"


class Meaning(NamedTuple):
    """What a class shows, and what its name says of the eye."""

    # eye, sclera, iris, pupil, upper, lower, point, face or ignore; other for what is known to be none of these
    role: str | None  # None for a name that is not known
    attributes: dict[str, Any]  # fields of `EyeLabel`
    point: int | None = None


class Classes:
    """The known names, and before them the user's own. Case does not matter."""

    def __init__(self, given: ClassMap | None = None) -> None:
        self._names = {_key(key): "other" if name is None else name for key, name in (given or {}).items()}
        for key, name in self._names.items():
            if not isinstance(name, str) or meaning(name).role is None:
                raise InputError(f"The class {quoted(key)} is said to be {quoted(name)}. Give {_CHOICES}.")

    def __contains__(self, key: object) -> bool:
        """Whether the user said what it is."""
        return bool(self._names) and _key(key) in self._names

    def rename(self, name: str) -> str:
        return self._names[_key(name)] if name in self else name

    def meaning(self, name: str, has_eye_points: bool = False) -> Meaning:
        """A class with an eye's landmarks is an eye, whatever it is called."""
        found = meaning(self.rename(name))
        return Meaning("eye", {}) if has_eye_points and found.role is None else found

    def point_indices(self, names: Sequence[str]) -> list[int | None]:
        """The landmark that each of a skeleton's names stands for. Numbers count from 1 unless 0 is among them."""
        names = [self.rename(name) for name in names]
        numbered = [re.fullmatch(r"(?:k?p|pt|(?:key)?point|landmark)?[ _-]?(\d{1,2})", name.lower()) for name in names]
        if all(numbered):
            counts = [int(match[1]) for match in numbered if match]
            first = 0 if 0 in counts else 1
            if sorted(counts) == list(range(first, first + landmarks.COUNT)):
                return [count - first for count in counts]
        return [_POINTS.get(frozenset(_words(name) - {"eye", "left", "right"})) for name in names]


KNOWN_CLASSES = Classes()


def ask_about(names: Iterable[str], choices: str = _CHOICES) -> str:
    """The end of a message: the argument that says what `names` are."""
    shown = [name[:30] for name in list(names)[:8]]
    return f"Say what each is with {as_argument(dict.fromkeys(shown, 'NAME'))}, where NAME is {choices}."


def as_argument(classes: Mapping[str, str]) -> str:
    """For the command line and for Python."""
    words = (shlex.quote(" ".join(f"{key}={name}".split())) for key, name in classes.items())
    return f"--classes {' '.join(words)} or classes={dict(classes)}"


@lru_cache(maxsize=1024)
def meaning(name: str) -> Meaning:
    """`left_eye`, `RightEyeNoGlasses`, `Pupil`, `upper lid`, `NoMask` … One unknown word makes the name unknown."""
    words = _words(name)
    attributes: dict[str, Any] = {}
    if len(sides := words & {"left", "right"}) == 1:
        attributes["side"] = sides.pop()
    if "glasses" in words:
        attributes["glasses"] = "no" not in words
    if words & {"open", "shut"}:
        attributes["open"] = "open" in words
    if "rough" in words:
        attributes["rough_box"] = True
    part = words - _STATES - {"eye", "mask"}
    if (point := _POINTS.get(frozenset(part))) is not None and part != {"pupil"}:
        return Meaning("point", attributes, point)
    if part & {"other", "corner", "centre"} or words in ({"glasses"}, {"no", "glasses"}, {"no", "eye"}, {"no", "face"}):
        return Meaning("other", {})
    if "no" in words and not words & {"glasses", "mask"}:
        return Meaning(None, {})
    if "ignore" in part:
        return Meaning("ignore", {})
    part = {word for word in part if not word.isdecimal()}  # `eye_2`
    for role in ("pupil", "iris", "sclera", "upper", "lower"):
        if part - {"lid"} == {role}:
            return Meaning(role, attributes)
    if not part and words & {"eye", "left", "right", "open", "shut"}:
        return Meaning("eye", attributes)
    is_face = part == {"face"} or (not part and "mask" in words)  # sets about masks box the whole face
    return Meaning("face" if is_face else None, {})


def class_name(part: str, attributes: Mapping[str, Any]) -> str:
    """The name from which `meaning` reads these attributes, such as `left_eye_no_glasses_open`."""
    states = [_STATE_NAMES[attribute] for attribute in attributes.items() if attribute in _STATE_NAMES]
    return "_".join(filter(None, [attributes.get("side"), part, *states]))


def are_eye_points(indices: Sequence[int | None]) -> bool:
    """Whether a skeleton is an eye's, and not a face's or a body's with a pupil or two among its points."""
    return 2 * len(set(indices) - {None}) > len(indices)


def _key(key: object) -> str:
    """One spelling of a name, a number or a colour. A grey is its one value."""
    text = ",".join(map(str, key)) if isinstance(key, tuple) else str(key)
    text = unicodedata.normalize("NFC", text).strip().casefold()
    if re.fullmatch(r"#[0-9a-f]{6}", text):
        text = ",".join(map(str, bytes.fromhex(text[1:])))
    if colour := re.fullmatch(r"\(?(\d+), *(\d+), *(\d+)\)?", text):
        return colour[1] if len(set(colour.groups())) == 1 else ",".join(colour.groups())
    return text


def _words(name: str) -> set[str]:
    words = []
    for word in re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:200]).lower()):
        pieces = _KNOWN.findall(word)
        words += pieces if "".join(pieces) == word else [word]  # `lefteye`, but not `eyeliner`
    return {_WORD_FOR.get(word, word) for word in words} - {""}
