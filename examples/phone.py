"""The eye detector from two files of fixed size, with nothing of meleye: a pattern for a port to a phone.

meleye export --model eye_finder --size 384x384 --out finder.tflite
meleye export --size 128x96 --out eyes.tflite
python phone.py finder.tflite eyes.tflite photo.jpg

Points are complex numbers, x + iy, so that a product turns and scales them.
"""

import sys
from dataclasses import dataclass, replace

import cv2
import numpy as np
from ai_edge_litert.compiled_model import CompiledModel

STRIDE = 16
PROPOSAL_THRESHOLD = 0.45  # the finder's confidence that earns a crop
NEUTRAL_PROPOSAL = 2.1  # the finder's log odds that neither add to a score nor take from it
MIRROR = [12, 10, 11, 8, 9, 5, 6, 7, 3, 4, 1, 2, 0, 27, 28, 24, 25, 26, 21, 22, 23, 18, 19, 20, 15, 16, 17, 13, 14]


@dataclass
class Eye:
    centre: complex
    axis: complex  # from the box's one side to its other: the width and the roll
    logit: float  # of the score; an eye is reported from 0
    prior: float  # the finder's share in `logit`
    left: float = 0.5  # the probability that it is the person's left eye
    open: bool = True
    points: np.ndarray | None = None  # (29,), in image order until `find_eyes` numbers them for the side
    box: np.ndarray | None = None  # x1 y1 x2 y2


