"""The papers' ablations, and what our results say about each claim."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from doc_tables import markdown
from scipy import stats

SEEDS = (0, 1, 2)  # of each task's default; the other rows have the first
BETTER, WORSE = "better", "worse"

Result = Mapping[str, Any]  # a line of the results file


@dataclass(frozen=True)
class Row:
    """One variant. `paper` is its figure there, and `claim` how the paper ranks it against the row `against`."""

    name: str
    model: str
    paper: str = ""
    claim: str | None = None
    against: str = "default"
    judged_by: str | None = None  # by default, the task's first column
    options: Mapping[str, Any] = field(default_factory=dict)  # of the model's builder
    loss: Mapping[str, str] | None = None  # of MelYoloLoss; by default the zoo's loss for the model
    paper_loss: str | None = None  # the landmark error of MelYoloLoss.paper


# In order of interest, as a run may be cut short. The paper's figure is landmark success, or recall on FDDB.
ROWS = {
    "eyes": [
        Row("default", "mel_yolo", "96.5"),
        Row("the paper's loss, MSE", "mel_yolo", "96.5", paper_loss="mse"),
        Row("the paper's loss, L2", "mel_yolo", "94.7", WORSE, "the paper's loss, MSE", paper_loss="l2"),
        Row("sigmoid coding", "mel_yolo", "93.2", WORSE, options={"landmark_coding": "sigmoid"}),
        Row("GIoU", "mel_yolo", "94.3", WORSE, loss={"box_error": "giou"}),
        Row("384×288×1", "mel_yolo", "94.2", WORSE, options={"input_shape": (288, 384, 1)}),
        Row("416×416×3", "mel_yolo", "95.4", WORSE, options={"input_shape": (416, 416, 3)}),
        Row("EL-YOLO", "el_yolo", "", WORSE, judged_by="ap70"),
        Row("DarkNet at quarter width", "mel_yolo_darknet", "96.4", WORSE),
        Row("MobileNeXt", "mel_yolo_mobilenext", "97.8", BETTER),
    ],
    "faces": [
        Row("default", "face_yolo", "92.6"),
        Row("no center loss", "face_yolo_no_center_loss", "87.5", WORSE),
        Row("no densification", "face_yolo_no_densification", "88.2", WORSE),
        Row("no MSCL", "face_yolo_no_mscl", "89.9", WORSE),
        Row("no RDCL", "face_yolo_no_rdcl", "90.1", WORSE),
    ],
}
COLUMNS = {
    "eyes": {"error": "landmark error", "success": "success", "ap50": "AP 50", "ap70": "AP 70", "side": "side"},
    "faces": {"fddb_1000": "recall at 1,000", "fddb_100": "recall at 100"},
}


def runs(task: str) -> list[tuple[Row, int]]:
    """Each row with its seed. The default's seeds come first, since no row can be judged without them."""
    default, *others = ROWS[task]
    return [(default, seed) for seed in SEEDS] + [(row, SEEDS[0]) for row in others]


def compare(value: float, reference: Sequence[float], seeds: Sequence[float]) -> int:
    """1 if `value` lies above the mean of `reference`, -1 if below, 0 if the spread of `seeds` could explain it.

    A two-sided t-test at 95%, which takes every row to vary from seed to seed as the default does.
    """
    noise = statistics.stdev(seeds) * math.sqrt(1 + 1 / len(reference)) * stats.t.ppf(0.975, len(seeds) - 1)
    difference = value - statistics.mean(reference)
    return 0 if abs(difference) <= noise else 1 if difference > 0 else -1


def verdict(task: str, row: Row, results: Sequence[Result]) -> str:
    column = row.judged_by or next(iter(COLUMNS[task]))
    own, reference, seeds = (_figures(results, name, column) for name in (row.name, row.against, "default"))
    if row.name == "default":
        return ""
    if not own or not reference or len(seeds) < 2:
        return "not decided: too few results"
    direction = compare(own[0], reference, seeds) * (-1 if column == "error" else 1)
    if not direction:
        return "not decided: within noise"
    outcome = BETTER if direction > 0 else WORSE
    return (
        outcome if row.claim is None else f"{outcome}: the claim {'held' if outcome == row.claim else 'did not hold'}"
    )


def table(task: str, results: Sequence[Result]) -> str:
    """The docs' table. Rows that have not run keep the paper's figure, and say so."""
    lines = []
    for row in ROWS[task]:
        ran = any(result["row"] == row.name for result in results)
        figures = [", ".join(f"{x:.1f}" for x in _figures(results, row.name, column)) for column in COLUMNS[task]]
        lines.append([row.name, row.paper, *figures, verdict(task, row, results) if ran else "not run"])
    text = markdown(["variant", "the paper", *COLUMNS[task].values(), "verdict"], lines)
    if not results:
        return text
    budget = f"{results[0]['steps']:,} steps of batch size {results[0]['batch_size']}"
    return f"{text}\n\nEach run had {budget}."


def _figures(results: Sequence[Result], row: str, column: str) -> list[float]:
    return [result[column] for result in results if result["row"] == row and column in result]
