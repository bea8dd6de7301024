"""MEL-YOLO's passes: over a levelled crop of one eye, and the paper's single pass over a whole picture."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from meleye.core import attributes, boxes, grid, landmarks
from meleye.core.grid import Predicted
from meleye.core.network import Description, Network
from meleye.core.view import View, letterbox
from meleye.inference.detection import Detection, Window, logit, sigmoid, suppress
from meleye.inference.settings import DetectorSettings

_MOST_CELLS = 64  # of a level that are decoded, which bounds the time that an untrained network can take
_DRIFT = 1.5  # a tracked eye whose width is this far from its proposal's is found anew
_OPEN_IF_UNREADABLE = 0.6  # most eyes are open
_HOPELESS = 0.1  # a score that no better aim will raise to an eye's
_NOTHING = _HOPELESS / 4  # the same for a rough, wide crop, in which an eye scores less


def confirm(
    network: Network,
    picture: np.ndarray,
    proposals: Sequence[Window],
    known: Sequence[Detection],
    threshold: float,
    settings: DetectorSettings,
) -> list[Detection]:
    """The eyes at `proposals` that score `threshold`, best first. One that is `known` already needs no crop."""
    eyes = []
    for proposal in proposals:
        eye = next((eye for eye in known if _agree(eye, proposal)), None)
        if eye:
            eye.score, eye.prior = sigmoid(logit(eye.score) + proposal.prior - eye.prior), proposal.prior
        eyes.append(eye or refine(network, picture, proposal, settings))
    return suppress(eye for eye in eyes if eye.score >= threshold and eye.width >= settings.smallest_eye)


def _agree(eye: Detection, proposal: Window) -> bool:
    alike = 1 / _DRIFT < eye.width / proposal.width < _DRIFT
    return alike and eye.is_same_eye(proposal) and math.cos(eye.roll - proposal.roll) > 0.5


def refine(network: Network, picture: np.ndarray, proposal: Window, settings: DetectorSettings) -> Detection:
    """The eye at `proposal`. Small eyes and close-ups, about which one crop leaves most doubt, get further ones."""
    if proposal.prior >= 0:
        best = _aim(network, picture, proposal, settings)
    elif (best := _around(network, picture, proposal, settings.wide_crop)).score > _NOTHING:
        best = _aim(network, picture, replace(proposal, centre=best.centre, roll=best.roll), settings)
    if best.score < 0.5 and proposal.prior > -settings.most_prior:  # a small proposal may lie half an eye off
        rough = _around(network, picture, proposal, settings.retry_crop)
        if rough.score > _NOTHING and abs(rough.centre - proposal.centre) > 2 * settings.most_shift * proposal.width:
            best = _aim(network, picture, replace(proposal, centre=rough.centre, roll=rough.roll), settings)
    if best.score < _NOTHING:
        return best
    is_close_up = best.width > settings.mirror_above * min(picture.shape[:2])
    if best.score > _HOPELESS and is_close_up and best.cosine < settings.sure_of_roll:
        # The network leans toward whatever way up it is shown, so both ways get their turn.
        opposite = Window(best.centre, best.width, best.roll + math.pi, 0, best.prior)
        best = max(best, _aim(network, picture, opposite, settings), key=_uprightness)
    if best.score > _HOPELESS and (_is_small(best, settings) or is_close_up):
        best = _mean(best, crop(network, picture, best, _crop_size(best, settings), mirrored=True))
    if best.score > _HOPELESS and is_close_up and max(best.left, 1 - best.left) < settings.sure_of_side:
        wider = Window(best.centre, settings.wide_crop * best.width, best.roll, 0)
        votes = [crop(network, picture, wider, grid.ZOOM_SIZE, mirrored=flip).left for flip in (False, True)]
        best.left = sigmoid(logit(best.left) / 2 + sum(map(logit, votes)) / 4)
    if network.description.has_landmarks:
        _judge_lids(best, settings)
    return best


def _around(network: Network, picture: np.ndarray, proposal: Window, factor: float) -> Detection:
    """From the cheapest crop, taking in `factor` times as much. It places an eye roughly, or rules a false one out."""
    wider = replace(proposal, width=factor * proposal.width)
    return crop(network, picture, wider, grid.TINY_ZOOM_SIZE, may_turn=True)


def _aim(network: Network, picture: np.ndarray, window: Window, settings: DetectorSettings) -> Detection:
    """From crops that are cut again until the eye lies level in the middle of one."""
    best = None
    for _ in range(settings.attempts):
        seen = crop(network, picture, window, _crop_size(window, settings), may_turn=True)
        if best is None or not seen.is_turned or (best.is_turned and seen.cosine > best.cosine):
            best = seen
        if seen.score < _HOPELESS or _is_aimed(seen, window, settings):
            break
        window = seen
    assert best is not None
    return best


def _uprightness(eye: Detection) -> float:
    """Mostly the network's word. A better eye counts a little, and so does an upright picture, as most are."""
    return eye.cosine + logit(eye.score) / 20 + math.cos(eye.roll) / 8


