from pathlib import Path

import numpy as np

import meleye
from meleye.core import boxes
from meleye.core.labels import LabelledImage
from meleye.io.images import read_image


def test_only_an_unlabelled_face_is_mined_and_a_labelled_one_beside_it_is_ignored():
    from face_mining import mine_false_faces

    head = read_image(meleye.samples.PHOTOGRAPH)[20:210, 150:300]
    pixels = np.pad(np.hstack([head, head]), ((0, 0), (300, 0), (0, 0)), constant_values=110)
    found = meleye.FaceDetector()(pixels).boxes
    labelled, unlabelled = found[np.argsort(found[:, 0])]
    crop, *_ = mine_false_faces(None, [LabelledImage(Path("two.png"), faces=labelled[None], pixels=pixels)])

    seen = meleye.FaceDetector()(crop.pixels).boxes
    assert (len(seen), len(crop.faces)) == (2, 0)
    assert sorted(boxes.iou(seen, crop.ignore)[:, 0] > 0.7) == [False, True]
    both = LabelledImage(Path("two.png"), faces=np.stack([labelled, unlabelled]), pixels=pixels)
    assert not mine_false_faces(None, [both])
