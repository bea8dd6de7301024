"""A linear probe on DINOv2's features that starts from a few noisy labels."""

import numpy as np
from scipy.special import expit

_ROUNDS = 10
_SHRINKAGE = 10.0  # toward the nearest class mean, which wrong labels cannot mislead


def self_trained(features: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    """(n,) probabilities for (n, d) `features`, from (n,) `seeds` that are 1, -1 or, where unknown, 0.

    Each round fits a linear discriminant, and relabels every picture that lies well to one side of it.
    """
    x, labels = (features - features.mean(0)) / (features.std(0) + 1e-6), seeds
    for _ in range(_ROUNDS):
        yes, no = x[labels > 0], x[labels < 0]
        scatter = (np.cov(yes.T) + np.cov(no.T)) / 2 + _SHRINKAGE * np.eye(x.shape[1])
        along = x @ np.linalg.solve(scatter, yes.mean(0) - no.mean(0))
        low, high = along[labels < 0].mean(), along[labels > 0].mean()
        scores = (2 * along - low - high) / (high - low)  # the two classes lie around -1 and 1
        labels = np.sign(scores) * (np.abs(scores) > 0.2)
    return expit(8 * scores)