def _judge_lids(eye: Detection, settings: DetectorSettings) -> None:
    """An enlarged crop hides from the network how few pixels the eye has, so that is taken into account here."""
    least, most = settings.readable_widths
    clarity = max(0.1, min(1.0, (eye.width - least) / (most - least)))
    eye.open = _OPEN_IF_UNREADABLE + clarity * (sigmoid(logit(eye.open) - settings.shut_bias) - _OPEN_IF_UNREADABLE)
    if eye.open < 0.5 and settings.lower_shut_pupil:
        points, down = eye.points, landmarks.eye_axes(eye.points)[1]
        height = (points[landmarks.UPPER_LID[2:5]].mean(0) - points[landmarks.PUPIL_CENTRE]) @ down
        points[landmarks.EYEBALL] += max(height, 0) * down


def _crop_size(window: Window, settings: DetectorSettings) -> tuple[int, int]:
    is_large = window.width > settings.widest_small_crop
    return grid.ZOOM_SIZE if is_large or _is_small(window, settings) else grid.SMALL_ZOOM_SIZE


def _is_small(window: Window, settings: DetectorSettings) -> bool:
    """Whether an eye's points are noisy for want of pixels, and yet it has enough for more care to steady them."""
    return settings.readable_widths[0] < window.width < settings.mirror_below


def _is_aimed(seen: Window, window: Window, settings: DetectorSettings) -> bool:
    """Whether the crop at `window` held the eye `seen` as crops do in training."""
    return (
        abs(seen.centre - window.centre) < settings.most_shift * seen.width
        and 1 / settings.most_growth < seen.width / window.width < settings.most_growth
        and abs(math.remainder(seen.roll - window.roll, math.tau)) < settings.most_turn
    )


def crop(
    network: Network,
    picture: np.ndarray,
    window: Window,
    size: tuple[int, int],
    may_turn: bool = False,
    mirrored: bool = False,
) -> Detection:
    """One pass over a crop of `size` in which `window` lies level. Its score includes the window's prior."""
    scale = grid.ZOOM_BOX_SHARE * size[0] / max(1.0, window.width)
    view = View.centred((window.centre.real, window.centre.imag), scale, size, window.roll)
    if mirrored:
        view = view.mirrored()
    head, *others = network(view.standardised(picture))
    margin = head.shape[1] // 4  # cells further out may hold the other eye
    middle = head[1:-1, margin:-margin, Predicted.CONFIDENCE]
    row, column = divmod(int(middle.argmax()), middle.shape[1])
    cell = row + 1, column + margin, network.description.strides[0]
    eye = _decode(network.description, head, cell, view, window, may_turn)
    eye.outputs = _added_outputs(network.description, others)
    return eye


def single_pass(
    network: Network, picture: np.ndarray, threshold: float, size: tuple[int, int] = grid.FRAME_SIZE
) -> list[Detection]:
    """The upright eyes of a whole picture, best first, as the paper finds them."""
    pixels, view = letterbox(picture, size)
    return decode_levels(network.description, network(pixels), view, threshold)


