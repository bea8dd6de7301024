"""The tracker's reasoning, against a scripted detector that knows the truth; then the whole, with the network."""

import math
import pickle
import tracemalloc
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from meleye import DetectorSettings, EyeDetector, EyeTracker, InputError, TrackerSettings, samples
from meleye.core import landmarks
from meleye.datasets import EyeScene, render_eye
from meleye.inference.detection import Detection

RATE = 30
WALL = cv2.resize(np.random.default_rng(0).integers(0, 255, (24, 32, 3), np.uint8), (640, 480))


def eye(x, y=200, left=0.9, lid=0.2, pupil=0.07, score=0.9, glasses=0.1, width=50):
    """`lid` and `pupil` are heights above the corners in eye widths. The lower lid is 0.1 below them."""
    points, along = np.zeros((29, 2)), np.arange(1, 8) / 8
    points[[landmarks.INNER_CORNER, landmarks.OUTER_CORNER], 0] = -0.5, 0.5
    for rows, height in ((landmarks.UPPER_LID, lid), (landmarks.LOWER_LID, -0.1)):
        points[rows] = np.column_stack([along - 0.5, -4 * height * along * (1 - along)])
    centre = points[landmarks.PUPIL_CENTRE] = np.array([0, -pupil])
    points[landmarks.PUPIL_RIM] = landmarks.rim_points(centre, (0.08, 0.08), 0, 0)
    points[landmarks.IRIS_RIM] = landmarks.rim_points(centre, (0.21, 0.21), 0, 0)
    points = points * width + (x, y)
    box, is_open = landmarks.eye_box(points), landmarks.open_probability(points)
    return Detection(
        complex(x, y), 1.16 * width, 0, score, 0, left, box=box, points=points, glasses=glasses, open=is_open
    )


def face(x=300, y=200, **state):
    return [eye(x - 55, y, left=0.1, **state), eye(x + 55, y, left=0.9, **state)]


class Scripted:
    threshold, channel_order, max_people, settings = 0.5, "rgb", None, DetectorSettings()

    def __init__(self):
        self.eyes, self.searches = [], 0

    def search(self, picture, region=None, known=()):
        self.searches += 1
        found = [replace(eye) for eye in self.eyes if eye.score >= self.threshold]
        return [next((old for old in known if old.centre == eye.centre), eye) for eye in found]

    def zoom(self, picture, window, size):
        near = [eye for eye in self.eyes if abs(eye.centre - window.centre) < 0.5 * window.width]
        return replace(near[0]) if near else eye(window.centre.real, window.centre.imag, score=0.01)


def picture_of(eyes):
    """Each eye is a dark opening between its lids."""
    outlines = [eye.points[landmarks.OUTLINE].round().astype(np.int32) for eye in eyes]
    return cv2.fillPoly(WALL.copy(), outlines, (0, 0, 0))


def play(script, **options):
    """The results for each frame's true eyes, and the tracker."""
    tracker, results = EyeTracker(detector=Scripted(), **options), []
    for number, eyes in enumerate(script):
        tracker.detector.eyes = eyes
        results.append(tracker.update(picture_of(eyes), number / RATE))
    return results, tracker


def shut_frames(results):
    return [number for number, eyes in enumerate(results) if not eyes[0].open]


def test_a_moving_face_keeps_its_ids_and_the_frame_is_seldom_searched():
    results, tracker = play(face(150 + 3 * n) for n in range(120))
    assert all(eyes.ids.tolist() == [1, 2] and eyes.sides.tolist() == ["right", "left"] for eyes in results)
    assert tracker.detector.searches <= 10


def persons(eyes):
    return [eye.person for eye in eyes]


def test_a_newcomer_is_seen_within_half_a_second_as_another_person():
    results, _ = play([face()] + [face() + face(y=420)] * 15)
    assert (results[-1].ids.tolist(), persons(results[-1])) == ([1, 2, 3, 4], [1, 1, 2, 2])


