import os
import random
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
settings.register_profile("quick", max_examples=30, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")


def _seed():
    """Keras draws new weights from these. Each fixture and test gets the same ones, whatever ran before it."""
    random.seed(0)
    np.random.seed(0)


pytest_fixture_setup = pytest_runtest_call = pytest.hookimpl(tryfirst=True)(_seed)


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the checkout. Tests that need it skip where it is absent."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "corpus").is_dir():
        pytest.skip("no real data beside the checkout")
    return folder
