import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import meleye
from meleye.core import landmarks
from meleye.core.labels import EyeLabel, LabelledImage
from meleye.core.results import Eye, Eyes
from meleye.datasets.formats import coco
from meleye.evaluation import evaluate_eyes

SHAPE = np.random.default_rng(0).uniform([10, 5], [90, 20], (29, 2))


def label(x=0.0, **facts):
    """An eye whose box is 100 by 25, so that a pixel is 2% of error."""
    return EyeLabel(np.array([x, 0, x + 100, 25]), SHAPE + np.array([x, 0]), **{"side": "left"} | facts)


def found(truth, score=0.9, **changes):
    facts = {"box": truth.box, "landmarks": np.nan_to_num(truth.landmarks), "side": truth.side or "left"}
    facts |= {"glasses": bool(truth.glasses), "open": truth.open is not False}
    return Eye(score=score, side_probability=1, glasses_probability=1, open_probability=1, **facts | changes)


def evaluate(labels, eyes, **more):
    return evaluate_eyes([LabelledImage(Path("a.png"), labels, **more)], [Eyes(eyes, (640, 480))])


def test_labels_score_perfectly_against_themselves():
    labels = [label(0, glasses=True, open=True), label(200, side="right", glasses=False, open=False)]
    scores = evaluate(labels, map(found, labels)).scores()
    faults = {"extra", "error", "centre", "pupil_size", "iris_size"}
    assert len(scores) == 14
    assert scores == pytest.approx({name: 0 if name in faults else 100 for name in scores})


def test_curves_by_class_by_hand():
    bare, worn = [label(x, glasses=False) for x in (0, 200)], label(400, side="right", glasses=True)
    unknown = label(600)
    eyes = [found(bare[0], 0.7), found(bare[1], 0.9, glasses=True), found(worn), found(label(800), 0.8), found(unknown)]
    curves = evaluate([*bare, worn, unknown], eyes).precision_recall_by_class()
    # One of the two bare eyes is found as such, after one false eye.
    assert {name: curve.average_precision for name, curve in curves.items()} == {
        "left, no glasses": 25,
        "right, glasses": 100,
    }


def test_landmark_table_by_hand():
    labels = [label(0), label(200), label(400)]
    lid_off = labels[0].landmarks.copy()
    lid_off[landmarks.UPPER_LID] += [3, 4]  # 5 px, 10%
    table = evaluate(labels, [found(labels[0], landmarks=lid_off), found(labels[1])]).landmarks()
    assert table["error"]["upper lid"] == pytest.approx(5)
    assert table["error"]["lower lid"] == 0
    assert table["error"]["all"] == pytest.approx(10 * 7 / 29 / 2)
    assert table["success"]["upper lid"] == pytest.approx(100 / 3)  # the missed eye fails too
    assert table["success"]["all"] == pytest.approx(200 / 3)


def test_accuracy_table_by_hand():
    labels = [label(0, glasses=False), label(200, glasses=True), label(400), label(600, rough_box=True)]
    eyes = [
        found(labels[0], box=np.array([0, 0, 65, 25])),  # IoU 0.65
        found(labels[1], glasses=False),
        found(labels[2], side="right"),
    ]
    table = {name: np.round(list(row.values())).tolist() for name, row in evaluate(labels, eyes).accuracy().items()}
    assert table == {
        "box": [100, 100, 67, 67],
        "box + side": [67, 67, 33, 33],
        "box + glasses": [50, 50, 0, 0],
        "box + side + glasses": [50, 50, 0, 0],
    }


def test_a_wrong_side_is_not_also_a_landmark_error():
    truth = label()
    evaluation = evaluate([truth], [found(truth, side="right", landmarks=truth.landmarks[landmarks.MIRROR])])
    assert (evaluation.scores()["side"], evaluation.scores()["error"]) == (0, 0)
    assert evaluation.confusion("side").tolist() == [[0, 1, 0], [0, 0, 0]]


@pytest.mark.parametrize("side", ["left", "right"])
def test_the_same_rim_has_no_error_when_only_the_detection_knows_the_roll(side):
    level, rolled = np.full((29, 2), np.nan), SHAPE.copy()
    for points, roll in ((level, 0), (rolled, 0.5)):
        points[landmarks.IRIS_RIM] = landmarks.rim_points(np.array([50, 12]), (20, 14), 0.3, roll)
    truth = EyeLabel(label().box, landmarks.renumber(level, side), side, rough_box=True)
    errors = evaluate([truth], [found(truth, landmarks=landmarks.renumber(rolled, side))]).landmarks()["error"]
    assert errors == pytest.approx({"iris edge": 0}, abs=1e-6)


