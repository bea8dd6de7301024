"""The renderer's labels against its own pixels, and its optics against published figures."""

import math
from importlib import import_module
from pathlib import Path

import cv2
import numpy as np
import pytest

from meleye.core import landmarks
from meleye.datasets import EyeScene, render_eye
from meleye.pipelines.tile import for_training


@pytest.fixture
def portrait():
    """Two flat-rendered eyes, 60 pixels wide, on a round face whose nose stands an eye's width forward."""
    halves = [
        render_eye(EyeScene(size=(130, 300), width=60, centre=(x, 130), side=side, infrared=False))
        for x, side in ((65, "right"), (65, "left"))
    ]
    halves[1].eyes[0].box[::2] += 130
    halves[1].eyes[0].landmarks[:, 0] += 130
    halves[0].eyes += halves[1].eyes
    x, y = np.random.default_rng(0).uniform([0, 0], [260, 300], (478, 2)).T
    z = ((x - 130) ** 2 + (y - 150) ** 2) / 500 - 75 * np.exp(-(((x - 130) / 22) ** 2) - ((y - 150) / 60) ** 2)
    pixels, eyes = np.hstack([half.pixels for half in halves]), for_training(halves[0]).eyes
    return import_module("open_data.labelling").Portrait(Path("a.jpg"), eyes, pixels=pixels, mesh=np.c_[x, y, z])


@pytest.fixture
def shoot(portrait):
    def render(**fields):
        shot = import_module("engine.shots").Shot(**{"lashes": 0, "glints": 0, "closure": -0.4} | fields)
        return import_module("engine.render").render(portrait, shot, np.random.default_rng(1))

    return render


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(("camera", "gaze"), [((0, 0), (0, 0)), ((25, -30), (-5, 0)), ((-25, 10), (15, 5))])
def test_the_labelled_pupil_is_the_drawn_one(shoot, side, camera, gaze):
    image = shoot(side=side, camera=camera, gaze=gaze, distance=4, eye_width=200, size=(320, 240))
    (eye,) = image.eyes
    x, y = np.int32(eye.pupil.centre)
    grey = image.pixels[..., 0]
    dark = (grey < (int(grey[y, x]) + np.median(grey[np.int32(eye.landmarks[16, 1]), [x - 28, x + 28]])) / 2).view("u1")
    regions = cv2.connectedComponents(dark)[1]
    rows, columns = np.nonzero(regions == regions[y, x])
    assert math.dist((columns.mean() + 0.5, rows.mean() + 0.5), eye.pupil.centre) < 0.4
    assert len(rows) == pytest.approx(math.pi / 4 * eye.pupil.diameter * eye.pupil.minor_diameter, rel=0.08)
    inner, outer = eye.landmarks[[landmarks.INNER_CORNER, landmarks.OUTER_CORNER], 0]
    assert (eye.side, eye.visible, inner < outer) == (side, True, side == "left")


def test_the_cornea_enlarges_the_pupil_as_paraxial_optics_says(shoot):
    radius, index = 7.8, 1.336
    depth = radius - math.sqrt(radius**2 - 5.9**2)  # millimetres from the apex to the iris
    bent, straight = (shoot(refraction=one, dilation=0.3).eyes[0] for one in (index, 1.0001))
    assert bent.pupil.diameter / straight.pupil.diameter == pytest.approx(
        1 / (1 - depth * (index - 1) / (index * radius)), abs=0.01
    )
    assert bent.iris.diameter == pytest.approx(straight.iris.diameter)


def test_a_pupil_seen_from_aside_narrows_as_measured_in_people(shoot):
    """Mathur, Gehrmann and Atchison 2013: its width over its height is about cos(angle / 1.12)."""
    pupil = shoot(camera=(50, 0)).eyes[0].pupil
    assert pupil.minor_diameter / pupil.diameter == pytest.approx(math.cos(math.radians(50 / 1.12)), abs=0.04)


def test_gamma_lifts_the_shadows_and_moves_no_label(shoot):
    plain, pale = shoot(), shoot(gamma=0.5)
    lit = plain.pixels > 40  # darker levels are rounded too coarsely
    np.testing.assert_allclose(pale.pixels[lit], 255 * np.sqrt(plain.pixels[lit] / 255), atol=1.5)
    np.testing.assert_array_equal(pale.eyes[0].landmarks, plain.eyes[0].landmarks)


def test_a_shut_eye_has_no_rims(shoot):
    (eye,) = shoot(closure=1).eyes
    assert (eye.open, eye.pupil, eye.iris) == (False, None, None)


@pytest.mark.parametrize(("yaw", "far"), [(72, "right"), (-72, "left")])
def test_in_profile_the_far_eye_does_not_show(shoot, yaw, far):
    face = {"side": None, "gaze": None, "closure": 0, "eye_width": 40, "size": (288, 288)}
    assert all(eye.visible for eye in shoot(**face).eyes)
    assert {eye.side for eye in shoot(camera=(yaw, 0), **face).eyes if not eye.visible} == {far}


def test_random_shots_have_finite_boxes(portrait):
    shots, render = import_module("engine.shots"), import_module("engine.render").render
    rng = np.random.default_rng(0)
    draws = [shots.close_up, shots.close_up, shots.headset, shots.driver, shots.turned_face] * 5
    images = [render(portrait, draw(rng), rng) for draw in draws]
    assert all(np.isfinite(eye.box).all() for image in images for eye in image.eyes)
    assert len({image.pixels.tobytes() for image in images}) == 25