def test_an_eye_that_was_long_hidden_joins_its_person_again():
    results, _ = play([face()] * 5 + [face()[:1]] * 120 + [face()] * 15)
    assert (results[-1].ids.tolist(), persons(results[-1])) == ([1, 3], [1, 1])


def test_the_far_eye_of_a_turned_head_is_not_listed():
    near = eye(355)
    results, _ = play([eye(245 + n, left=0.1, width=max(15, 50 - n)), near] for n in range(50))
    assert (results[-1].ids.tolist(), persons(results[-1])) == ([2], [1])


def test_a_third_eye_in_a_face_is_not_followed():
    results, _ = play([[*face(), eye(290, 290, width=25, score=0.6)]] * 3)
    assert results[-1].ids.tolist() == [1, 2]


def test_reset_and_settings():
    results, tracker = play([face()] + [[]] * 120 + [face()], settings=TrackerSettings(lost_time=10))
    assert results[-1].ids.tolist() == [1, 2]
    tracker.reset()
    assert persons(tracker.update(WALL, 5)) == [2, 2]


@pytest.mark.parametrize("shift", [15, 60, 110, -110, 250])  # 110 puts one eye just where the other was
def test_a_jump_keeps_the_ids_and_leaves_no_lag(shift):
    # These drawn eyes are exactly alike, so only the network can tell one from the other.
    results, _ = play([face()] * 10 + [face(300 + shift)], settings=TrackerSettings(crop_interval=0))
    assert results[-1].ids.tolist() == [1, 2]
    assert results[-1].boxes == pytest.approx(np.array([true.box for true in face(300 + shift)]), abs=0.1)


def test_open_is_false_from_when_the_lid_covers_half_the_pupil():
    lids = [0.2] * 10 + [0.12, 0.09, 0.06, -0.1, 0.06, 0.12, 0.2]  # the pupil's centre stays at 0.07
    results, _ = play([eye(300, lid=lid, pupil=min(0.07, (lid - 0.1) / 2 + 0.02))] for lid in lids)
    assert shut_frames(results) == [12, 13, 14]
    assert results[13][0].pupil is results[13][0].iris is None


def test_looking_down_and_narrow_eyes_are_no_blinks():
    down = [[eye(300, lid=0.2 - 0.11 * share, pupil=0.07 - 0.1 * share)] for share in np.linspace(0, 1, 4)]
    assert shut_frames(play([down[0]] * 10 + down + [down[-1]] * 10)[0]) == []
    narrow = [[eye(300, lid=lid, pupil=-0.02)] for lid in [0.07, 0.04] * 10]
    assert shut_frames(play(narrow)[0]) == []


def test_a_wavering_lid_is_one_closure():
    lids = [0.2] * 5 + [0.065, 0.075] * 5 + [0.2]
    assert shut_frames(play([eye(300, lid=lid)] for lid in lids)[0]) == list(range(5, 15))


@pytest.mark.parametrize("hidden", [[], face(lid=-0.1, score=0.3)], ids=["lost", "faint and lid-like"])
def test_an_eye_that_is_hidden_is_not_listed(hidden):
    results, _ = play([face()] * 5 + [hidden] * 6 + [face()] * 2)
    assert [eyes.ids.tolist() for eyes in results] == [[1, 2]] * 5 + [[]] * 6 + [[1, 2]] * 2


def test_a_lid_that_does_not_move_does_not_blink():
    results, _ = play([replace(eye(300), open=answer)] for answer in [0.6, 0.3, 0.2, 0.7] * 5)
    assert shut_frames(results) == []


@pytest.mark.parametrize(("absence", "ids"), [(30, [1, 2]), (120, [3, 4])])
def test_someone_who_leaves_is_remembered_a_while(absence, ids):
    results, _ = play([face()] * 5 + [[]] * absence + [face(330)] * 4)
    assert not any(results[5:-4])
    assert results[-1].ids.tolist() == ids


def test_a_lost_eyes_id_does_not_pass_to_the_other_eye():
    results, _ = play([face()[:1]] * 3 + [face()[1:]] * 3)
    assert results[-1].ids.tolist() == [2]


