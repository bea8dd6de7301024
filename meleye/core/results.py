"""What the detectors and the tracker return."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from meleye.core import landmarks as schema
from meleye.core import measurements
from meleye.core.display import eyes_html, faces_html
from meleye.core.measurements import Measurements

# Of an eye's row in a table.
COLUMNS = (
    *("x1", "y1", "x2", "y2", "score", "side", "side_probability", "glasses", "glasses_probability"),
    *("open", "open_probability", "face", *measurements.COLUMNS),
    *(f"landmark_{name}_{axis}" for name in schema.NAMES for axis in "xy"),
)
FACE_COLUMNS = ("x1", "y1", "x2", "y2", "score")  # of a face's row in a table


@dataclass(frozen=True, eq=False, kw_only=True)
class Eye(Measurements):
    """One eye and its measurements, in the picture's pixels. Each probability is that of the answer given."""

    box: np.ndarray  # (4,) x1 y1 x2 y2
    score: float
    landmarks: np.ndarray  # (29, 2) in the paper's order; NaN from a model without landmarks
    side: str  # the person's "left" or "right"
    side_probability: float
    glasses: bool
    glasses_probability: float
    open: bool
    open_probability: float
    face: int | None = None  # an index into `Eyes.faces`, where faces were looked for
    id: int | None = None  # given by the tracker
    person: int | None = None  # given by the tracker: the same number for one person's two eyes
    # From a model with further attributes: each one's likeliest class, and the probabilities of all.
    attributes: dict[str, str] = field(default_factory=dict)
    attribute_probabilities: dict[str, dict[str, float]] = field(default_factory=dict)
    outputs: dict[str, np.ndarray] = field(default_factory=dict)  # of heads that you added, on this eye's crop

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as they stand in JSON."""
        return {
            **({} if self.id is None else {"id": self.id, "person": self.person}),
            "box": np.round(self.box, 2).tolist(),
            "score": round(self.score, 4),
            "side": self.side,
            "side_probability": round(self.side_probability, 4),
            "glasses": self.glasses,
            "glasses_probability": round(self.glasses_probability, 4),
            "open": self.open,
            "open_probability": round(self.open_probability, 4),
            "face": self.face,
            "landmarks": np.round(self.landmarks, 2).tolist() if schema.are_known(self.landmarks) else None,
            **super().to_dict(),
            **self._further(),
        }

    def _further(self) -> dict[str, Any]:
        rounded = {
            name: {word: round(probability, 4) for word, probability in classes.items()}
            for name, classes in self.attribute_probabilities.items()
        }
        outputs = {name: values.tolist() for name, values in self.outputs.items()}
        further = {"attributes": self.attributes, "attribute_probabilities": rounded, "outputs": outputs}
        return {name: values for name, values in further.items() if values}

    def __repr__(self) -> str:
        return f"Eye({self.side}, score={self.score:.2f}, glasses={self.glasses}, open={self.open})"

    def _repr_html_(self) -> str:
        return eyes_html([self])


class Eyes(Sequence[Eye]):
    """The eyes of one picture, best first: a sequence of `Eye`, and parallel arrays. It may be empty.

    A slice, a mask or an array of indices gives another `Eyes`.
    """

    def __init__(self, eyes: Iterable[Eye], size: tuple[int, int], faces: np.ndarray | None = None) -> None:
        self._eyes = tuple(eyes)
        self.size = size  # the picture's width and height
        self.faces = np.zeros((0, 4)) if faces is None else faces  # (m, 4) boxes that `Eye.face` refers to

    @property
    def boxes(self) -> np.ndarray:
        """(n, 4) x1 y1 x2 y2."""
        return np.reshape([eye.box for eye in self], (-1, 4))

    @property
    def scores(self) -> np.ndarray:
        """(n,)"""
        return np.array([eye.score for eye in self])

    @property
    def landmarks(self) -> np.ndarray:
        """(n, 29, 2) in the paper's order."""
        return np.reshape([eye.landmarks for eye in self], (-1, schema.COUNT, 2))

    @property
    def sides(self) -> np.ndarray:
        """(n,) of "left" and "right"."""
        return np.array([eye.side for eye in self], "U5")

    @property
    def ids(self) -> np.ndarray:
        """(n,) the tracker's ids, or -1 for eyes that were not tracked."""
        return np.array([-1 if eye.id is None else eye.id for eye in self], int)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as they stand in JSON."""
        eyes, faces = [eye.to_dict() for eye in self], np.round(self.faces, 2).tolist()
        return {"width": self.size[0], "height": self.size[1], "eyes": eyes} | ({"faces": faces} if faces else {})

    def __len__(self) -> int:
        return len(self._eyes)

    def __iter__(self) -> Any:
        return iter(self._eyes)

    @overload
    def __getitem__(self, index: int) -> Eye: ...
    @overload
    def __getitem__(self, index: slice | np.ndarray | list) -> "Eyes": ...
    def __getitem__(self, index: Any) -> "Eye | Eyes":
        if isinstance(index, int | np.integer):
            return self._eyes[index]
        return Eyes((self._eyes[n] for n in np.arange(len(self))[index]), self.size, self.faces)

    def __repr__(self) -> str:
        return f"Eyes({list(self)})"

    def _repr_html_(self) -> str:
        return eyes_html(self)


class Face(NamedTuple):
    """One face, in the picture's pixels."""

    box: np.ndarray  # (4,) x1 y1 x2 y2
    score: float


class Faces(Sequence[Face]):
    """The faces of one picture, best first: parallel arrays, and a sequence of `Face`. It may be empty.

    A slice, a mask or an array of indices gives another `Faces`.
    """

    def __init__(self, boxes: ArrayLike, scores: ArrayLike, size: tuple[int, int]) -> None:
        self.boxes = np.asarray(boxes, float).reshape(-1, 4)  # x1 y1 x2 y2
        self.scores = np.asarray(scores, float)  # (n,)
        self.size = size  # the picture's width and height

    def to_dict(self) -> dict[str, Any]:
        """Plain values, as they stand in JSON."""
        faces = [{"box": np.round(box, 2).tolist(), "score": round(score, 4)} for box, score in self]
        return {"width": self.size[0], "height": self.size[1], "faces": faces}

    def __len__(self) -> int:
        return len(self.scores)

    @overload
    def __getitem__(self, index: int) -> Face: ...
    @overload
    def __getitem__(self, index: slice | np.ndarray | list) -> "Faces": ...
    def __getitem__(self, index: Any) -> "Face | Faces":
        if isinstance(index, int | np.integer):
            return Face(self.boxes[index], float(self.scores[index]))
        return Faces(self.boxes[index], self.scores[index], self.size)

    def __repr__(self) -> str:
        return f"Faces(boxes={self.boxes.round().astype(int).tolist()}, scores={self.scores.round(2).tolist()})"

    def _repr_html_(self) -> str:
        return faces_html(self.boxes, self.scores)
