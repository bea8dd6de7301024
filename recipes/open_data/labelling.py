"""From the teachers' outputs to model-labelled eyes: lids, iris, glasses, and whether each eye can be seen."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from meleye.core import boxes, landmarks
from meleye.core.labels import LabelledImage
from meleye.core.view import View
from meleye.datasets.formats.common.fitting import outline_from_lids
from meleye.io.images import read_image
from meleye.pipelines.tile import TrainingEye, box_width
from open_data.probe import self_trained

# Face Mesh's points of each eye: the upper and the lower lid from the outer corner to the inner, and the iris.
_MESH = {
    "right": ([33, 246, 161, 160, 159, 158, 157, 173, 133], [33, 7, 163, 144, 145, 153, 154, 155, 133], 468),
    "left": ([263, 466, 388, 387, 386, 385, 384, 398, 362], [263, 249, 390, 373, 374, 380, 381, 382, 362], 473),
}
_OTHER = {"left": "right", "right": "left"}
_MIRRORED_VIEWS = (False, True, False, True)  # as in teachers.py, which cannot be imported here
# Face Mesh draws an open eye's upper lid too low, by up to this share of the eye's width.
_LID_LIFT = 0.016 * np.sin(np.pi * np.arange(7) / 6.5) ** 2
_SHUT_BELOW, _USUAL_OPENNESS = 0.13, 0.33
_MOST_DISAGREEMENT = 0.07  # between the views, in eye widths
_LEAST_EDGE = 0.06  # the step in log brightness across a limbus that shows
_FAR_EYE = 0.5  # of the other eye's width; a narrower one is partly behind the nose
_SMALLEST_EYE = 13  # pixels; a smaller one gets only a rough box
_DARK = 0.5  # the brightest part of an eye behind sunglasses, over the cheek
# Words in the names of the sheets whose portraits mostly have glasses, and mostly have none.
_WITH, _WITHOUT = ("glasses",), ("eye_color", "makeup", "hair_color")
_COLUMNS = ("names", "meshes", "boxes", "features")
_SURE = 0.85  # of a label for glasses
_RADIUS = 20  # of the iris in the patch that it is fitted in


@dataclass(eq=False)
class Portrait(LabelledImage):
    """A labelled face, and what the renderer needs to lift it."""

    mesh: np.ndarray | None = None  # (478, 3) in pixels, with z away from the camera


def label_portraits(folders: Mapping[str, Path]) -> dict[str, list[Portrait]]:
    """The pictures of each folder in which Face Mesh found a face in all its views."""
    sets, features, edges = {name: [] for name in folders}, [], []
    for name, folder in folders.items():
        columns = np.load(folder / "teachers.npz")
        for file, meshes, faces, row in zip(*(columns[key] for key in _COLUMNS), strict=True):
            if not np.isnan(meshes).any():
                portrait, edge = label_portrait(folder / file, meshes, faces)
                sets[name].append(portrait)
                features.append(row)
                edges.append(edge)
    _add_glasses([one for portraits in sets.values() for one in portraits], np.array(features), np.array(edges))
    return sets


def _add_glasses(portraits: list[Portrait], features: np.ndarray, edges: np.ndarray) -> None:
    """One probe tells who wears glasses, and a second whose lenses hide the eyes."""
    names = [one.path.name.lower() for one in portraits]
    seeds = [any(word in name for word in _WITH) - any(word in name for word in _WITHOUT) for name in names]
    glasses, opaque = self_trained(features, np.array(seeds)), np.zeros(len(names))
    worn = np.flatnonzero(glasses > 0.5)
    shades = np.array([min(_brightness(one.pixels, eye) for eye in one.eyes) for one in portraits])
    seeds = 1 * ((shades < _DARK) & (edges < _LEAST_EDGE)) - ((shades > _DARK) & (edges > 2 * _LEAST_EDGE))
    opaque[worn] = self_trained(features[worn], seeds[worn])
    looks_hidden = (glasses > _SURE) & (opaque > _SURE) & (shades < 1.4 * _DARK) & (edges < 2 * _LEAST_EDGE)
    for portrait, wears, hides, is_hidden in zip(portraits, glasses, opaque, looks_hidden, strict=True):
        for eye in portrait.eyes:
            eye.glasses = None if 1 - _SURE < wears < _SURE else bool(wears > 0.5)
            if hides > 0.5:
                eye.visible = False if is_hidden else None


def without_faces(folder: Path) -> list[LabelledImage]:
    """The pictures in which neither teacher saw a face."""
    row = np.load(folder / "teachers.npz")
    empty = np.isnan(row["boxes"]).all((1, 2)) & (np.isnan(row["meshes"]).all((2, 3)).sum(1) > 2)
    return [LabelledImage(folder / name, pixels=read_image(folder / name)) for name in row["names"][empty]]


def label_portrait(path: Path, meshes: np.ndarray, faces: np.ndarray) -> tuple[Portrait, float]:
    """From (views, 478, 3) `meshes` and the (n, 4) boxes of all `faces`. Also gives how plainly a limbus shows."""
    pixels = read_image(path)
    eyes, edges = map(list, zip(*(_eye(pixels, meshes, side) for side in _MESH), strict=True))
    for eye in eyes:
        if box_width(eye) < _FAR_EYE * max(map(box_width, eyes)):
            eye.visible = None
    faces = faces[~np.isnan(faces[:, 0])]
    others = faces[~boxes.contain(faces, meshes[0, :, :2].mean(0, keepdims=True))[:, 0]]
    portrait = Portrait(path, eyes, ignore=others, framing="face", pixels=pixels, model_labelled=True, mesh=meshes[0])
    return portrait, max(edges)


def _eye(pixels: np.ndarray, meshes: np.ndarray, side: str) -> tuple[TrainingEye, float]:
    """The label of one eye, and how plainly its limbus shows."""
    views = []
    for mesh, mirrored in zip(meshes[..., :2].astype(float), _MIRRORED_VIEWS, strict=True):
        upper, lower, iris = _MESH[_OTHER[side] if mirrored else side]
        radius = np.linalg.norm(mesh[iris + 1 : iris + 5] - mesh[iris], axis=1).mean()
        views.append(np.vstack([mesh[upper], mesh[lower], mesh[iris], [radius, radius]]))
    mean = np.mean(views, 0)
    points, centre, radius, edge = np.full((landmarks.COUNT, 2), np.nan), mean[18], mean[19, 0], 0.0
    points[landmarks.OUTLINE] = outline_from_lids(mean[:9], mean[9:18])
    width, roll, openness = landmarks.eye_width(points), landmarks.eye_roll(points), landmarks.openness(points)
    if openness > _SHUT_BELOW:
        moved, size, edge = fit_limbus(pixels, points, centre, radius)
        if edge > _LEAST_EDGE:  # the lids are off in the same direction as the iris, by about half as much
            points, centre, radius = points + (moved - centre) / 2, moved, size
        lift = _LID_LIFT * width * min(1, openness / _USUAL_OPENNESS)
        points[landmarks.UPPER_LID] -= np.outer(lift[:: 1 if side == "left" else -1], landmarks.eye_axes(points)[1])
        points[landmarks.PUPIL_CENTRE] = centre
        points[landmarks.IRIS_RIM] = landmarks.rim_points(centre, (radius, radius), 0, roll)
    eye = TrainingEye(landmarks.eye_box(points), landmarks.renumber(points, side), side, person=0, roll=roll)
    disagreement = np.linalg.norm(np.subtract(views, mean)[:, :19], axis=2).mean() / width
    if width < _SMALLEST_EYE or disagreement > _MOST_DISAGREEMENT or (openness > 0.2 and edge < _LEAST_EDGE):
        eye.landmarks, eye.rough_box = np.full_like(points, np.nan), True
    return eye, edge


def fit_limbus(
    pixels: np.ndarray, points: np.ndarray, centre: np.ndarray, radius: float
) -> tuple[np.ndarray, float, float]:
    """The circle near this one with the steepest step up in brightness between the lids (Daugman's operator).

    Gives its centre, its radius and that step, which is 0 if the lids hide either flank.
    """
    view = View.centred(centre, _RADIUS / radius, (4 * _RADIUS, 4 * _RADIUS), landmarks.eye_roll(points))
    patch = np.log(cv2.GaussianBlur(view.cut(pixels)[0][..., 0].astype(np.float32), (0, 0), 0.8) + 10)
    outline = (view.from_picture(points[landmarks.OUTLINE]) - 2 * _RADIUS).astype(np.float32)
    rays = np.exp(2j * np.pi * np.arange(60) / 60)
    rays = rays[[cv2.pointPolygonTest(outline, (one.real, one.imag), True) > 1.2 for one in _RADIUS * rays]]
    if min((rays.real > 0).sum(), (rays.real < 0).sum()) < 3:
        return centre, radius, 0.0
    steps = np.linspace(-0.2, 0.2, 17) * _RADIUS
    x, y, growth = (axis.ravel() for axis in np.meshgrid(steps, steps[3:-3], steps[2:-2]))

    def ring(offset: float) -> np.ndarray:
        places = (x + 1j * y)[:, None] + (_RADIUS + growth[:, None] + offset) * rays + (2 * _RADIUS - 0.5) * (1 + 1j)
        return cv2.remap(patch, places.real.astype(np.float32), places.imag.astype(np.float32), cv2.INTER_LINEAR)

    # Steps are capped, so that a glint or a lash cannot outvote the rest of the circle.
    step = np.clip(ring(1.25) - ring(-1.25), -0.25, 0.4).mean(1)
    best = np.argmax(step - 0.7 * (x**2 + 2 * y**2 + growth**2) / _RADIUS**2)
    found = view.to_picture(np.array([x[best], y[best]]) + 2 * _RADIUS)
    return found, (_RADIUS + growth[best]) / view.scale, float(step[best])


def _brightness(pixels: np.ndarray, eye: TrainingEye) -> float:
    level = View.centred(boxes.centres(eye.box), 24 / box_width(eye), (24, 64), eye.roll).cut(pixels)[0].max(2)
    return np.percentile(level[27:37], 80) / (np.percentile(level[54:], 60) + 1)