class Network:
    def __init__(self, path: str, values: int) -> None:
        self.model = CompiledModel.from_file(str(path))
        self.inputs, self.outputs = self.model.create_input_buffers(0), self.model.create_output_buffers(0)
        self.height, self.width = self.model.get_input_tensor_details("serving_default")["image"]["shape"][1:3]
        self.shape = self.height // STRIDE, self.width // STRIDE, values

    def __call__(self, rgb: np.ndarray, centre: complex, step: complex) -> np.ndarray:
        """(rows, columns, values) at stride 16, for a view around `centre` whose pixels are `step` apart."""
        while abs(step) > 1.7 and min(rgb.shape[:2]) > 1:  # average, where sampling would alias
            rgb = cv2.resize(rgb[: len(rgb) & -2, : rgb.shape[1] & -2], None, fx=0.5, fy=0.5)
            centre, step = centre / 2, step / 2
        corner = centre + step * complex(1 - self.width, 1 - self.height) / 2 - (0.5 + 0.5j)
        matrix = np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag]])
        size, inverse = (self.width, self.height), cv2.WARP_INVERSE_MAP
        view = cv2.warpAffine(rgb, matrix, size, flags=inverse | cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        inside = cv2.warpAffine(np.ones(rgb.shape[:2], np.uint8), matrix, size, flags=inverse)
        means, deviations = cv2.meanStdDev(view, mask=inside)
        self.inputs[0].write(np.float32((view - means.mean()) / (deviations.mean() + 0.5) * inside[..., None]))
        self.model.run_by_index(0, self.inputs, self.outputs)
        return self.outputs[0].read(int(np.prod(self.shape)), np.float32).reshape(self.shape)

    def place(self, column: float, row: float) -> complex:
        """From cells to pixels of the view, counted from its middle."""
        return complex(STRIDE * column - self.width / 2, STRIDE * row - self.height / 2)


def sigmoid(x: float) -> float:
    return 0.5 + 0.5 * np.tanh(x / 2)


def suppress(eyes: list[Eye]) -> list[list[Eye]]:
    """The eyes at each place, best first."""
    groups: list[list[Eye]] = []
    for eye in sorted(eyes, key=lambda eye: -eye.logit):
        near = (g for g in groups if abs(g[0].centre - eye.centre) < 0.6 * max(abs(g[0].axis), abs(eye.axis)))
        if group := next(near, None):
            group.append(eye)
        else:
            groups.append([eye])
    return groups


def propose(finder: Network, rgb: np.ndarray) -> list[Eye]:
    """Where eyes may be, from copies of the picture whose longer side runs from 64 pixels to the finder's."""
    height, width = rgb.shape[:2]
    middle, longer, found = complex(width, height) / 2, max(width, height), []
    finest = min(finder.width, longer * max(0.34, min(1, (320 * 240 / (width * height)) ** 0.5)))
    count = 1 + int(np.ceil(np.log(finest / 64) / np.log(5.2))) if finest > 1.3 * 64 else 1
    steps = (longer / np.geomspace(64, finest, count)).tolist()
    for step in steps:
        cells = finder(rgb, middle, complex(step))
        cells = cells.reshape(*cells.shape[:2], 2, 7)  # a lone eye, and a pair
        # The fewer cells the picture covers, the fewer chances a false lone eye has had.
        covered = np.prod(2 * np.maximum(2, np.ceil(np.round([width / step, height / step]) / 32)))
        logits = cells[..., 0] + [0.5 * np.log(300 / covered), 0]
        for row, column, is_pair in np.argwhere(sigmoid(logits) > PROPOSAL_THRESHOLD):
            logit, (_, x, y, log_width, cos, sin, log_distance) = (
                logits[row, column, is_pair],
                cells[row, column, is_pair],
            )
            centre = middle + step * finder.place(column + 0.5 + x, row + 0.5 + y)
            along = step * STRIDE * np.exp(1j * np.arctan2(sin, cos))
            shifts = np.exp(log_distance) * along * np.array([-0.5, 0.5] if is_pair else [0])
            prior = min(2 * (logit - NEUTRAL_PROPOSAL), 2.5)
            if STRIDE * np.exp(log_width) >= 5 or step == steps[-1]:  # else a finer copy places it better
                found += [Eye(centre + shift, np.exp(log_width) * along, logit, prior) for shift in shifts]
    merged = []
    for group in suppress([eye for eye in found if abs(eye.axis) >= 6]):
        alike = [eye for eye in group if 1 / 1.6 < abs(eye.axis / group[0].axis) < 1.6]
        centre, axis = np.average([(e.centre, e.axis) for e in alike], 0, [np.exp(e.logit / 2) for e in alike])
        merged.append(replace(group[0], centre=centre, axis=axis))
    return merged


def read_crop(network: Network, rgb: np.ndarray, aim: Eye) -> Eye:
    """The eye in a crop in which `aim` lies level and is 84 of 128 pixels wide."""
    step = aim.axis / (84 / 128 * network.width)
    cells = network(rgb, aim.centre, step)
    row, column = np.add(np.unravel_index(cells[1:-1, 2:-2, 4].argmax(), cells[1:-1, 2:-2].shape[:2]), (1, 2))
    dx, dy, log_width, log_height, logit = cells[row, column, :5].tolist()
    x, y = column + sigmoid(dx), row + sigmoid(dy)
    # The rest is blended from the four cells around the centre.
    across = np.maximum(0, 1 - abs(np.arange(cells.shape[1]) + 0.5 - x))
    down = np.maximum(0, 1 - abs(np.arange(cells.shape[0]) + 0.5 - y))
    v = np.einsum("r,c,rcv->v", down, across, cells)
    points = aim.centre + step * (network.place(x, y) + v[9:67:2] + 1j * v[10:67:2])
    turn = np.arctan2(v[69], v[68])
    roll = np.angle(step) + turn if abs(turn) > 0.65 else np.angle(points[12] - points[0])
    left = np.exp(v[5:7]).sum() / np.exp(v[5:9]).sum()
    axis = abs(step) * np.exp(log_width + 1j * roll)
    centre = aim.centre + step * network.place(x, y)
    width, height = step * np.exp(log_width) / 2, step * np.exp(log_height) / 2
    half = np.hypot([width.real, width.imag], [height.imag, height.real])
    box = np.r_[-half, half] + [centre.real, centre.imag] * 2
    return Eye(centre, axis, logit + aim.prior, aim.prior, left, v[67] >= 0.8, points, box)


def find_eyes(finder: Network, network: Network, rgb: np.ndarray) -> list[Eye]:
    """The eyes in (height, width, 3) uint8 RGB, best first, with points in the paper's order."""
    eyes = []
    for aim in propose(finder, rgb):
        for _ in range(3):  # cut again until the eye lies level in the middle
            eye = read_crop(network, rgb, aim)
            change = np.log(eye.axis / aim.axis)
            aimed = abs(eye.centre - aim.centre) < 0.13 * abs(eye.axis) and abs(change.real) < 0.2
            if (aimed and abs(change.imag) < 0.25) or sigmoid(eye.logit) < 0.1:
                break
            aim = eye
        if eye.logit >= 0 and abs(eye.axis) >= 6:
            eyes.append(eye)
    eyes = [group[0] for group in suppress(eyes)]
    return [eye if eye.left >= 0.5 else replace(eye, points=eye.points[MIRROR]) for eye in eyes]


if __name__ == "__main__":
    picture = cv2.imread(sys.argv[3], cv2.IMREAD_COLOR_RGB)
    for eye in find_eyes(Network(sys.argv[1], 14), Network(sys.argv[2], 70), picture):
        side, state = "left" if eye.left >= 0.5 else "right", "open" if eye.open else "shut"
        print(f"{side} eye, {state}, at {eye.centre.real:.0f}, {eye.centre.imag:.0f}, score {sigmoid(eye.logit):.2f}")
