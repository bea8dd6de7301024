"""The files that give names to numbered classes: YOLO's `data.yaml`, and lists such as `classes.txt`."""

import re
from pathlib import Path

import msgspec
import yaml

from meleye.core.errors import InputError
from meleye.datasets.formats.common import splits, text
from meleye.datasets.formats.common.classes import Classes, meaning

_MAX_BYTES = 10**6
_LIST_NAME = re.compile(r".*(classes\.txt|\.names|darknet\.labels)")
_LIST_OR_LABELS = ("labels.txt", "label.txt", "label_list.txt", "labelmap.txt", "class_names.txt", "names.txt")
_SUBFOLDER = re.compile(r"labels|images|masks|obj(_\w+_data)?|segmentationclass\w*", re.IGNORECASE)


class ClassList(msgspec.Struct):
    """The keys of `data.yaml` that matter here."""

    names: list[str] | dict[int, str] = []
    kpt_shape: tuple[int, int] | None = None
    kpt_names: dict[str, list[str]] = {}
    path: str = ""
    train: str | list[str] = ""
    val: str | list[str] = ""
    test: str | list[str] = ""

    def name(self, word: str, classes: Classes) -> str:
        """The name of the class that a row gives by number; or the number, if `classes` or no list has it."""
        number = text.numbers([word])[0]
        if number < 0 or number % 1:
            raise ValueError(f"the class is {text.quoted(word)}. Give a whole number from 0.")
        listed = self.names.values() if isinstance(self.names, dict) else self.names
        if not listed or (int(number) in classes and str(int(number)) not in listed):  # names may be numbers too
            return str(int(number))
        try:
            return self.names[int(number)]
        except LookupError:
            raise ValueError(f"class {word} is not among the {len(self.names)} names. Add it, or correct it.") from None


def is_yaml(path: Path) -> bool:
    if path.suffix.lower() not in (".yaml", ".yml"):
        return False
    start = text.head(path).strip()
    return bool(re.search(r"\bnames[\"']?\s*:", start)) if start else path.stem.lower() == "data"


def is_list(path: Path) -> bool:
    if path.name.lower() in _LIST_OR_LABELS:  # rows of labels have several numbers, or name a picture
        return not re.search(r"\d[ \t,]+-?[\d.]|\.[a-zA-Z]{3,4}\b", text.head(path))
    return bool(_LIST_NAME.fullmatch(path.name.lower()))


def find(folder: Path) -> Path | None:
    """The nearest list, from `folder` up to the top of its set. One further up may be another set's."""
    for home in _up_to_the_top(folder):
        files = sorted(path for path in home.iterdir() if not path.name.startswith("."))
        for kind in (is_yaml, is_list):
            if found := [path for path in files if kind(path)]:
                if len({str(read(path).names) for path in found}) > 1:
                    raise InputError(f"{found[0]} and {found[1]} name different classes. Move one of them away.")
                return found[0]
    return None


def read(path: Path | None) -> ClassList:
    if path is None:
        return ClassList()
    classes = _read_list(path) if is_list(path) else _read_yaml(path)
    if not classes.names:
        raise InputError(f"{path} names no classes. List them, one on each line or under `names`.")
    return classes


def mask_names(folder: Path) -> dict[str, str]:
    """The class of each value or colour of the masks in `folder`, from CVAT's, Roboflow's or LabelMe's list."""
    for home in _up_to_the_top(folder):
        if (path := home / "labelmap.txt").is_file() and not is_list(path):  # rows of `name:r,g,b:parts:actions`
            rows = [row.split(":") for _, row in text.rows(path) if ":" in row]
            return {re.sub(r"^(\d+),\1,\1$", r"\1", colour.replace(" ", "")): name for name, colour, *_ in rows}
        if (path := home / "_classes.csv").is_file():
            return {value: name for _, (value, name) in text.table(path, ("Pixel Value", "Class"))}
        for path in filter(is_list, sorted(home.glob("[!.]*.txt"))):
            names = read(path).names
            if isinstance(names, dict):
                return {str(value): name for value, name in names.items()}
            names = names[names[0] == "__ignore__" :]  # LabelMe counts it as −1
            if names and meaning(names[0]).role == "other":  # without the background, it may count from 0 or 1
                return {str(value): name for value, name in enumerate(names)}
    return {}


def _up_to_the_top(folder: Path) -> list[Path]:
    homes = [folder.absolute()]
    while _SUBFOLDER.fullmatch(name := homes[-1].name) or splits.named(name) or "labels" in homes[-1].parts[-4:]:
        homes.append(homes[-1].parent)
    return homes


def _read_list(path: Path) -> ClassList:
    """A name on each line, with or without its number before it."""
    names = [name for _, name in text.rows(path)]
    numbered = [match for name in names if (match := re.fullmatch(r"(\d{1,6})[\s:,=]+(\D.*)", name))]
    return ClassList({int(match[1]): match[2] for match in numbered} if len(numbered) == len(names) else names)


def _read_yaml(path: Path) -> ClassList:
    content = text.read_text(path, _MAX_BYTES)
    try:
        # Aliases and nesting are how a small file takes a long time, and a list of names needs neither.
        depth = 0
        for event in yaml.parse(content, yaml.BaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > 8 or isinstance(event, yaml.AliasEvent):
                raise InputError(f"{path} uses aliases or deep nesting. Write the names out as a plain list.")
        settings = msgspec.convert(yaml.load(content, yaml.BaseLoader) or {}, dict)  # this loader builds only text
        return msgspec.convert({key: value for key, value in settings.items() if value}, ClassList, strict=False)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise InputError(f"{path}, line {line}: not YAML ({error.problem}). Correct it.") from None
    except InputError:
        raise
    except (yaml.YAMLError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())[:300]}. Correct the file.") from None