def decode_levels(
    description: Description, levels: Sequence[np.ndarray], view: View, threshold: float
) -> list[Detection]:
    """The upright eyes in a network's outputs for `view`, best first."""
    found, whole = [], Window(0, 0, 0, 0)
    for head, stride in zip(levels, description.strides, strict=False):
        confidence = head[..., Predicted.CONFIDENCE].ravel()
        firing = np.flatnonzero(confidence >= logit(threshold))
        for index in firing[np.argsort(-confidence[firing])[:_MOST_CELLS]].tolist():
            cell = index // head.shape[1], index % head.shape[1], stride
            found.append(_decode(description, head, cell, view, whole, True))
            found[-1].outputs = _added_outputs(description, levels)
    return [eye for eye in suppress(found) if not eye.is_turned]


def _added_outputs(description: Description, outputs: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    return dict(zip(description.outputs, outputs[len(outputs) - len(description.outputs) :], strict=True))


def _decode(
    description: Description,
    head: np.ndarray,
    cell: tuple[int, int, int],
    view: View,
    window: Window,
    may_turn: bool,
) -> Detection:
    """Box and score come from one `cell` (row, column, stride); the rest from the four around the box's centre."""
    row, column, stride = cell
    dx, dy, log_width, log_height, confidence = head[row, column, : Predicted.CLASSES.start].tolist()
    x, y = column + sigmoid(dx), row + sigmoid(dy)
    left, across = _between(x, head.shape[1])
    top, down = _between(y, head.shape[0])
    shares = [(1 - down) * (1 - across), (1 - down) * across, down * (1 - across), down * across]
    blend = np.dot(shares, head[top : top + 2, left : left + 2].reshape(4, -1))
    logits = blend[Predicted.CLASSES].tolist()
    highest = max(logits)
    odds = [math.exp(value - highest) for value in logits]
    is_left, glasses = (odds[0] + odds[1]) / sum(odds), (odds[1] + odds[3]) / sum(odds)
    if view.mirrors:
        is_left = 1 - is_left

    centre, scale = view.place(x * stride, y * stride), view.scale
    width, height = max(1.0, math.exp(min(log_width, 12)) / scale), math.exp(min(log_height, 12)) / scale
    box, score = boxes.around_turned(centre, width, height, window.roll), sigmoid(confidence + window.prior)
    if not description.has_landmarks:  # EL-YOLO gives only a box and a side
        unknown = np.full((landmarks.COUNT, 2), np.nan)
        return Detection(
            centre, width, window.roll, score, window.prior, is_left, box=box, points=unknown, glasses=0.5, open=0.5
        )

    middle = (left + 0.5 + across) * stride, (top + 0.5 + down) * stride
    points = view.to_picture(blend[Predicted.POINTS].reshape(-1, 2) + middle)
    if view.mirrors:
        points = points[landmarks.MIRROR]

    roll, cos, is_turned = landmarks.eye_roll(points), 1.0, False
    if description.has_open_and_roll:
        is_open, cos, sin = blend[Predicted.OPEN : Predicted.EXTENDED_COLUMNS].tolist()
        is_open, turn = sigmoid(is_open), math.atan2(sin, cos)
        if may_turn and abs(turn) > grid.LEVEL_ROLL:
            roll, is_turned = window.roll + turn, True
    else:
        is_open = landmarks.open_probability(points)
    if not is_turned and math.cos(roll - window.roll) < 0.5:  # the corners of something that is no eye
        roll = window.roll
    first_attribute = Predicted.EXTENDED_COLUMNS if description.has_open_and_roll else Predicted.COLUMNS
    return Detection(
        centre,
        width,
        roll,
        score,
        window.prior,
        is_left,
        box=box,
        points=points,
        glasses=glasses,
        open=is_open,
        cosine=cos,
        is_turned=is_turned,
        attributes=attributes.probabilities(description.attributes, blend[first_attribute:]),
    )


def _between(place: float, count: int) -> tuple[int, float]:
    """The first of the two cells whose centres lie around `place`, and the second one's share."""
    first = max(0, min(count - 2, int(place - 0.5)))
    return first, max(0.0, min(1.0, place - 0.5 - first))


def _mean(first: Detection, second: Detection) -> Detection:
    odds: dict[str, Any] = {
        name: sigmoid((logit(getattr(first, name)) + logit(getattr(second, name))) / 2)
        for name in ("score", "left", "glasses", "open")
    }
    return replace(first, box=(first.box + second.box) / 2, points=(first.points + second.points) / 2, **odds)
