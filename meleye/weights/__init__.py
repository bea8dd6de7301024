"""The trained files that ship with meleye. `manifest.json` describes each."""

from pathlib import Path

FOLDER = Path(__file__).parent
FINDER = FOLDER / "eye_finder.tflite"  # the default eye detector's first network,
EYES = FOLDER / "mel_yolo_extended.tflite"  # and its second
FACES = FOLDER / "face_sandglass.tflite"  # the default face detector


def names() -> list[str]:
    """The zoo's models that have shipped weights."""
    return sorted(path.name.removesuffix(".weights.h5") for path in FOLDER.glob("*.weights.h5"))
