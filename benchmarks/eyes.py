"""Measures the tables and the plot of docs/results.md: `python benchmarks/eyes.py $DATA [--mediapipe PYTHON]`."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from doc_tables import DOCS, markdown, put
from matplotlib.figure import Figure

import meleye
from meleye.core import boxes
from meleye.evaluation.eye_matching import compare
from meleye.evaluation.eye_scores import EyeEvaluation
from meleye.evaluation.plots import save_figure

COLUMNS = ["found", "extra", "iou70", "side", "glasses", "open", "error", "success"]
COLUMNS += ["centre", "pupil_size", "iris_size", "e025", "e05"]
CEILINGS = {"extra", "error", "centre", "pupil_size", "iris_size"}
PAGE = "results.md"
ROBUSTNESS = {
    "turned_helen": "eyes of turned `helen` portraits that are found with the right side",
    "turned_bioid": "the same for `bioid`",
    "turned_lone_eyes": "the same for `lone_eyes`",
    "turned_pupils": "infrared pupils that keep their size within 3% through quarter turns",
    "people": "faces of 50 px or more in FDDB's group pictures that get an eye",
    "small_called_shut": "open eyes, shrunk to 12 px and saved as JPEG, that are called shut",
    "hidden_listed": "eyes under a painted patch that are listed",
}


def official_scores(data: Path, predictions: str) -> dict:
    command = [sys.executable, data / "tools/score_eyes.py", data / "corpus/eyes/val", predictions, "--json"]
    return json.loads(subprocess.check_output(command))


def detect_and_score(data: Path, *options: str) -> dict:
    with tempfile.TemporaryDirectory() as out:
        for folder in sorted((data / "corpus/eyes/val").iterdir()):
            with Path(out, f"{folder.name}.jsonl").open("w") as lines:
                command = [sys.executable, "-m", "meleye", "detect", folder / "images", *options]
                subprocess.run(command, stdout=lines, check=True)
        return official_scores(data, out)


def table(scores: dict, columns: list[str] = COLUMNS) -> str:
    rows = [[name, *(f"{row[c]:.1f}" if c in row else "" for c in columns)] for name, row in scores.items()]
    return markdown(["", *columns], rows)


def shortfalls(scores: dict, targets: dict) -> str:
    rows = []
    for name in ("first", "rims", "final"):
        cells = [(s, c, goal, scores[s].get(c, np.nan)) for s, row in targets[name].items() for c, goal in row.items()]
        missed = [
            f"{s} {c} {got:g} ({goal:g})"
            for s, c, goal, got in cells
            if not (got <= goal if c in CEILINGS else got >= goal)
        ]
        rows.append([f"`{name}`", f"{len(cells) - len(missed)} of {len(cells)}", "; ".join(missed)])
    return markdown(["table", "met", "short, with the target in brackets"], rows)


def by_kind(comparisons: list) -> dict:
    """Scores of the portraits' eyes, in groups."""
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
    scores = {}
    for name, chosen in groups.items():
        evaluation = EyeEvaluation([])
        evaluation.matches = [match for match, inside in zip(matches, chosen, strict=True) if inside]
        scores[f"{name} ({sum(chosen)} eyes)"] = evaluation.scores()
    return scores


def robustness(data: Path) -> str:
    command = [sys.executable, data / "tools/field.py", data / "corpus/eyes/val", data / "corpus/faces/fddb"]
    figures = json.loads(subprocess.check_output([*command, "turned", "people", "small"]))
    return markdown(["", "%"], [[words, f"{figures[name]:.1f}"] for name, words in ROBUSTNESS.items()])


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--mediapipe", metavar="PYTHON", help="measure MediaPipe's table instead of meleye's")
    args = parser.parse_args()
    split = args.data / "corpus/eyes/val"
    if args.mediapipe:
        with tempfile.TemporaryDirectory() as out:
            subprocess.run([args.mediapipe, Path(__file__).with_name("mediapipe_eyes.py"), split, out], check=True)
            columns = [column for column in COLUMNS if column not in ("glasses", "open", "pupil_size")]
            put(PAGE, "mediapipe", table(official_scores(args.data, out), columns))
        return
    scores = detect_and_score(args.data)
    put(PAGE, "default", table(scores))
    targets = json.loads((args.data / "targets.json").read_text())
    print(shortfalls(scores, targets))
    put(PAGE, "single", table(detect_and_score(args.data, "--single-pass")))

    sets = {folder.name: meleye.datasets.load(folder) for folder in sorted(split.iterdir())}
    detector, eager = meleye.EyeDetector(), meleye.EyeDetector(threshold=0.05)
    portraits = [compare(image, detector(image.path)) for image in sets["helen"] + sets["london"]]
    put(PAGE, "kinds", table(by_kind(portraits), ["found", "side", "glasses", "error", "success"]))
    put(PAGE, "robustness", robustness(args.data))
    plot_reliability([compare(image, eager(image.path)) for images in sets.values() for image in images])


if __name__ == "__main__":
    main()
