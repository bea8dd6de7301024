"""The report, and the timeline that it plots."""

import re
from html.parser import HTMLParser
from types import SimpleNamespace

import numpy as np
import pytest

from meleye import Eyes
from meleye.core.measurements import Ellipse, Gaze
from meleye.inference.blinks import BlinkCounter
from meleye.reports import timeline as timelines
from meleye.reports.recording import _shut_share, render_report
from meleye.reports.timeline import Timeline


def eye(number=1, pupil=20.0, is_open=True):
    return SimpleNamespace(
        id=number,
        person=number,
        side="left" if number % 2 else "right",
        open=is_open,
        pupil=Ellipse((0, 0), pupil, pupil, 0) if pupil and is_open else None,
        gaze=Gaze(5, -3) if is_open else None,
        openness=0.3 if is_open else 0.02,
    )


def watch(frames, rate=30, name="a.mp4", warning=None):
    counter, timeline = BlinkCounter(), Timeline()
    for index, eyes in enumerate(frames):
        for listener in (counter, timeline):
            listener.update(Eyes(eyes, (1, 1)), index / rate)
    return {"video": name, "warning": warning, **counter.summary()}, timeline


def parse(page):
    """The page's tags with their attributes, and its texts."""
    parser, tags, texts = HTMLParser(), [], []
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.handle_data = texts.append
    parser.feed(page)
    return tags, texts


def test_a_short_video_keeps_every_frame():
    sizes = [20, 21, None, 23]
    curve = watch([eye(pupil=size)] for size in sizes)[1].curve(1, "pupil")
    np.testing.assert_allclose(curve.mean, np.array(sizes, float))
    np.testing.assert_allclose(curve.seconds, np.arange(4) / 30)


def test_a_long_video_keeps_means_and_extremes(monkeypatch):
    monkeypatch.setattr(timelines, "MAX_BINS", 50)
    curve = watch([eye(pupil=99 if n == 1234 else 20 + n / 300)] for n in range(3000))[1].curve(1, "pupil")
    assert 25 <= len(curve.mean) <= 50
    assert (curve.low.min(), curve.high.max()) == (20, 99)
    assert np.median(np.abs(curve.mean - 20 - curve.seconds / 10)) < 1e-9


def test_time_out_of_view_breaks_the_line():
    curve = watch([[eye()]] * 5 + [[]] * 30 + [[eye()]] * 5)[1].curve(1, "openness")
    assert np.flatnonzero(np.isnan(curve.mean)).tolist() == [5]


def test_a_passing_crowd_does_not_push_out_the_eye_that_stays():
    summary, timeline = watch([eye(1), eye(2 + n)] for n in range(300))
    assert len(timeline.ids) == timelines.MAX_EYES
    assert 1 in timeline.ids
    assert "100 of 301 eyes" in render_report(summary, timeline)


def test_blinks_are_marked_where_they_happen():
    summary, _ = watch([eye(is_open=not 30 <= n < 36)] for n in range(121))
    share = _shut_share(summary["eyes"], 4)
    assert np.flatnonzero(share > 0.5)[[0, -1]] / len(share) * 4 == pytest.approx([1, 1.2], abs=0.01)


def test_the_page_stands_alone_and_a_name_stays_text():
    name = "<script>alert(1){0}.mp4"
    frames = ([eye(1, is_open=n != 15), eye(2)] for n in range(61))
    page = render_report(*watch(frames, name=name, warning=f"{name} is cut off."))
    tags, texts = parse(page)
    assert {f"Eyes in {name}", f"{name} is cut off.", "Pupil diameter", "Openness", "Gaze, sideways"} <= set(texts)
    assert {"30.0", "1.7%", "0.50"} <= set(texts)  # the rate, PERCLOS and the blink's start
    assert not {"script", "link", "iframe"} & {tag for tag, _ in tags}
    links = [value for _, attributes in tags for key, value in attributes.items() if re.search("href|src", key)]
    assert links
    assert all(link.startswith(("#", "data:")) for link in links)


def test_a_long_closure_and_the_time_not_seen_are_on_the_page():
    _, texts = parse(render_report(*watch([[eye()]] * 30 + [[eye(is_open=False)]] * 135 + [[]] * 61)))
    assert "4.50" in texts
    assert any("No eye was seen for 2.0 seconds" in text for text in texts)


def test_what_was_not_seen_is_said():
    assert "No eyes were found" in render_report(*watch([[]] * 3))
    assert "edge cannot be seen" in render_report(*watch([[eye(pupil=None)]]))


def test_hours_of_video_make_a_small_page():
    rng = np.random.default_rng(0)
    frames = ([eye(k, rng.uniform(15, 25), is_open=n % 4 != 1) for k in (1, 2)] for n in range(3 * 3600))
    page = render_report(*watch(frames, rate=1))
    assert len(page) < 1_500_000
    assert "of 5,400" in page
