"""The folder that a training run owns."""

import json
import math
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras
from filelock import FileLock, Timeout

from meleye import weights
from meleye.core.errors import InputError
from meleye.io.files import writing

SETTINGS = "settings.json"
MODEL = "model.keras"
LITERT = "model.tflite"
CURVES = "curves.png"
PREVIEWS = "previews"
_LOCK = ".lock"
_NOT_IN_0_1_0 = ("pictures", "model_file", "keeps_parts", "augmentation")  # its runs gain them when they resume
_FINGERPRINTS = ("labels", "validation_labels", "pictures", "model_file")
_UNFINISHED = "." + "[0-9a-f]" * 8 + ".*"  # what `writing` leaves behind when the process is killed


@contextmanager
def claim(folder: Path, settings: Mapping[str, Any]) -> Iterator[None]:
    """Hold `folder` for the run with these settings. It must be new, empty, or that same run's."""
    _check_owner(folder, settings)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK).acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another process is training in {folder}. Wait for it, or choose another folder.") from None
    with lock:
        _check_owner(folder, settings)  # another run may have come and gone meanwhile
        if (folder / SETTINGS).exists():
            for partial in [*folder.glob(_UNFINISHED), *(folder / PREVIEWS).glob(_UNFINISHED)]:
                partial.unlink()
        if not _stored_settings(folder).keys() >= settings.keys():
            with writing(folder / SETTINGS) as partial:
                partial.write_text(json.dumps(settings, indent=2) + "\n")
        yield


def keeps_parts(folder: Path) -> bool:
    """A run that 0.1.0 began goes on with its split, which took no notice of a set's own parts or of copies."""
    stored = _stored_settings(folder)
    return stored.get("keeps_parts", not stored)


def model_begun_with(folder: Path) -> str | None:
    """The shipped model that the run in `folder` started from. Another may have become the default since."""
    model = _stored_settings(folder).get("model")
    return model if model in weights.names() else None


def _stored_settings(folder: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((folder / SETTINGS).read_bytes()))
    except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
        return {}


class KeepBest(keras.callbacks.Callback):
    """Saves the model whenever `val_quality` is the highest yet.

    Epoch and quality go into the archive's comment, so that no kill can part a model from its score.
    """

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.path = path

    @property
    def best(self) -> tuple[int, float]:
        """The saved model's epoch, counted from 1, and its quality."""
        if not self.path.exists():
            return 0, -math.inf
        with zipfile.ZipFile(self.path) as archive:
            note = json.loads(archive.comment)
        return note["epoch"], note["quality"]

    def on_epoch_end(self, epoch: int, logs: Any = None) -> None:
        if logs["val_quality"] >= self.best[1]:
            self.save(self.model, epoch + 1, logs["val_quality"])

    def save(self, model: keras.Model, epoch: int, quality: float) -> None:
        with writing(self.path) as partial:
            model.save(partial)
            with zipfile.ZipFile(partial, "a") as archive:
                archive.comment = json.dumps({"epoch": epoch, "quality": quality}).encode()


def _check_owner(folder: Path, settings: Mapping[str, Any]) -> None:
    if not folder.exists():
        return
    if not folder.is_dir():
        raise InputError(f"{folder} is a file. Choose a new or empty folder for the run.")
    if all(path.name.startswith(".") for path in folder.iterdir()):
        return
    ours, theirs = json.loads(json.dumps(settings)), _stored_settings(folder)
    if ours.keys() - theirs.keys() - set(_NOT_IN_0_1_0):
        raise InputError(f"{folder} holds other files. Choose a new or empty folder for the run.")
    changes = [
        f"its {name.replace('_', ' ')} changed" if name in _FINGERPRINTS else f"{name} was {theirs[name]}, not {value}"
        for name, value in ours.items()
        if theirs.get(name, value) != value
    ]
    if changes:
        raise InputError(
            f"{folder} holds another run: {'; '.join(changes)}. Repeat that run's command to resume it, or choose "
            f"another folder. To train its model further, add --model {folder / MODEL}."
        )