def test_side_and_glasses_are_voted():
    doubts = [n % 5 == 4 for n in range(30)]
    results, _ = play([eye(300, left=0.01 if doubt else 0.9, glasses=0.1 if doubt else 0.9)] for doubt in doubts)
    assert all(eyes[0].side == "left" and eyes[0].glasses for eyes in results)


def test_glasses_taken_off_are_noticed():
    results, _ = play([[eye(300, glasses=0.99)]] * 300 + [[eye(300, glasses=0.01)]] * 90)
    assert not results[-1][0].glasses


def test_eyes_shut_from_the_start_are_listed():
    results, _ = play([face(lid=-0.1)])
    assert [(eye.side, eye.open) for eye in results[0]] == [("right", False), ("left", False)]


def test_something_that_never_again_looks_like_an_eye_is_dropped():
    results, _ = play([[eye(300)]] + [[eye(300, score=0.3)]] * 120)
    assert results[30]
    assert not results[-1]


def test_mirrored_swaps_the_sides_and_leaves_the_places():
    (plain,), (selfie,) = play([face()])[0], play([face()], mirrored=True)[0]
    assert selfie.sides.tolist() == ["left", "right"]
    assert (selfie.landmarks == plain.landmarks).all()


def test_odd_times_and_sizes():
    _, tracker = play([face()] * 3)
    assert tracker.update(WALL, 2 / RATE).ids.tolist() == [1, 2]  # the same time again
    assert tracker.update(WALL, 0).ids.tolist() == [3, 4]
    assert tracker.update(WALL[:400], 1).ids.tolist() == [5, 6]
    with pytest.raises(InputError, match="seconds"):
        tracker.update(WALL, math.nan)


