"""COCO keypoints."""

import json
from pathlib import Path

import numpy as np

from meleye.core import landmarks
from meleye.core.labels import EyeLabel, LabelledImage


def read(path: Path) -> list[LabelledImage]:
    data = json.loads(path.read_bytes())
    images = {
        entry["id"]: LabelledImage(
            path.parent / entry["file_name"], subject=entry.get("subject"), framing=entry.get("framing")
        )
        for entry in data["images"]
    }
    for annotation in data["annotations"]:
        image = images[annotation["image_id"]]
        x, y, width, height = annotation["bbox"]
        box = np.array([x, y, x + width, y + height], float)
        if annotation.get("iscrowd"):
            image.ignore = np.vstack([image.ignore, box])
            continue
        rows = np.reshape(annotation["keypoints"], (landmarks.COUNT, 3)).astype(float)
        points = np.where(rows[:, 2:] > 0, rows[:, :2], np.nan)
        image.eyes.append(EyeLabel(box, points, hidden=rows[:, 2] == 1, **annotation["attributes"]))
    return list(images.values())
