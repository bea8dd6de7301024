"""Measures and rewrites the tables and curves of docs/results.md: whether the verdict predicts the match.

python benchmarks/matching.py DATA [--model FILE]
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from doc_tables import DOCS, markdown
from matcher import distances, encode, equal_error_rate, error_against_reject, split
from matplotlib.figure import Figure
from measurements import publish

from meleye import EyeDetector, IrisEnroller, datasets
from meleye.io.files import writing
from meleye.io.images import read_image
from meleye.iris.quality import IrisQuality

Pictures = Iterator[tuple[str, np.ndarray]]  # each with its iris's name

FAULTS = ("none", "lid", "small", "defocus", "motion", "dark", "burnt", "blocky", "aside", "dilated")
# 1 where more of a figure should be better, and -1 where less.
FIGURES = {"overall": 1, "usable_share": 1, "sharpness": 1, "iris_diameter": 1, "dilation": -1, "off_axis": -1}
FIGURES |= {"noise": -1, "burnt_share": -1, "blockiness": -1, "iris_grey_levels": 1, "grey_levels": 1}
FIGURES |= {"iris_sclera_contrast": 1, "iris_pupil_contrast": 1, "concentricity": 1, "circularity": 1}
SHARES = np.arange(0, 0.41, 0.025).tolist()
FALSE_MATCH_RATE = 0.001


def capture(person: int, fault: str, rng: np.random.Generator) -> np.ndarray:
    """As a 320×240 iris camera would take it, with one fault that runs from harmless to hopeless."""
    degree = rng.uniform(0.1, 1)
    amount = {name: degree * (name == fault) for name in FAULTS}
    scene = datasets.EyeScene(
        width=rng.uniform(235, 270) * (1 - 0.65 * amount["small"]),
        centre=(rng.normal(160, 8), rng.normal(135, 8)),
        roll=rng.normal(0, 3),
        yaw=rng.normal(0, 4) + rng.choice([-45, 45]) * amount["aside"],
        pitch=rng.normal(0, 3),
        dilation=rng.uniform(0.3, 0.45) + 0.4 * amount["dilated"],
        closure=rng.uniform(-0.1, 0.15) + 0.5 * amount["lid"],
        blur=rng.uniform(0.7, 1.2) + 5 * amount["defocus"],
        noise=0,
        person=person,
        seed=int(rng.integers(2**31)),
    )
    grey = cv2.blur(datasets.render_eye(scene).pixels[..., 0].astype(np.float32), (1 + round(24 * amount["motion"]), 1))
    grey = grey * 0.08 ** amount["dark"] * (1 + 3 * amount["burnt"]) + rng.normal(0, 3, grey.shape)
    quality = round(95 if fault != "blocky" else 30 * 0.1**degree)
    jpeg = cv2.imencode(".jpg", grey.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR_RGB)


def rendered(people: range, faulty: bool) -> Pictures:
    """Five good pictures of each person, or three and three with a fault."""
    rng = np.random.default_rng(people.start)
    for person in people:
        faults = [FAULTS[1 + (3 * person + n) % 9] for n in range(3)] if faulty else ["none"] * 2
        for fault in ["none"] * 3 + faults:
            yield str(person), capture(person, fault, rng)


def real(folder: Path, every: int) -> Pictures:
    """`nir_itmo` names the person in its labels, and the side in its file names."""
    for image in datasets.load(folder)[::every]:
        yield f"{image.subject} {'Left' in image.path.name}", read_image(image.path)


class Trial(NamedTuple):
    """A set's pictures, enrolled and matched each against each."""

    irises: np.ndarray  # (n,)
    table: np.ndarray  # (n, n) distances
    qualities: list[IrisQuality]
    accepted: dict[str, np.ndarray]  # (n,) for each preset

    @classmethod
    def run(cls, detector: EyeDetector, pictures: Pictures) -> "Trial":
        strict, loose = (IrisEnroller(detector, settings=name) for name in ("enrolment", "verification"))
        rows = []
        for iris, picture in pictures:
            best = max(strict(picture), key=lambda sample: sample.rank, default=None)
            template = encode(best.unwrapped, best.mask) if best and best.mask is not None else None
            verdicts = (best.accepted, loose.sample(picture, best.eye).accepted) if best else (False, False)
            rows.append((iris, template, best.quality if best else IrisQuality(), verdicts))
        irises, templates, qualities, verdicts = zip(*rows, strict=True)
        accepted = dict(zip(("enrolment", "verification"), np.transpose(verdicts), strict=True))
        return cls(np.array(irises), distances(templates), list(qualities), accepted)

    def error(self, kept: np.ndarray) -> float:
        return equal_error_rate(*split(self.table[np.ix_(kept, kept)], self.irises[kept]))

    @property
    def unwrapped(self) -> np.ndarray:
        return np.array([quality.usable_share is not None for quality in self.qualities])

    def curve(self, figure: str) -> list[float]:
        """Among the pictures that have a strip. A figure that is `None` counts as the worst."""
        kept = self.unwrapped
        values = np.array([getattr(quality, figure) for quality in self.qualities], float)[kept] * FIGURES[figure]
        table, irises = self.table[np.ix_(kept, kept)], self.irises[kept]
        threshold = np.quantile(split(table, irises)[1], FALSE_MATCH_RATE)
        return error_against_reject(table, irises, np.nan_to_num(values, nan=-np.inf), threshold, SHARES)


