"""A set's own train, val and test parts, however it names them."""

import pytest
import yaml

from meleye.cli import main
from meleye.datasets import load, save

ROW = "0 0.5 0.5 0.2 0.2"
PARTS = {"a": "train", "b": "valid", "c": "test"}
EXPECTED = {"a": "train", "b": "val", "c": "test"}


def coco(name):
    return {"images": [{"id": 1, "file_name": f"{name}.jpg"}], "annotations": []}


def voc(name):
    return f"<annotation><filename>{name}.jpg</filename></annotation>"


LAYOUTS = {
    "roboflow's yolo": lambda name, part: (f"{part}/images", {f"{part}/labels/{name}.txt": ROW}),
    "ultralytics": lambda name, part: (f"images/{part}", {f"labels/{part}/{name}.txt": ROW}),
    "suffixes": lambda name, part: (f"images_{part}", {f"labels_{part}/{name}.txt": ROW}),
    "darknet": lambda name, part: ("obj", {f"obj/{name}.txt": ROW, f"{part}.txt": f"data/obj/{name}.jpg"}),
    "roboflow's coco": lambda name, part: (part, {f"{part}/_annotations.coco.json": coco(name)}),
    "coco": lambda name, part: ("images", {f"annotations/instances_{part}2017.json": coco(name)}),
    "csv": lambda name, part: ("images", {f"{part}_labels.csv": f"{name}.jpg,1,2,3,4,eye"}),
    "voc": lambda name, part: ("JPEGImages", {f"Annotations/{name}.xml": voc(name), f"ImageSets/{part}.txt": name}),
    "cvat": lambda name, part: (
        "images",
        {f"{name}.xml": f'<annotations><image name="{name}.jpg" subset="{part.title()}"/></annotations>'},
    ),
}


def write(folder, layout):
    for name, part in PARTS.items():
        pictures, files = LAYOUTS[layout](name, part)
        folder.pictures(f"{pictures}/{name}.jpg")
        for file, content in files.items():
            folder.write(file, content)
    folder.write("classes.txt", "eye")


def splits_of(images):
    return {image.path.stem[-1]: image.split for image in images}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_parts_are_read(folder, layout):
    write(folder, layout)
    assert splits_of(folder.load()) == EXPECTED


@pytest.mark.parametrize("val", ["../two/images", "/home/ada/set/two/images", "two.txt", ["two/images"]])
def test_data_yaml_names_the_parts(folder, val):
    for name, home in zip("abc", ("one", "two", "three"), strict=True):
        folder.pictures(f"{home}/images/{name}.jpg")
        folder.write(f"{home}/labels/{name}.txt", ROW)
    folder.write("two.txt", "./two/images/b.jpg")
    settings = {"names": ["eye"], "train": "one/images", "val": val, "test": "three/images"}
    assert splits_of(load(folder.write("data.yaml", yaml.safe_dump(settings)))) == splits_of(folder.load()) == EXPECTED


def test_other_folders_are_no_parts(folder):
    for name, home in zip("abc", ("vision_test", "test1", "contest"), strict=True):
        folder.pictures(f"test/{home}/{name}.jpg")
        folder.write(f"test/{home}/x.json", coco(name))
    assert set(splits_of(folder.load()).values()) == {None}


@pytest.mark.parametrize("to", ["coco", "yolo", "cvat"])
def test_the_parts_are_written(folder, tmp_path, to):
    write(folder, "csv")
    save(folder.load(), tmp_path / "out", to)
    assert splits_of(load(tmp_path / "out")) == EXPECTED
    if to == "yolo":
        settings = yaml.safe_load((tmp_path / "out/data.yaml").read_text())
        assert {
            path.stem: split for split in EXPECTED.values() for path in (tmp_path / "out" / settings[split]).iterdir()
        } == EXPECTED


@pytest.mark.parametrize(("options", "said"), [([], "the test part: 1 of 3"), (["--split", "val"], "the val part")])
def test_evaluate_leaves_the_training_part_out(folder, capsys, options, said):
    write(folder, "csv")
    assert main(["evaluate", str(folder.path), *options]) == 0
    assert said in capsys.readouterr().err
