import json
import os
import runpy
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

SCRIPT = Path(__file__).with_name("on_backend.py")


@pytest.mark.parametrize("backend", ["jax", "torch"])
def test_another_backend_predicts_and_trains_as_tensorflow_does(backend):
    if find_spec(backend) is None:
        pytest.skip(f"{backend} is not installed")
    environment = os.environ | {
        "KERAS_BACKEND": backend,
        "JAX_DISABLE_MOST_OPTIMIZATIONS": "1",
    }  # compiling is its cost
    result = subprocess.run([sys.executable, SCRIPT], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    found, expected = json.loads(result.stdout), runpy.run_path(str(SCRIPT))["results"]()
    assert found == {name: pytest.approx(values, rel=2e-3, abs=2e-3) for name, values in expected.items()}
