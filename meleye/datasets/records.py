"""Labelled pictures from a user's own source, such as a `tf.data.Dataset` of parsed TFRecords."""

import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from meleye.core import landmarks
from meleye.core.errors import InputError
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.datasets.formats.common.attributes import read_attributes
from meleye.io.images import as_picture

_ANSWERS = ("side", "glasses", "open")
_KEYS = ("image", "boxes", "landmarks", *_ANSWERS, "attributes", "faces", "ignore", "subject")
_ENDLESS = -1  # tf.data's cardinality


def from_records(records: Iterable[Mapping[str, Any]]) -> list[LabelledImage]:
    """A labelled picture for each dict of a `tf.data.Dataset` or any other iterable. The pipelines call it themselves.

    Its keys: `image` (pixels, an encoded file's bytes, or a path); for n eyes `boxes` (n, 4) x1 y1 x2 y2 in pixels,
    `landmarks` (n, 29, 2), `side`, `glasses` and `open` (n,), and `attributes`, a dict of (n,) class names; `faces`
    and `ignore` (m, 4); and `subject`. Only `image` is needed. NaN, -1 and "" mean unlabelled.
    Pictures are drawn at random, so all but those given by a path are held in memory.
    """
    if hasattr(records, "as_numpy_iterator"):
        if records.cardinality() == _ENDLESS:  # type: ignore[attr-defined]
            raise InputError("The dataset has no end. Leave out `repeat`: the pipeline draws from it for every epoch.")
        records = records.as_numpy_iterator()
    images = []
    for number, record in enumerate(records):
        try:
            images.append(_labelled(record, number))
        except (ValueError, TypeError, OSError) as error:
            raise InputError(f"Record {number}: {error}") from error
    return images


def _labelled(record: Mapping[str, Any], number: int) -> LabelledImage:
    if not isinstance(record, Mapping) or "image" not in record or record.keys() - set(_KEYS):
        given = f"has the keys {', '.join(record)}" if isinstance(record, Mapping) else f"is a {type(record).__name__}"
        raise ValueError(f"It {given}. Give a dict with `image`, and any of {', '.join(_KEYS[1:])}.")
    boxes, faces, ignore = (_rows(record, key, 4) for key in ("boxes", "faces", "ignore"))
    columns = {key: record[key] for key in _ANSWERS if key in record}
    if "landmarks" in record:
        columns["landmarks"] = _rows(record, "landmarks", landmarks.COUNT, 2)
    further = record.get("attributes", {})
    for key, values in (*columns.items(), *further.items()):
        if np.ndim(values) == 0 or len(values) != len(boxes):
            raise ValueError(f"`{key}` has the shape {np.shape(values)} for {len(boxes)} boxes. Give one for each.")
    eyes = []
    for n, box in enumerate(boxes):
        stated = {key: _text(columns[key][n]) for key in _ANSWERS if key in columns}
        fields = read_attributes({key: text for key, text in stated.items() if text not in ("-1", "-1.0", "nan")})
        fields["attributes"] = {key: text for key, values in further.items() if (text := _text(values[n]))}
        eyes.append(
            EyeLabel(box, **fields, **({"landmarks": columns["landmarks"][n]} if "landmarks" in columns else {}))
        )
    path, pixels = _picture(record["image"])
    subject = _text(record["subject"]) if "subject" in record else None
    return LabelledImage(path or Path(f"record_{number}"), eyes, faces, ignore, subject, pixels=pixels)


def _rows(record: Mapping[str, Any], key: str, *shape: int) -> np.ndarray:
    """(n, *shape). TFRecords hold only flat lists, so those will do."""
    values = np.asarray(record.get(key, ()), float)
    if values.size % np.prod(shape) or (values.size and values.ndim > 1 and values.shape[-len(shape) :] != shape):
        raise ValueError(f"`{key}` has the shape {values.shape}. Give (n, {', '.join(map(str, shape))}).")
    rows = values.reshape(-1, *shape)
    if key != "landmarks" and rows.size and 0 < rows.max() <= 1:
        raise ValueError(f"`{key}` lie between 0 and 1. Give x1, y1, x2, y2 in pixels.")
    return rows


def _picture(image: Any) -> tuple[Path | None, np.ndarray | None]:
    """Its path or its pixels. tf.data gives text as bytes too, but only a picture's hold a zero."""
    if isinstance(image, bytes) and b"\0" in image:
        return None, as_picture(Image.open(io.BytesIO(image)))
    if isinstance(image, bytes | str | Path):
        return Path(_text(image)), None
    return None, as_picture(np.asarray(image))


def _text(value: Any) -> str:
    return value.decode() if isinstance(value, bytes) else "" if value is None else str(value)
