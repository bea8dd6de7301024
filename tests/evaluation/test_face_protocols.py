import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.core.results import Faces
from meleye.datasets.formats.common import text
from meleye.evaluation import evaluate_faces, evaluate_fddb, evaluate_wider
from meleye.evaluation.fddb import overlaps

SIZE = (400, 300)


def square(x, side=20):
    return [x, 0, x + side, side]


def cells(items):
    column = np.empty((len(items), 1), object)
    for row, item in enumerate(items):
        column[row, 0] = item
    return column


def test_wider_reproduces_the_published_check(shared):
    lines = [json.loads(line) for line in (shared / "formats/wider/yunet_val.jsonl").read_text().splitlines()]
    results = [Faces([f["box"] for f in line["faces"]], [f["score"] for f in line["faces"]], SIZE) for line in lines]
    lists = shared / "corpus/faces/wider/ground_truth"
    curves = evaluate_wider([Path(line["image"]) for line in lines], results, lists)
    assert [curve.average_precision for curve in curves.values()] == pytest.approx([97.5, 96.6, 75.8], abs=0.15)


def test_fddb_reproduces_the_official_curves(shared):
    folder = shared / "formats/fddb_mtcnn"
    sizes = json.loads((folder / "image_sizes.json").read_text())
    truth = {name: rows[:, :5] for _, name, rows in text.counted_entries(folder / "ellipseList.txt", "", (6,))}
    found = {name: rows for _, name, rows in text.counted_entries(folder / "predict.txt", "", (5,))}
    results = [
        Faces(np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]]), rows[:, 4], tuple(sizes[name]))
        for name, rows in found.items()
    ]
    roc = evaluate_fddb([truth[name] for name in found], results)
    assert roc.curve.faces == 5171
    assert roc.false_positives[-1] == 308
    assert roc.discrete[-1] == pytest.approx(0.921679, abs=1e-6)
    assert roc.continuous[-1] == pytest.approx(0.689510, abs=1e-4)
    for continuous, name in enumerate(("tempDiscROC.txt", "tempContROC.txt")):
        recall, false = np.loadtxt(folder / name, usecols=(0, 1)).T
        for limit in (10, 50, 100, 200):
            assert roc.recall_at(limit, continuous) == pytest.approx(recall[false <= limit].max(), abs=1e-3)


def test_wider_ignores_faces_outside_the_setting_and_counts_a_face_once(tmp_path):
    faces = np.array([[0, 0, 20, 20], [100, 0, 20, 20], [200, 0, 20, 20]])
    for setting, numbers in {"easy": [1], "medium": [1, 2], "hard": [1, 2, 3]}.items():
        lists = {"file_list": "a", "face_bbx_list": faces, "gt_list": np.c_[numbers]}
        savemat(tmp_path / f"wider_{setting}_val.mat", {key: cells([cells([item])]) for key, item in lists.items()})
    result = Faces([square(100), square(101), square(0)], [0.9, 0.8, 0.7], SIZE)
    curves = evaluate_wider([Path("a.jpg")], [result], tmp_path)
    # Beyond "easy" the order is hit, repeat, hit: precisions 1 and 2/3.
    expected = {"easy": 100, "medium": 100 * (1 + 2 / 3) / 2, "hard": 100 * (1 + 2 / 3) / 3}
    assert {name: curve.average_precision for name, curve in curves.items()} == pytest.approx(expected)
    with pytest.raises(InputError, match=r"b\.jpg is not in the lists"):
        evaluate_wider([Path("b.jpg")], [result], tmp_path)
    (tmp_path / "wider_easy_val.mat").write_text("not a matrix")
    with pytest.raises(InputError, match=r"wider_easy_val\.mat is not one of"):
        evaluate_wider([Path("a.jpg")], [result], tmp_path)


def test_a_box_around_an_ellipse_overlaps_it_by_a_quarter_of_pi():
    upright = np.array([[120, 80, np.pi / 2, 200, 150]])
    assert overlaps(Faces([120, 30, 280, 270], [1], SIZE), upright)[0, 0] == pytest.approx(np.pi / 4, abs=0.005)


def test_fddb_scales_false_positives_to_the_whole_set():
    ellipses = [np.array([[30, 30, 0, 50, 50], [30, 30, 0, 200, 50]])] + [np.zeros((0, 5))] * 4
    found = Faces([[20, 20, 80, 80], [300, 200, 350, 250], [170, 20, 230, 80]], [0.9, 0.8, 0.7], SIZE)
    roc = evaluate_fddb(ellipses, [found] + [found[:0]] * 4)
    assert (roc.recall_at(568), roc.recall_at(569)) == (0.5, 1.0)  # one in five pictures is 569 in 2,845


@pytest.mark.parametrize(
    ("faces", "hits", "false", "printed"), [(200, 192, 2, (96.0, 4.0, 0.99)), (5171, 4788, 21, (92.59, 7.41, 0.40))]
)
def test_rates_from_the_papers_counts(faces, hits, false, printed):
    image = LabelledImage(Path("a.jpg"), faces=np.array([square(0)], float))
    found = [[square(0)]] * hits + [[square(100)]] * false + [[]] * (faces - hits - false)
    scores = evaluate_faces([image] * faces, [Faces(one, [0.9] * len(one), SIZE) for one in found]).scores()
    assert (scores["correct"], scores["missed"], scores["false"]) == pytest.approx(printed, abs=0.005)


@given(st.lists(st.tuples(st.integers(0, 6), st.sampled_from([0.2, 0.6, 0.9])), max_size=8), st.randoms())
def test_order_ties_and_ignored_regions_change_nothing(found, random):
    image = LabelledImage(Path("a.jpg"), faces=np.array([square(0), square(50)]), ignore=np.array([square(100)]))

    def scores(pairs):
        return evaluate_faces(
            [image], [Faces([square(50 * n) for n, _ in pairs], [s for _, s in pairs], SIZE)]
        ).scores()

    assert scores([*random.sample(found, len(found)), (2, 0.95)]) == scores(found)
    assert scores(found)["correct"] == 50 * len({n for n, score in found if n < 2 and score > 0.5})


def test_results_must_pair_with_pictures():
    with pytest.raises(InputError, match="1 labelled pictures and 0 results"):
        evaluate_faces([LabelledImage(Path("a.jpg"))], [])