def test_what_has_no_label_gets_no_figure():
    truth = EyeLabel(np.array([0.0, 0, 100, 25]))
    evaluation = evaluate([truth], [found(truth)])
    assert evaluation.scores() == {"found": 100, "extra": 0, "iou70": 100, "quality": 100}
    assert evaluation.landmarks() == {}
    json.dumps(evaluation.to_dict(), allow_nan=False)


def test_a_side_from_the_files_name_scores_the_best_eye():
    eyes = [found(label(), 0.9, side="right"), found(label(200), 0.6)]
    assert evaluate([], eyes, side="right").scores() == {"found": 100, "extra": 0, "side": 100, "quality": 100}
    assert evaluate([], [], side="right").confusion("side").tolist() == [[0, 0, 0], [0, 0, 1]]


def test_a_second_detection_is_extra_and_one_in_an_ignored_region_is_not():
    truth = label()
    eyes = [found(truth, 0.6), found(truth, 0.9), found(label(200))]
    comparison = evaluate([truth], eyes, ignore=np.array([[150.0, 0, 400, 100]])).comparisons[0]
    assert (comparison.matches[0].eye, comparison.extras) == (eyes[1], [eyes[0]])


def test_precision_and_recall_by_hand():
    labels = [label(x) for x in (0, 200, 400, 600)]
    eyes = [found(labels[0], 0.9), found(label(800), 0.8), found(labels[1], 0.7), found(labels[2], 0.6)]
    curve = evaluate(labels, eyes).precision_recall()
    assert curve.recall.tolist() == [25, 25, 50, 75]
    assert curve.precision == pytest.approx([100, 50, 200 / 3, 75])
    assert curve.average_precision == pytest.approx(25 + 2 * 25 * 0.75)


@given(st.floats(0.1, 10), st.floats(0, 8))
def test_scores_do_not_depend_on_the_size_of_the_picture(scale, shift):
    def scores(k):
        truth = replace(label(), box=label().box * k, landmarks=SHAPE * k)
        return evaluate([truth], [found(truth, landmarks=(SHAPE * 1.01 + shift) * k)]).scores()

    assert scores(scale) == pytest.approx(scores(1))


def test_the_worst_pictures_come_first():
    truth = label()
    results = {
        "good": [found(truth)],
        "missed": [],
        "off": [found(truth, landmarks=SHAPE + 1)],
        "extra": [found(truth), found(label(200))],
    }
    images = [LabelledImage(Path(name), [truth]) for name in results]
    worst = evaluate_eyes(images, [Eyes(eyes, (640, 480)) for eyes in results.values()]).worst(3)
    assert [comparison.image.path.name for comparison in worst] == ["missed", "extra", "off"]


def test_results_must_be_as_many_as_pictures():
    with pytest.raises(meleye.InputError, match="1 labelled pictures and 0 results"):
        evaluate_eyes([LabelledImage(Path("a.png"))], [])


def spoiled(image, rng):
    """Detections with every kind of fault."""
    decoys = [EyeLabel(box) for box in (*image.ignore, np.array([0.0, 0, 30, 15])) if rng.random() < 0.3]
    eyes = []
    for truth in [*image.eyes, *image.eyes[: rng.integers(2)], *decoys]:
        width = truth.box[2] - truth.box[0]
        box = np.round(truth.box + rng.normal(0, 0.04 * width, 4), 2)
        points = np.round(np.nan_to_num(truth.landmarks) + rng.normal(0, 0.035 * width, (29, 2)), 2)
        eye = found(truth, round(rng.random(), 4), box=box, landmarks=points, glasses=bool(rng.random() < 0.2))
        if rng.random() < 0.1:
            eye = replace(eye, side="right", open=False)
        eyes += [eye] * (rng.random() < 0.9)
    return Eyes(eyes, (640, 480))


def test_scores_agree_with_the_corpus_scorer(shared, tmp_path):
    split, rng, ours = shared / "corpus/eyes/val", np.random.default_rng(0), {}
    for folder in split.iterdir():
        images = coco.read(folder / "annotations.json")
        results = [spoiled(image, rng) for image in images]
        lines = [json.dumps({"image": str(i.path)} | eyes.to_dict()) for i, eyes in zip(images, results, strict=True)]
        (tmp_path / f"{folder.name}.jsonl").write_text("\n".join(lines))
        scores = evaluate_eyes(images, results).scores()
        ours[folder.name] = {name: score for name, score in scores.items() if name != "quality"}
    scorer = [sys.executable, shared / "tools/score_eyes.py", split, tmp_path, "--json"]
    theirs = json.loads(subprocess.check_output(scorer))
    assert len(theirs) == 10
    for name, row in theirs.items():
        assert ours[name] == pytest.approx(row, abs=0.051), name
