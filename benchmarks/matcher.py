"""A plain iris matcher, to measure enrolment by: 1-D log-Gabor phase codes, and the Hamming distance between them.

It is no part of the package, which identifies nobody.
"""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

ROWS, COLUMNS = 16, 256
WAVELENGTH, BANDWIDTH = 18, 0.5  # in columns, and the filter's deviation over its frequency
TURNS = range(-10, 11)  # columns: 14° each way
FRAGILE = 0.2  # the share of the weakest responses, whose signs are mostly noise
FEWEST_BITS = 300
USUAL_BITS = 4000


class Template(NamedTuple):
    signs: np.ndarray  # (2, ROWS, COLUMNS) float32: 1 or -1 for each bit, and 0 where it is masked


def encode(strip: np.ndarray, mask: np.ndarray) -> Template:
    """From an unwrapped iris of any size, and its bool mask."""
    share = cv2.resize(mask.astype(np.float32), (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
    rows = cv2.resize((strip * mask).astype(np.float32), (COLUMNS, ROWS), interpolation=cv2.INTER_AREA)
    bare = share > 0.7
    rows = np.ma.masked_array(rows / np.maximum(share, 0.01), ~bare)
    rows = (rows - rows.mean(1, keepdims=True)).filled(0)
    frequencies = np.fft.fftfreq(COLUMNS)
    gain = np.exp(-0.5 * (np.log(np.maximum(frequencies, 1e-9) * WAVELENGTH) / np.log(BANDWIDTH)) ** 2)
    response = np.fft.ifft(np.fft.fft(rows) * gain)
    parts = np.array([response.real, response.imag])
    weakest = np.quantile(np.abs(parts[:, bare]), FRAGILE) if bare.any() else 0
    return Template((np.sign(parts) * (bare & (np.abs(parts) > weakest))).astype(np.float32))


def distances(templates: Sequence[Template | None]) -> np.ndarray:
    """(n, n) Hamming distances at the best turn. 1 where a template is missing, or two share too few bits."""
    signs = np.array([np.zeros((2, ROWS, COLUMNS), np.float32) if t is None else t.signs for t in templates])
    flat = signs.reshape(len(signs), -1)
    best = np.ones((len(signs), len(signs)))
    for turn in TURNS:
        turned = np.roll(signs, turn, -1).reshape(flat.shape)
        shared = np.abs(flat) @ np.abs(turned).T
        # Few bits agree by chance more easily, so their distance is drawn toward a half, as Daugman does.
        lead = flat @ turned.T / (2 * np.maximum(shared, 1)) * np.sqrt(shared / USUAL_BITS)
        best = np.minimum(best, np.where(shared >= FEWEST_BITS, 0.5 - lead, 1))
    return best


def split(table: np.ndarray, irises: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The genuine and the impostor pairs' distances, from the (n, n) table and each picture's (n,) iris."""
    first, second = np.triu_indices(len(irises), 1)
    same = irises[first] == irises[second]
    return table[first, second][same], table[first, second][~same]


def equal_error_rate(genuine: np.ndarray, impostor: np.ndarray) -> float:
    """A failure to enrol has a distance of 1. It is a false non-match at every threshold, and no impostor's try."""
    thresholds = np.unique(np.concatenate([genuine, impostor, [-1]]))
    thresholds, impostor = thresholds[thresholds < 1], np.sort(impostor[impostor < 1])
    if not (len(genuine) and len(impostor)):
        return np.nan
    false_matches = np.searchsorted(impostor, thresholds, "right") / len(impostor)
    false_non_matches = 1 - np.searchsorted(np.sort(genuine), thresholds, "right") / len(genuine)
    return float(np.maximum(false_matches, false_non_matches).min())


def error_against_reject(
    table: np.ndarray, irises: np.ndarray, quality: np.ndarray, threshold: float, shares: Sequence[float]
) -> list[float]:
    """The false non-match rate at `threshold`, once each share of the pictures of lowest (n,) `quality` is left out."""
    order, rates = np.argsort(quality, kind="stable"), []
    for share in shares:
        kept = order[round(share * len(order)) :]
        genuine, _ = split(table[np.ix_(kept, kept)], irises[kept])
        rates.append(float(np.mean(genuine > threshold)))
    return rates
