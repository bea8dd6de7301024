"""The tables of docs/deployment.md as code, written from that page alone."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter

MIRROR = [12, 10, 11, 8, 9, 5, 6, 7, 3, 4, 1, 2, 0, 27, 28, 24, 25, 26, 21, 22, 23, 18, 19, 20, 15, 16, 17, 13, 14]


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def prepare(rgb):
    """A picture that is already scaled, as the network's input."""
    x = (rgb - rgb.mean(axis=(0, 1)).mean()) / (rgb.std(axis=(0, 1)).mean() + 0.5)
    return np.pad(x, ((0, -len(x) % 32), (0, -x.shape[1] % 32), (0, 0)))[None].astype(np.float32)


def cells(path, x):
    """The stride, row, column and values of every cell."""
    interpreter = Interpreter(path)
    source = interpreter.get_input_details()[0]
    interpreter.resize_tensor_input(source["index"], x.shape)
    interpreter.allocate_tensors()
    scale, zero = source["quantization"]
    if scale:
        x = np.clip(np.round(x / scale) + zero, -128, 127).astype(np.int8)
    interpreter.set_tensor(source["index"], x)
    interpreter.invoke()
    levels = {}
    for output in sorted(interpreter.get_output_details(), key=lambda output: output["name"]):
        scale, zero = output["quantization"]
        values = interpreter.get_tensor(output["index"])[0].astype(float)
        stride = int(output["name"].removeprefix("stride").split("_")[0])
        levels.setdefault(stride, []).append((values - zero) * (scale or 1))
    for s, parts in sorted(levels.items()):
        level = np.concatenate(parts, axis=-1)
        for r, c in np.ndindex(level.shape[:2]):
            yield s, r, c, level[r, c]


def eye(s, r, c, v):
    classes = np.exp(v[5:9]) / np.exp(v[5:9]).sum()
    points = v[9:67].reshape(29, 2) + np.array([c + 0.5, r + 0.5]) * s
    left = classes[0] + classes[1] >= 0.5
    state = {"open": sigmoid(v[67]) >= 0.5, "roll": np.arctan2(v[69], v[68])} if len(v) == 70 else {}
    return state | {
        "centre": (np.array([c, r]) + sigmoid(v[:2])) * s,
        "size": np.exp(v[2:4]),
        "score": sigmoid(v[4]),
        "side": "left" if left else "right",
        "glasses": classes[1] + classes[3] >= 0.5,
        "landmarks": points if left else points[MIRROR],
    }


def proposals(s, r, c, v):
    """Score, centre x, centre y, width, roll and distance: a row for a lone eye, and one for a pair."""
    score, x, y, width, cos, sin, distance = v.reshape(2, 7).T
    place = (c + 0.5 + x) * s, (r + 0.5 + y) * s
    return np.stack([sigmoid(score), *place, np.exp(width) * s, np.arctan2(sin, cos), np.exp(distance) * s], axis=1)


def faces(s, r, c, v):
    """Each anchor's centre x, centre y, width, height and score."""
    x, y, width, height, score = v.reshape(5, -1)
    return np.stack([(c + 0.5) * s + x, (r + 0.5) * s + y, np.exp(width), np.exp(height), sigmoid(score)], axis=1)
