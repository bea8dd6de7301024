"""Looking through one picture for eyes: the usual look first, and dearer ones only where it leaves a doubt."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from meleye.core import boxes, grid, landmarks
from meleye.core.view import View, letterbox
from meleye.inference import pairs, passes
from meleye.inference.sighting import Sighting, logit, sigmoid, suppress

SEARCH_SIZE = (288, 216)  # smaller than the paper's frame, since the zoomed pass places the points
LARGE_PICTURE = 800 * 600  # pixels; above this, faces are always looked for
_CANDIDATE, _PLAUSIBLE, _SURE = 0.15, 0.3, 0.6  # confidences
_BEYOND_DOUBT = 0.97  # a chance
_FIRST_PASS_SAY = 0.35
_FULL_SAY_WIDTH = 50  # of an eye in the first pass; on the points of a smaller one that pass has less say
_GLASSES_PRIOR = -1.0  # log odds: training shows glasses more often than life does
# The network's focal loss leaves its confidence timid. These turn it into a chance.
_SHARPNESS, _EVEN_ODDS_PAIRED, _EVEN_ODDS_CLOSE_UP, _EVEN_ODDS_STRAY = 3.0, 0.45, 0.35, 0.65
_SHIFTED, _RESIZED = 0.15, 1.25  # a zoomed pass that moves or resizes the box by this much was badly aimed
_KNOWN_SIDE, _AFAR = 0.8, 1.5  # an eye whose side is less likely gets a look this many times as wide as the zoom
_TINY_EYE = 30  # pixels across; two looks at so few differ enough to be worth averaging
_CLOSE_UP, _FILLING = 0.15, 0.3  # of the picture's width
_FACE_VIEW, _FACE_WIDTH, _EYE_LINE = (160, 128), 104, 0.45
_SMALLEST_FACE = 30  # pixels across; an eye in a smaller one is a dot
_NEIGHBOURHOOD = 6  # box widths within which one sighting can bear on another
_WIDEST_EYE = 0.6  # of its face


class Search:
    """The eyes of one (height, width, 3) uint8 RGB picture.

    Args:
        find_faces: gives a picture's (n, 4) face boxes.
    """

    def __init__(
        self, network: passes.EyeNetwork, find_faces: Callable[[np.ndarray], np.ndarray], picture: np.ndarray
    ) -> None:
        self._network, self._find_faces, self._picture = network, find_faces, picture
        self._large = picture.shape[0] * picture.shape[1] > LARGE_PICTURE
        self._found: list[Sighting] = []
        self._pairs: list[pairs.Pair] = []
        self.faces = np.zeros((0, 4))  # stays empty where none were looked for

    def run(self, threshold: float) -> list[Sighting]:
        """The eyes that score at least `threshold`, best first."""
        floor = min(threshold, _CANDIDATE)
        self._look(*letterbox(self._picture, SEARCH_SIZE), floor)
        self._look_for_partners()
        if not self._pairs:  # an eye that fills the picture is easier to know from afar
            self._look(*letterbox(self._picture, grid.ZOOM_SIZE), floor)
        sure = [eye for eye in self._found if eye.score >= _SURE]
        close_up = any(eye.width > _CLOSE_UP * self._picture.shape[1] for eye in sure)
        if not close_up and (self._large or len(sure) != 2 or len(self._pairs) != 1):
            self._look_in_faces(floor)
        for pair in self._pairs:
            pairs.agree(*pair)
        for eye in self._found:
            chance = self._chance(eye)
            eye.score = min(chance, self._chance_if_turned(eye)) if _PLAUSIBLE < chance < _BEYOND_DOUBT else chance
            if eye.score >= threshold and max(eye.left, 1 - eye.left) < _KNOWN_SIDE:
                eye.left = _pool(eye.left, self._side_from_afar(eye), 0.5)
            if eye.open < 0.5:
                _lower_eyeball(eye.points)
        return suppress(eye for eye in self._found if eye.score >= threshold)

    def _chance(self, eye: Sighting) -> float:
        """That it is an eye. The same confidence means more in a close-up than in a stray patch of a scene."""
        even = _EVEN_ODDS_STRAY
        if any(eye in pair for pair in self._pairs):
            even = _EVEN_ODDS_PAIRED
        elif eye is self._found[0] and self._fills_picture(eye):
            even = _EVEN_ODDS_CLOSE_UP
        return sigmoid(_SHARPNESS * (logit(eye.score) - logit(even)))

    def _chance_if_turned(self, eye: Sighting) -> float:
        """1, unless the place is a better eye on its side or upside down. Lids and side would then be wrong."""

        def is_better(turn: float) -> bool:
            return passes.zoom(self._network, self._picture, eye, turn=turn).score > max(eye.score, _SURE)

        if is_better(math.pi / 2) or is_better(-math.pi / 2):
            return 0.0
        if is_better(math.pi):  # a blurred close-up can look so when it is upright
            return 0.5 if self._fills_picture(eye) else 0.0
        return 1.0

    def _side_from_afar(self, eye: Sighting) -> float:
        """That it is a left eye, by a look that takes in more of the nose and brow, plain and mirrored."""
        wide = replace(eye, box=boxes.around(boxes.centres(eye.box), _AFAR * boxes.sizes(eye.box)))
        plain, mirrored = (passes.zoom(self._network, self._picture, wide, flip).left for flip in (False, True))
        return _pool(plain, mirrored, 0.5)

    def _fills_picture(self, eye: Sighting) -> bool:
        return eye.width > _FILLING * self._picture.shape[1]

    def _needs_care(self, eye: Sighting) -> bool:
        """A close-up or a tiny eye. In a large picture every eye gets it, since it adds little to that one's time."""
        return self._large or self._fills_picture(eye) or eye.width < _TINY_EYE

    def _look(self, pixels: np.ndarray, view: View, floor: float, face: np.ndarray | None = None) -> None:
        """One pass over `view`, and a zoom on each candidate that lies in `face`, if one is given."""
        for first in passes.scan(self._network, pixels, view, floor):
            if face is not None and not _holds(face, first):
                continue
            if not any(pairs.is_on_face_of(first, pair) for pair in self._sure_pairs()):
                self._add(self._zoomed(first, view.scale))

    def _zoomed(self, first: Sighting, scale: float) -> Sighting:
        """One zoomed pass, and a second, mirrored, if that was badly aimed, left a doubt, or the eye needs care.

        `scale` is that of the pass that saw `first`, or 0 for a guess.
        """
        quick = first.width <= grid.WIDEST_IN_SMALL_ZOOM and not self._needs_care(first)
        seen = passes.zoom(self._network, self._picture, first, size=grid.SMALL_ZOOM_SIZE if quick else grid.ZOOM_SIZE)
        growth = max(seen.width, 1) / max(first.width, 1)
        aimed = math.dist(seen.centre, first.centre) < _SHIFTED * seen.width and 1 / _RESIZED < growth < _RESIZED
        if seen.score >= _CANDIDATE and (self._needs_care(seen) or not aimed or seen.score < _SURE):
            again = passes.zoom(self._network, self._picture, seen, mirrored=True)
            seen = _blend(again, seen, 0.5 if aimed else 0.0)
        if aimed:
            seen.points += (
                _FIRST_PASS_SAY * min(1, first.width * scale / _FULL_SAY_WIDTH) ** 2 * (first.points - seen.points)
            )
        seen.score += _FIRST_PASS_SAY * (max(first.score, _CANDIDATE) - seen.score)
        seen.left = _pool(seen.left, first.left, 0.4)
        seen.glasses = sigmoid(logit(_pool(seen.glasses, first.glasses, 0.4)) + _GLASSES_PRIOR)
        return seen

    def _add(self, sighting: Sighting) -> None:
        """Settle its neighbourhood anew. The rest stands, or a crowd would take time with the cube of its size."""
        centre, width = sighting.centre, sighting.width
        near = {eye for eye in self._found if math.dist(eye.centre, centre) < _NEIGHBOURHOOD * max(eye.width, width)}
        near.update(eye for pair in self._pairs if not near.isdisjoint(pair) for eye in pair)
        local = suppress([*(eye for eye in self._found if eye in near), sighting])
        paired = pairs.find_pairs([eye for eye in local if eye.score >= _PLAUSIBLE])
        local = [eye for eye in local if not any(_is_feature_of(eye, pair) for pair in paired)]
        self._found = sorted([*(eye for eye in self._found if eye not in near), *local], key=lambda eye: -eye.score)
        self._pairs = [pair for pair in self._pairs if near.isdisjoint(pair)]
        self._pairs += [pair for pair in paired if all(eye in local for eye in pair)]

    def _sure_pairs(self) -> list[pairs.Pair]:
        return [pair for pair in self._pairs if _is_sure(pair)]

    def _look_for_partners(self) -> None:
        height, width = self._picture.shape[:2]
        for eye in list(self._found):
            if eye.score >= _SURE and not any(eye in pair for pair in self._pairs):
                guess = pairs.partner_of(eye)
                x, y = guess.centre
                if 0 < x < width and 0 < y < height:
                    partner = self._zoomed(guess, 0)
                    if pairs.find_pairs([eye, partner]):
                        self._add(partner)

    def _look_in_faces(self, floor: float) -> None:
        self.faces = self._find_faces(self._picture)
        for face in self.faces:
            x1, y1, x2, y2 = face.tolist()
            if x2 - x1 < _SMALLEST_FACE or any(
                _holds(face, first) and _holds(face, second) for first, second in self._sure_pairs()
            ):
                continue
            centre = np.array([(x1 + x2) / 2, y1 + _EYE_LINE * (y2 - y1)])
            view = View.centred(centre, _FACE_WIDTH / max(x2 - x1, 0.7 * (y2 - y1)), _FACE_VIEW)
            self._look(view.standardised(self._picture), view, floor, face)
        self._look_for_partners()
        for eye in self._found:
            holders = [number for number, face in enumerate(self.faces) if _holds(face, eye)]
            eye.face = min(holders, key=lambda n: math.dist(boxes.centres(self.faces[n]), eye.centre), default=None)


