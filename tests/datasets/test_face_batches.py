from pathlib import Path

import numpy as np
import pytest

from meleye.core.anchors import Target
from meleye.core.errors import InputError
from meleye.core.labels import LabelledImage
from meleye.datasets import face_pipeline
from meleye.io.images import write_image
from meleye.pipelines import face_mosaic


def bright_disc():
    y, x = np.mgrid[:200, :300] + 0.5
    pixels = np.repeat(255 * (np.hypot(x - 90, y - 120) < 30)[..., None], 3, axis=2).astype(np.uint8)
    return LabelledImage(Path("disc.png"), faces=np.array([[60.0, 90, 120, 150]]), pixels=pixels)


def test_boxes_move_with_the_pixels(monkeypatch):
    monkeypatch.setattr(face_mosaic, "_occlude", lambda *_: None)
    monkeypatch.setattr(face_mosaic, "_PASTED_SHARE", 0)
    mosaics = face_mosaic.FaceMosaics([bright_disc()], 256, 20)
    shares = []
    for seed in range(25):
        pixels, labels = mosaics.draw(np.random.default_rng(seed))
        for x, y, width, height, _ in labels[labels[:, Target.KIND] == Target.FACE]:
            left, top, right, bottom = np.rint([x - width / 2, y - height / 2, x + width / 2, y + height / 2])
            inside = pixels[int(top) : int(bottom), int(left) : int(right)].mean(-1)
            shares.append((inside > inside.max() / 2).mean())
    assert len(shares) > 50
    assert np.median(shares) == pytest.approx(np.pi / 4, abs=0.02)
    assert min(shares) > 0.6


def test_a_pasted_head_gets_its_own_box(monkeypatch):
    monkeypatch.setattr(face_mosaic, "_occlude", lambda *_: None)
    monkeypatch.setattr(face_mosaic, "_PASTED_SHARE", 1)
    monkeypatch.setattr(face_mosaic, "_GRID_ODDS", (1, 0, 0))
    mosaics = face_mosaic.FaceMosaics([bright_disc()], 256, 20)
    shares = []
    for seed in range(40):
        pixels, labels = mosaics.draw(np.random.default_rng(seed))
        if len(labels) == 2 and labels[1, Target.KIND] == Target.FACE:  # a picture has one disc
            x, y, width, height, _ = labels[1]
            middle = pixels[int(y - height / 4) : int(y + height / 4), int(x - width / 4) : int(x + width / 4)]
            shares.append((middle.mean(-1) > pixels.mean(-1).max() / 2).mean())
    assert len(shares) > 5
    assert np.median(shares) == 1


def test_small_faces_and_ignored_regions_are_never_targets():
    image = bright_disc()
    image.faces, image.ignore = np.array([[10.0, 10, 16, 16], [50, 50, 50, 40]]), image.faces
    mosaics = face_mosaic.FaceMosaics([image], 256, 20)
    labels = np.concatenate([mosaics.draw(np.random.default_rng(seed))[1] for seed in range(10)])
    assert set(labels[:, Target.KIND]) == {Target.IGNORED}


def test_a_run_resumes_with_the_same_batches_from_disk_or_memory(tmp_path):
    image = bright_disc()
    write_image(tmp_path / "disc.png", image.pixels)
    on_disk = LabelledImage(tmp_path / "disc.png", faces=image.faces)
    data = face_pipeline([image], batch_size=2, steps=2, size=128, seed=3)
    batches = [*data.as_numpy_iterator(), *data.as_numpy_iterator()]
    resumed = face_pipeline([on_disk], batch_size=2, steps=1, size=128, seed=3, first_step=3)
    np.testing.assert_equal(next(resumed.as_numpy_iterator()), batches[3])
    assert not np.array_equal(batches[0][0], batches[2][0])
    assert on_disk.pixels is None


def test_labels_without_faces_are_refused():
    with pytest.raises(InputError, match="no faces"):
        face_pipeline([LabelledImage(Path("a.jpg"), pixels=bright_disc().pixels)])
