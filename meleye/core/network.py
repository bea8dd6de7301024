"""What a detector needs of a network, and the description that every exported file carries."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable

import numpy as np

from meleye import __version__
from meleye.core import finder, grid, landmarks
from meleye.core.attributes import checked

DESCRIPTION_KEY = "meleye"  # under which each format keeps the JSON

# For porters. The runtime does not read these.
_PREPROCESSING = (
    "RGB from 0 to 255, less the mean of the channels' means, over (the mean of the channels' standard deviations "
    "+ 0.5). Take both over the part that the picture covers, and fill the rest with 0."
)
_EYE_VALUES = [
    "centre x = (column + sigmoid(value)) * stride",
    "centre y = (row + sigmoid(value)) * stride",
    "width = exp(value)",
    "height = exp(value)",
    "score = sigmoid(value)",
]
_SIDE_VALUES = ["4 logits of a softmax: the first two together are left, and the last two right"]
_LANDMARK_VALUES = [
    f"4 logits of a softmax: {', '.join(grid.CLASSES)}",
    "29 pairs, for landmarks: x = (column + 0.5) * stride + value, y = (row + 0.5) * stride + value",
]
_ROLL_VALUES = "a cosine and a sine: roll = atan2(sine, cosine), clockwise in the picture, 0 for an upright eye"
_OPEN_AND_ROLL_VALUES = ["the probability that the eye is open = sigmoid(value)", _ROLL_VALUES]
_FINDER_VALUES = [
    "score = sigmoid(value)",
    "centre x = (column + 0.5 + value) * stride",
    "centre y = (row + 0.5 + value) * stride",
    "an eye's width along its own axis = exp(value) * stride",
    _ROLL_VALUES,
    "the distance between a pair's eyes = exp(value) * stride; the roll points from the right eye to the left",
]
_FACE_PLANES = [
    "centre x = (column + 0.5) * stride + value",
    "centre y = (row + 0.5) * stride + value",
    "width = exp(value)",
    "height = exp(value)",
    "score = sigmoid(value)",
]


@dataclass(frozen=True)
class Description:
    """What a network's outputs mean. Export writes it, and the runtime reads it."""

    model: str
    kind: Literal["finder", "eyes", "faces"]
    strides: tuple[int, ...]  # finest first
    channels: int = 3  # of the input
    has_landmarks: bool = False  # and glasses; EL-YOLO has neither
    has_open_and_roll: bool = False
    attributes: dict[str, tuple[str, ...]] = field(default_factory=dict, hash=False)  # their logits end each cell
    outputs: tuple[str, ...] = ()  # the names of heads that a user added, which follow the levels
    size: tuple[int, int] | None = None  # width and height, of a file for one size
    free_weights: bool = False  # it started from the open weights, so the detector's other network is open too

    def to_json(self) -> str:
        """The fields, and notes for someone who has the file and nothing else."""
        fields = asdict(self)
        channels, fields["added_outputs"] = fields.pop("channels"), fields.pop("outputs")
        notes = {
            "task": "faces" if self.kind == "faces" else "eyes",
            "input": {
                "shape": [1, *(self.size[::-1] if self.size else ("height", "width")), channels],
                "multiple": max(32, *self.strides),
                "preprocessing": _PREPROCESSING + (" Then average the channels." if channels == 1 else ""),
            },
            "outputs": "[1, rows, columns, values] for each stride. An int8 file splits them: join the parts in order.",
        }
        return json.dumps({"meleye": __version__} | fields | notes | self._notes_on_values())

    @classmethod
    def from_json(cls, text: str | bytes, values: int) -> "Description":
        """A file's description. One of 0.1.0 names only the task, so the `values` in a cell tell the rest."""
        notes = json.loads(text)
        if "kind" not in notes:
            kind = "finder" if values == len(finder.KINDS) * finder.Predicted.COLUMNS else notes["task"]
            notes["kind"] = kind
            notes["has_landmarks"] = kind == "eyes" and values >= grid.Predicted.COLUMNS
            notes["has_open_and_roll"] = kind == "eyes" and values == grid.Predicted.EXTENDED_COLUMNS
        strides, channels = tuple(notes["strides"]), notes["input"]["shape"][-1]
        has = notes["has_landmarks"], notes["has_open_and_roll"]
        added = checked(notes.get("attributes")), tuple(notes.get("added_outputs", ()))
        return cls(
            notes["model"],
            notes["kind"],
            strides,
            channels,
            *has,
            *added,
            fixed_size(text),
            notes.get("free_weights", False),
        )

    def _notes_on_values(self) -> dict[str, Any]:
        if self.kind == "faces":
            return {"values": "5 planes of one value an anchor", "planes": _FACE_PLANES}
        if self.kind == "finder":
            return {"values": "a group of 7 for a lone eye, and then one for a pair of eyes", "group": _FINDER_VALUES}
        zoom = {"size": grid.ZOOM_SIZE, "box_width": round(grid.ZOOM_BOX_SHARE * grid.ZOOM_SIZE[0])}
        sizes = {"frame_size": grid.FRAME_SIZE, "zoom": zoom}
        if not self.has_landmarks:
            return {"values": _EYE_VALUES + _SIDE_VALUES} | sizes
        values = _EYE_VALUES + _LANDMARK_VALUES + (_OPEN_AND_ROLL_VALUES if self.has_open_and_roll else [])
        values += [f"{len(classes)} logits of a softmax, for {name}" for name, classes in self.attributes.items()]
        return {"values": values, "landmarks": landmarks.NAMES, "right_eye_order": landmarks.MIRROR.tolist()} | sizes


def fixed_size(description: str | bytes) -> tuple[int, int] | None:
    """The width and height in a file's JSON, if it was exported for one size."""
    size = json.loads(description).get("size")
    return size and tuple(size)


@runtime_checkable
class Network(Protocol):
    """A detector's network, for inputs of any size."""

    name: str  # for messages
    description: Description

    def __call__(self, pixels: np.ndarray) -> list[np.ndarray]:
        """From standardised (height, width, 3) float32 to each level's (rows, columns, values), finest first.

        The outputs of heads that a user added follow the levels.
        """
