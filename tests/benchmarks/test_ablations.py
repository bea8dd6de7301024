import json
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def rows(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return import_module("ablation_rows")


def test_noise_is_called_an_effect_one_time_in_twenty(rows):
    draws = np.random.default_rng(0).normal(size=(1500, 4)).tolist()
    assert np.mean([rows.compare(value, seeds, seeds) != 0 for value, *seeds in draws]) == pytest.approx(
        0.05, abs=0.015
    )


@pytest.mark.parametrize(
    ("error", "verdict"),
    [(12, "worse: the claim held"), (8, "better: the claim did not hold"), (10.3, "not decided: within noise")],
)
def test_a_lower_error_is_better(rows, error, verdict):
    results = [{"row": "default", "error": x} for x in (9.9, 10, 10.1)] + [{"row": "GIoU", "error": error}]
    assert rows.verdict("eyes", next(row for row in rows.ROWS["eyes"] if row.name == "GIoU"), results) == verdict


@pytest.mark.parametrize("task", ["eyes", "faces"])
def test_the_docs_show_the_committed_results(rows, task):
    path = ROOT / "benchmarks" / "results" / f"ablations_{task}.jsonl"
    results = list(map(json.loads, path.read_text("utf-8").splitlines())) if path.exists() else []
    assert rows.table(task, results) in (ROOT / "docs" / "papers.md").read_text("utf-8")