def test_memory_is_flat_while_people_come_and_go():
    _, tracker = play([])
    people, held = [face(150, 100), [], face(500, 400), []], []
    tracemalloc.start()
    for number in range(600):
        tracker.detector.eyes = people[number // 3 % 4]
        tracker.update(WALL, number)
        held.append(tracemalloc.get_traced_memory()[0] if number % 120 == 119 else 0)
    tracemalloc.stop()
    assert held[599] - held[239] < 30_000


SCENE = EyeScene(size=(320, 240), width=150, side="left")


def rendered(**changes):
    return render_eye(replace(SCENE, **changes)).pixels


@pytest.mark.parametrize("infrared", [False, True])
def test_a_rendered_blink(infrared):
    tracker, closures = EyeTracker(), [0] * 6 + [0.8, 1, 1, 0.8] + [0] * 4
    results = [tracker.update(rendered(closure=c, infrared=infrared, seed=n), n / RATE) for n, c in enumerate(closures)]
    assert all(eyes.ids.tolist() == [1] for eyes in results)
    assert shut_frames(results) == [6, 7, 8, 9]


def test_eyes_that_shut_as_the_light_dims_are_shut():
    tracker, frames = EyeTracker(), [rendered(width=70)] * 3 + [rendered(width=70, closure=1) // 2] * 2
    assert shut_frames([tracker.update(frame, n / RATE) for n, frame in enumerate(frames)]) == [3, 4]


def test_a_blurred_frame_is_not_a_shut_eye():
    sharp = np.asarray(Image.open(samples.PHOTOGRAPH).crop((140, 30, 310, 200)).resize((340, 340)))
    tracker = EyeTracker()
    frames = [sharp] * 3 + [cv2.blur(sharp, (length, 1)) for length in (15, 25, 35)] + [sharp] * 2
    results = [tracker.update(frame, n / RATE) for n, frame in enumerate(frames)]
    assert all(eye.open for eyes in results for eye in eyes)
    assert results[-1].ids.tolist() == [1, 2]


def test_a_still_eye_with_noise_is_steady_and_a_jump_has_no_lag():
    rng, picture = np.random.default_rng(0), rendered(width=70, noise=0)
    shifted = [picture] * 40 + [np.roll(picture, 45, axis=1)]
    frames = [(frame + rng.normal(0, 6, frame.shape)).clip(0, 255).astype(np.uint8) for frame in shifted]
    tracker, detector = EyeTracker(), EyeDetector()
    tracked = np.array([tracker.update(frame, n / RATE).landmarks[0] for n, frame in enumerate(frames)])
    single = np.array([detector(frame).landmarks[0] for frame in frames[15:40]])
    assert np.abs(np.diff(tracked[15:40], axis=0)).mean() < 0.6 * np.abs(np.diff(single, axis=0)).mean()
    assert np.linalg.norm(tracked[40] - (45, 0) - tracked[39], axis=1).mean() < 0.03 * 70


def test_a_selfie_gives_the_persons_own_gaze():
    picture = rendered(yaw=25)
    plain, selfie = EyeTracker().update(picture)[0], EyeTracker(mirrored=True).update(picture[:, ::-1])[0]
    assert min(plain.gaze.yaw, selfie.gaze.yaw) > 5


def test_bgr_frames_and_a_pickled_tracker_give_the_same():
    picture, tracker, bgr = rendered(), EyeTracker(), EyeTracker(channel_order="bgr")
    assert (tracker.update(picture, 0).landmarks == bgr.update(picture[..., ::-1], 0).landmarks).all()
    copy, later = pickle.loads(pickle.dumps(tracker)), rendered(yaw=10)
    assert copy.update(later, 0.1).to_dict() == tracker.update(later, 0.1).to_dict()


@pytest.mark.parametrize("shape", [(1, 1, 3), (8, 10000, 3), (240, 320)])
def test_blank_frames_have_no_eyes(shape):
    tracker = EyeTracker()
    assert [len(tracker.update(np.zeros(shape, np.uint8), n)) for n in range(2)] == [0, 0]


def pupils(scenes, **options):
    tracker = EyeTracker(**options)
    eyes = [tracker.update(rendered(**scene), n / RATE)[0] for n, scene in enumerate(scenes)]
    return np.array([eye.pupil.diameter if eye.pupil else np.nan for eye in eyes])


def test_an_infrared_pupil_is_followed_in_every_frame():
    dilations = np.linspace(0.45, 0.33, 15).tolist()  # as fast as a pupil answers a flash
    sizes = pupils({"infrared": True, "dilation": dilation} for dilation in dilations)
    assert sizes / sizes[0] == pytest.approx(np.divide(dilations, 0.45), abs=0.02)


def test_a_pupil_that_changes_impossibly_fast_is_kept_with_less_confidence():
    tracker, dilations = EyeTracker(), [0.3, 0.3, 0.36, 0.36]
    eyes = [tracker.update(rendered(dilation=dilation), n / RATE)[0] for n, dilation in enumerate(dilations)]
    assert [eye.pupil.diameter / eyes[0].pupil.diameter for eye in eyes] == pytest.approx([1, 1, 1.2, 1.2], abs=0.03)
    assert [eye.pupil_confidence > 0.6 for eye in eyes] == [True, True, False, True]


def test_no_pupil_size_is_spoilt_by_the_lid_in_a_blink():
    closures = [0] * 3 + [0.2, 0.35, 0.5, 1, 0.5, 0.35, 0.2] + [0] * 8
    sizes = pupils({"infrared": True, "dilation": 0.5, "closure": closure} for closure in closures)
    assert np.nanmax(np.abs(sizes / sizes[0] - 1)) < 0.03
    assert not np.isnan(sizes[-1])


def test_an_iris_without_a_pupil_rides_along_between_measurements():
    tracker = EyeTracker()
    for number, yaw in enumerate([0, 0, 5, 10, 15, 15]):
        picture = rendered(width=40, yaw=yaw, centre=(150 + 2 * number, 120))
        (quick,), (exact,) = tracker.update(picture, number / RATE), tracker.detector(picture)
        assert quick.open
        assert quick.iris.centre == pytest.approx(exact.iris.centre, abs=0.05 * 40)
        assert quick.gaze.yaw == pytest.approx(exact.gaze.yaw, abs=8)
