"""The files that give names to numbered classes: YOLO's `data.yaml`, and lists such as `classes.txt`."""

import re
from pathlib import Path

import msgspec
import yaml

from meleye.core.errors import InputError
from meleye.datasets.formats import text

_MAX_BYTES = 10**6
_PART_OF_A_SET = re.compile(r"labels|train|val|valid|test|obj(_\w+_data)?", re.IGNORECASE)


class ClassList(msgspec.Struct):
    """Without `names`, every class is an eye of unknown side."""

    names: list[str] | dict[int, str] = []
    kpt_shape: tuple[int, int] | None = None
    kpt_names: dict[str, list[str]] = {}
    path: str = ""
    train: str | list[str] = ""
    val: str | list[str] = ""
    test: str | list[str] = ""

    def name(self, word: str) -> str:
        """The name of the class that a row gives by number."""
        number = text.numbers([word])[0]
        if number < 0 or number % 1:
            raise ValueError(f"the class is {text.quoted(word)}. Give a whole number from 0.")
        try:
            return self.names[int(number)] if self.names else "eye"
        except LookupError:
            raise ValueError(f"class {word} is not among the {len(self.names)} names. Add it, or correct it.") from None


def is_yaml(path: Path) -> bool:
    if path.suffix.lower() not in (".yaml", ".yml"):
        return False
    start = text.head(path).strip()
    return bool(re.search(r"\bnames[\"']?\s*:", start)) if start else path.stem.lower() == "data"


def is_list(path: Path) -> bool:
    return path.name.lower().endswith(("classes.txt", ".names", "darknet.labels"))


def find(folder: Path) -> Path | None:
    """The nearest list, from `folder` up to the top of its set. One further up may be another set's."""
    homes = [folder.absolute()]
    while _PART_OF_A_SET.fullmatch(homes[-1].name) or "labels" in homes[-1].parts[-4:]:
        homes.append(homes[-1].parent)
    for home in homes:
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
    classes = ClassList([name for _, name in text.rows(path)]) if is_list(path) else _read_yaml(path)
    if not classes.names:
        raise InputError(f"{path} names no classes. List them, or remove the file if all are eyes.")
    return classes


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
