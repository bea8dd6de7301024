"""One small set in every text format. Each picture is 200×100."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from meleye.datasets import load

MRL = "s0007_00012_0_1_1_0_0_01.png"
PICTURES = ("a.jpg", "my eye.jpg", MRL)
_POINTS = [(30 + point, 40 + point % 5) for point in range(29)]
_FACE = [(20 + 2 * n, 10 + n) for n in range(68)]
_FACE[36:48] = [
    (x + shift, y) for shift in (0, 60) for x, y in [(41, 41), (51, 37), (61, 37), (71, 41), (61, 44), (51, 44)]
]

TEXTS = {
    "coco": {
        "annotations.json": json.dumps(
            {
                "images": [{"id": 7, "file_name": "images/a.jpg"}, {"id": 19, "file_name": "images/my eye.jpg"}],
                "annotations": [
                    {
                        "image_id": 7,
                        "category_id": 1,
                        "bbox": [20, 30, 60.5, 20],
                        "keypoints": [value for point in _POINTS for value in (*point, 2)],
                        "attributes": {"side": "left", "glasses": True},
                    },
                    {"image_id": 19, "category_id": 1, "bbox": [110, 30, 60, 20]},
                ],
                "categories": [{"id": 1, "name": "eye"}],
            },
            indent=1,
        )
    },
    "yolo": {
        "labels/a.txt": "0 0.25 0.4 0.3 0.2\n1 0.7 0.4 0.3 0.2\n",
        "data.yaml": "train: images\nnames:\n  0: right_eye\n  1: left_eye\n",
    },
    "cvat": {
        "annotations.xml": """<?xml version="1.0" encoding="utf-8"?>
<annotations>
  <image id="0" name="a.jpg" width="200" height="100">
    <box label="eye" xtl="20" ytl="30" xbr="80.5" ybr="50">
      <attribute name="side">left</attribute>
    </box>
    <ellipse label="pupil" cx="50" cy="40" rx="4" ry="3" rotation="20"/>
    <polyline label="upper_lid" points="25,42;40,34;60,34;75,42"/>
    <polyline label="lower_lid" points="25,42;50,47;75,42"/>
    <skeleton label="eye">
      <points label="outer_corner" points="170,40" outside="0"/>
      <points label="inner_corner" points="120,40" outside="0"/>
    </skeleton>
  </image>
</annotations>
"""
    },
    "labelme": {
        "labels/a.json": json.dumps(
            {
                "shapes": [
                    {
                        "label": "left_eye",
                        "points": [[80.5, 50], [20, 30]],
                        "shape_type": "rectangle",
                        "group_id": None,
                    },
                    {"label": "pupil", "points": [[50, 40], [53, 44]], "shape_type": "circle", "group_id": None},
                    {"label": "iris", "points": [[40, 40], [43, 34], [57, 34], [60, 40], [50, 50]], "group_id": None},
                ],
                "imagePath": "..\\images\\a.jpg",
                "imageWidth": 200,
                "imageHeight": 100,
            },
            indent=1,
        )
    },
    "voc": {
        "Annotations/a.xml": """<annotation>
  <filename>a.jpg</filename><source><annotation>PASCAL VOC2007</annotation></source>
  <size><width>200</width><height>100</height></size>
  <object>
    <name>left_eye</name>
    <bndbox><xmin>21</xmin><ymin>31</ymin><xmax>80</xmax><ymax>50</ymax></bndbox>
  </object>
</annotation>
"""
    },
    "keras-yolo3": {
        "train.txt": "images/a.jpg 20,30,80.5,50,0 110,30,170,50,1\nimages/my eye.jpg 20,30,80,50,1\n",
        "classes.txt": "right_eye\nleft_eye\n",
    },
    "csv": {
        "_annotations.csv": "filename,width,height,class,xmin,ymin,xmax,ymax\n"
        "images/a.jpg,200,100,eye,20,30,80.5,50\nimages/my eye.jpg,200,100,iris,30,30,50,50\n"
    },
    "deeplabcut": {
        "CollectedData_Ada.csv": "scorer,Ada,Ada,Ada,Ada,Ada,Ada\n"
        "bodyparts,pupil_left,pupil_left,pupil_top,pupil_top,pupil_right,pupil_right\ncoords,x,y,x,y,x,y\n"
        "images/a.jpg,44.5,39.5,49.5,34.5,54.5,39.5\nimages/my eye.jpg,,,,,,\n"
    },
    "circles": {
        "circles.csv": "filepath,pupil_x,pupil_y,pupil_r,iris_x,iris_y,iris_r\n"
        "images/a.jpg,49.5,39.5,5,50.5,39.5,12.25\nimages/my eye.jpg,90,50,6,90,50,14\n"
    },
    "contours": {"a.inner.txt": "54.5 39.5\n49.5 44.5\n44.5 39.5\n49.5 34.5\n52.5 43.5\n"},
    "ibug": {"a.pts": "version: 1\nn_points: 68\n{\n" + "".join(f"{x} {y}\n" for x, y in _FACE) + "}\n"},
    "bioid": {"a.eye": "#LX\tLY\tRX\tRY\n132 41 61 40\n"},
    "mrl": {"pupil.txt": f"images/{MRL} 36 42\nimages/{MRL} 36 42\n"},
}


@dataclass
class Folder:
    """A place to write labels, with blank pictures."""

    path: Path

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            np.save(path, content) if path.suffix == ".npy" else Image.fromarray(content).save(path)
        else:
            content = json.dumps(content) if isinstance(content, dict) else content
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def pictures(self, *names, size=(200, 100)):
        for name in names:
            self.write(name, np.full(size[::-1], 128, np.uint8))

    def sample(self, format):
        """Writes the format's small set, and returns the file with its rows."""
        self.pictures(*(f"images/{name}" for name in PICTURES))
        files = [self.write(name, content) for name, content in TEXTS[format].items()]
        return files[0]

    def load(self, format=None, **arguments):
        return load(self.path, format, **arguments)


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path / "set")


@pytest.fixture(params=TEXTS)
def format(request):
    return request.param


@pytest.fixture(scope="session")
def contents():
    """Turns records into plain values that compare equal, their paths aside."""

    def plain(value):
        if isinstance(value, dict):
            return [*value, *value.values()]
        return np.nan_to_num(value.astype(float), nan=-12345).ravel().tolist() if hasattr(value, "shape") else [value]

    def flat(images):
        values = []
        for image in images:
            values += [len(image.eyes), len(image.faces), len(image.ignore), *plain(image.faces), *plain(image.ignore)]
            values += [image.subject, image.framing, image.side, image.model_labelled, image.split]
            values += [value for eye in image.eyes for field in vars(eye).values() for value in plain(field)]
        return values

    return flat
