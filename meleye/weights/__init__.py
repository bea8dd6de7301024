"""The trained files that ship with meleye. `manifest.json` describes each, and gives its terms."""

from pathlib import Path

FOLDER = Path(__file__).parent
FINDER = FOLDER / "eye_finder.tflite"  # the default eye detector's first network,
EYES = FOLDER / "mel_yolo_extended.tflite"  # and its second
FACES = FOLDER / "face_sandglass.tflite"  # the default face detector
# What `weights=` may be, beside a file. The open ones are free for any use.
SETS = {"pretrained": FOLDER, "research": FOLDER, "open": FOLDER / "open"}
DETECTORS = ("open", "research")  # each names a finder and a MEL-YOLO


def names() -> list[str]:
    """Of the shipped models, such as `mel_yolo`, `open/mel_yolo`, and `open` for that detector's MEL-YOLO."""
    files = (path.relative_to(FOLDER).as_posix() for path in FOLDER.rglob("*.weights.h5"))
    return [*sorted(file.removesuffix(".weights.h5") for file in files), *DETECTORS]


def hint() -> str:
    """The remedy for a mistyped name."""
    return f"Give a model's file, or one of the shipped models: {', '.join(names())}."


def short_name(model: str) -> str:
    """A model's name or path, without the folders that lead to it."""
    path = Path(model)
    return path.relative_to(FOLDER).with_suffix("").as_posix() if path.is_relative_to(FOLDER) else path.name


def parse(name: str) -> tuple[str, str]:
    """A shipped model's name in the zoo, and the `weights` to build it with."""
    if name in DETECTORS:
        return EYES.stem, name
    which, _, network = name.rpartition("/")
    return network, which or "pretrained"
