from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def _in_recipes(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "recipes")