def _lower_eyeball(points: np.ndarray) -> None:
    """A shut eye's pupil cannot be seen. Its points go no higher than the lid's edge, where labels put them."""
    down = landmarks.eye_axes(points)[1]
    height = (points[landmarks.UPPER_LID[2:5]].mean(0) - points[landmarks.PUPIL_CENTRE]) @ down
    points[landmarks.EYEBALL] += max(height, 0) * down


def _is_sure(pair: pairs.Pair) -> bool:
    return pair[0].score + pair[1].score >= 2 * _SURE


def _is_feature_of(eye: Sighting, pair: pairs.Pair) -> bool:
    return _is_sure(pair) and eye.score < min(other.score for other in pair) and pairs.is_on_face_of(eye, pair)


def _holds(face: np.ndarray, eye: Sighting) -> bool:
    (x1, y1, x2, y2), (x, y) = face.tolist(), eye.centre
    margin = 0.05 * (x2 - x1)
    return x1 - margin <= x <= x2 + margin and y1 <= y <= y2 and eye.width < _WIDEST_EYE * (x2 - x1)


def _pool(first: float, second: float, share: float) -> float:
    """Two probabilities as one, with `share` of the second's log odds."""
    return sigmoid((1 - share) * logit(first) + share * logit(second))


def _blend(first: Sighting, second: Sighting, share: float) -> Sighting:
    points = first.points + share * (second.points - first.points)
    score = first.score + share * (second.score - first.score)
    left, glasses = _pool(first.left, second.left, share), _pool(first.glasses, second.glasses, share)
    return Sighting(first.box + share * (second.box - first.box), score, left, glasses, points)
