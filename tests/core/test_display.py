from xml.etree import ElementTree

import numpy as np

from meleye.core.display import eyes_html, faces_html
from meleye.core.measurements import Ellipse
from meleye.core.results import Eye, Eyes


def test_an_eye_is_a_row_that_shows_only_what_was_measured():
    eye = Eye(
        box=np.array([10, 20, 110, 60.0]),
        score=0.987,
        landmarks=np.zeros((29, 2)),
        side="left",
        side_probability=1,
        glasses=False,
        glasses_probability=1,
        open=True,
        open_probability=1,
        iris=Ellipse((60, 40), 41.0, 38.0, 0),
    )
    _, row = ElementTree.fromstring(eyes_html(Eyes([eye], (640, 480))))
    assert [cell.text for cell in row[1:]] == ["left", "0.99", "no", "yes", "10, 20, 110, 60", "41.0", "–", "–"]
    assert [ellipse.get("rx") for ellipse in row.iter("ellipse")] == ["20.5"]


def test_empty_results_say_so():
    assert "No eyes" in eyes_html(Eyes([], (1, 1)))
    assert "No faces" in faces_html(np.zeros((0, 4)), np.zeros(0))
