"""What the face detector returns."""

from collections.abc import Sequence
from typing import Any, NamedTuple, overload

import numpy as np
from numpy.typing import ArrayLike

from meleye.core.display import faces_html

COLUMNS = ("x1", "y1", "x2", "y2", "score")  # of a face's row in a table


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