def error_rates(trials: dict[str, Trial]) -> str:
    rows = []
    for name, trial in trials.items():
        cells = [trial.unwrapped.mean(), trial.error(np.ones(len(trial.irises), bool))]
        for accepted in trial.accepted.values():
            cells += [accepted.mean(), trial.error(accepted)]
        counts = f"{len(trial.irises)} of {len(set(trial.irises))}"
        rows.append([name, counts, *("" if np.isnan(cell) else f"{100 * cell:.1f}" for cell in cells)])
    presets = [f"{preset}: {column}" for preset in ("enrolment", "verification") for column in ("accepted", "EER")]
    return markdown(["%", "pictures of irises", "unwrapped", "EER, failures counted", *presets], rows)


def rejection(trials: dict[str, Trial]) -> str:
    fifth = int(np.argmin(np.abs(np.subtract(SHARES, 0.2))))
    rows = [["nothing", *(f"{100 * trial.curve('overall')[0]:.1f}" for trial in trials.values())]]
    rows += [[f"`{name}`", *(f"{100 * trial.curve(name)[fifth]:.1f}" for trial in trials.values())] for name in FIGURES]
    return markdown(["false non-matches, %, without the worst fifth by", *trials], rows)


def plot(trials: dict[str, Trial], path: Path) -> None:
    figure = Figure((11, 6), layout="constrained")
    for axes, name in zip(figure.subplots(3, 5, sharex=True, sharey=True).flat, FIGURES, strict=True):
        for label, trial in trials.items():
            curve = np.array(trial.curve(name))
            axes.plot(100 * np.array(SHARES), curve / curve[0], label=f"{label} ({curve[0]:.1%} at first)")
        axes.set_title(name, fontsize=10)
        axes.grid(alpha=0.3)
    axes.set_ylim(bottom=0)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=len(trials))
    figure.supxlabel("pictures rejected, worst first, %")
    figure.supylabel("false non-matches, relative to rejecting none")
    with writing(path) as partial:
        figure.savefig(partial, dpi=80)


def tables(detector: EyeDetector, val: Path) -> dict[str, str]:
    sets = {
        "rendered, good": rendered(range(2000, 2040), faulty=False),
        "rendered, half with a fault": rendered(range(3000, 3090), faulty=True),
        "nir_itmo, train": real(val.parent / "train/nir_itmo", 3),
        "nir_itmo, val": real(val / "nir_itmo", 1),
    }
    trials = {name: Trial.run(detector, pictures) for name, pictures in sets.items()}
    with_errors = dict(list(trials.items())[1:])
    if detector.network.name == EyeDetector().network.name:
        plot(with_errors, DOCS / "pictures/error_against_reject.png")
    return {"error rates": error_rates(trials), "rejection": rejection(with_errors)}


if __name__ == "__main__":
    publish("results.md", tables)
