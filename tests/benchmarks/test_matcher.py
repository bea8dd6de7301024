import runpy
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

matcher = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/matcher.py")))


def test_a_turned_and_partly_hidden_strip_matches_and_another_does_not():
    rng, mask = np.random.default_rng(0), np.ones((64, 512), bool)
    first, second = (cv2.GaussianBlur(rng.uniform(0, 255, mask.shape), (0, 0), 3) for _ in range(2))
    half = mask & (np.arange(512) < 256)
    strips = [(first, mask), (np.roll(first, 10, 1) * half, half), (second, mask)]
    _, same, other, failed = matcher.distances([*(matcher.encode(*strip) for strip in strips), None])[0]
    assert (same < 0.2, 0.35 < other < 0.55, failed) == (True, True, 1)


def test_the_equal_error_rate_of_two_normal_distributions_with_and_without_failures():
    rng = np.random.default_rng(0)
    genuine, impostor = rng.normal(0.3, 0.05, 20_000), rng.normal(0.4, 0.05, 20_000)
    assert matcher.equal_error_rate(genuine, impostor) == pytest.approx(0.1587, abs=0.005)  # one deviation's tail
    assert matcher.equal_error_rate(np.array([0.1] * 9 + [1]), impostor) == pytest.approx(0.1)
