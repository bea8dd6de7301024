"""The table of docs/zoo.md, from `meleye summary`: `python benchmarks/zoo.py`."""

import json
import subprocess
import sys

import doc_tables

from meleye import models

# Millions of parameters and GFLOPs, as published. FaceYoLo's count is read from its file's size.
PAPERS = {
    "mel_yolo": "0.246 M, 0.24",
    "mel_yolo_darknet": "1.53 M, 1.31",
    "mel_yolo_mobilenext": "2.16 M, 1.32",
    "el_yolo": "0.12 M, 0.14",
    "face_yolo": "0.57 M",
    "faceboxes": "1.01 M",
    "yolov3": "61.5 M",
}


def main() -> None:
    summary = subprocess.run([sys.executable, "-m", "meleye", "summary", "--json"], stdout=subprocess.PIPE, check=True)
    rows = []
    for row in map(json.loads, summary.stdout.splitlines()):
        name, figures = row["model"], (f"{row['parameters']:,}", f"{row['gflops']:.2f}", f"{row['latency_ms']:.1f}")
        rows.append([f"`{name}`", models.entry(name).about, *figures, PAPERS.get(name, "")])
    table = doc_tables.markdown(["name", "what", "parameters", "GFLOPs", "ms", "published"], rows)
    doc_tables.put("zoo.md", "zoo", f"{table}\n\nTimes are from one core of an {doc_tables.processor()}.")
    print(table)


if __name__ == "__main__":
    main()
