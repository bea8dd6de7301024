"""Scores the eye detectors on labelled sets, with meleye's own evaluator.

    python benchmarks/eyes.py BioID-FaceDatabase-V1.2 helen/testset [--mediapipe PYTHON]

Each set is a folder in any format that meleye reads, such as an official download as it unzips. docs/results.md links
to those. `--docs` also rewrites the tables of that page, and needs all of its sets.
"""

import argparse
import json
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from doc_tables import DOCS, markdown, put
from matplotlib.figure import Figure

import meleye
from meleye.core import boxes
from meleye.core.labels import LabelledImage
from meleye.evaluation import EyeEvaluation, evaluate_eyes, plot_classes
from meleye.evaluation.plots import save_figure
from meleye.io.images import image_size
from meleye.io.labelled import pixels_of

COLUMNS = ["found", "extra", "iou70", "side", "glasses", "open", "error", "success"]
COLUMNS += ["centre", "pupil_size", "iris_size", "e025", "e05"]
_NOT_IN_FACE_MESH = ("glasses", "open", "pupil_size")
Sets = Mapping[str, Sequence[LabelledImage]]


def evaluate(sets: Sets, detector: Callable) -> dict[str, EyeEvaluation]:
    return {name: evaluate_eyes(images, map(detector, map(pixels_of, images))) for name, images in sets.items()}


def face_mesh(python: str, paths: Sequence[Path]) -> list[meleye.Eyes]:
    """What MediaPipe finds in each picture. `python` has it installed."""
    command, listing = [python, Path(__file__).with_name("mediapipe_eyes.py")], "\n".join(map(str, paths))
    lines = subprocess.check_output(command, input=listing, text=True, stderr=subprocess.DEVNULL).splitlines()
    unknown = {"glasses": False, "glasses_probability": 0.5, "open": True, "open_probability": 0.5}

    def eye(box: list, landmarks: list, side: str) -> meleye.Eye:
        points = np.array(landmarks)
        return meleye.Eye(box=np.array(box), score=1, landmarks=points, side=side, side_probability=1, **unknown)

    found = zip(paths, map(json.loads, lines), strict=True)
    return [meleye.Eyes([eye(**one) for one in eyes], image_size(path)) for path, eyes in found]


def table(evaluations: Mapping[str, EyeEvaluation], columns: Sequence[str] = COLUMNS) -> str:
    scores = {name: evaluation.scores() for name, evaluation in evaluations.items()}
    rows = [[name, *(f"{row[c]:.1f}" if c in row else "" for c in columns)] for name, row in scores.items()]
    return markdown(["%", *columns], rows)


def by_kind(comparisons: list) -> dict:
    """The portraits' eyes, in groups."""
    matches = [match for comparison in comparisons for match in comparison.matches]
    widths = np.array([boxes.sizes(match.label.box)[0] for match in matches])
    corners = np.array([match.label.landmarks[12] - match.label.landmarks[0] for match in matches])
    rolls = np.degrees(np.abs(np.arctan(corners[:, 1] / corners[:, 0])))
    groups = {
        "no glasses": [match.label.glasses is False for match in matches],
        "glasses": [match.label.glasses is True for match in matches],
        "box under 45 px": widths < 45,
        "box of 45 to 80 px": (widths >= 45) & (widths < 80),
        "box over 80 px": widths >= 80,
        "roll under 10°": rolls < 10,
        "roll of 10° to 20°": (rolls >= 10) & (rolls < 20),
        "roll over 20°": rolls >= 20,
    }
    evaluations = {}
    for name, chosen in groups.items():
        evaluation = EyeEvaluation([])
        evaluation.matches = [match for match, inside in zip(matches, chosen, strict=True) if inside]
        evaluations[f"{name} ({sum(chosen)} eyes)"] = evaluation
    return evaluations


def plot_reliability(comparisons: list) -> None:
    scored = [(m.eye.score, 1) for c in comparisons for m in c.matches if m.eye]
    scores, hits = np.array(scored + [(eye.score, 0) for c in comparisons for eye in c.extras]).T
    bins = np.digitize(scores, [0.2, 0.4, 0.6, 0.8, 0.9, 0.97])
    figure = Figure(figsize=(4.2, 3.8), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.7", linestyle=":")
    points = [(scores[bins == n].mean(), hits[bins == n].mean(), (bins == n).sum()) for n in np.unique(bins)]
    axes.plot(*np.array(points).T[:2], "o-")
    for score, share, count in points:
        axes.annotate(str(count), (score, share), xytext=(-4, 6), textcoords="offset points", ha="right", fontsize=8)
    axes.set(xlabel="score", ylabel="share that match a labelled eye", ylim=(0, 1.1))
    save_figure(figure, DOCS / "pictures/reliability.png")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sets", type=Path, nargs="+")
    parser.add_argument("--model", action="append", help="a name or a file; may be repeated (default: open, research)")
    parser.add_argument("--mediapipe", metavar="PYTHON", help="also score Face Mesh, which this Python has installed")
    parser.add_argument("--docs", action="store_true")
    args = parser.parse_args()
    sets = {folder.name: meleye.datasets.load(folder) for folder in args.sets}
    evaluations = {model: evaluate(sets, meleye.EyeDetector(model)) for model in args.model or ("open", "research")}
    tables = {model: table(one) for model, one in evaluations.items()}
    if args.mediapipe:
        theirs = {
            name: evaluate_eyes(images, face_mesh(args.mediapipe, [image.path for image in images]))
            for name, images in sets.items()
        }
        tables["mediapipe"] = table(theirs, [column for column in COLUMNS if column not in _NOT_IN_FACE_MESH])
    print("\n\n".join(f"{name}\n{text}" for name, text in tables.items()))
    if not args.docs:
        return
    tables["single"] = table(evaluate(sets, meleye.EyeDetector(refine=False)))
    portraits = [one for name in ("helen", "london") for one in evaluations["research"][name].comparisons]
    tables["kinds"] = table(by_kind(portraits), ["found", "side", "glasses", "error", "success"])
    for name, text in tables.items():
        put("results.md", name, text)
    lenient = evaluate(sets, meleye.EyeDetector(threshold=0.05))
    plot_reliability([one for evaluation in lenient.values() for one in evaluation.comparisons])
    faces = [one for name in ("helen", "london", "bioid") for one in lenient[name].comparisons]
    save_figure(plot_classes(EyeEvaluation(faces)), DOCS / "pictures/classes.png")


if __name__ == "__main__":
    main()
