import socket
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from meleye import InputError
from meleye.io import video
from meleye.io.video import Camera, VideoFile, open_video, writing_video

PICTURE = np.zeros((48, 64, 3), np.uint8)
PICTURE[:24, :32], PICTURE[:24, 32:], PICTURE[24:, :32] = (220, 30, 30), (30, 220, 30), (30, 30, 220)
EVEN = [Fraction(n, 25) for n in range(50)]


def encode(path, times, codec="h264", tick=Fraction(1, 25), rate=25, noise=0, options=None, prepare=None):
    """A file made without meleye's writer, with B-frames where the codec has them."""
    rng = np.random.default_rng(0)
    with av.open(f"file:{path}", "w", options=options or {}) as container:
        stream = container.add_stream(codec, rate, width=64, height=48)
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.codec_context.time_base = tick
        if prepare:
            prepare(stream)
        for seconds in times:
            pixels = PICTURE + rng.integers(0, noise + 1, PICTURE.shape, np.uint8)
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts, frame.time_base = round(seconds / tick), tick
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def times_of(path):
    return [frame.seconds for frame in VideoFile(path)]


def difference(picture, expected):
    assert picture.shape == expected.shape
    return np.abs(picture.astype(int) - expected).mean()


@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.mkv", "a.avi", "a.ts", "a.h264"])
def test_ntsc_rate_is_not_rounded_to_30(tmp_path, name):
    rate = Fraction(30000, 1001)
    source = VideoFile(encode(tmp_path / name, [n / rate for n in range(120)], tick=1 / rate, rate=rate))
    assert [frame.seconds for frame in source] == pytest.approx(np.arange(120) * 1001 / 30000, abs=6e-4)
    assert source.damage is None


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "h264"), ("a.mkv", "h264"), ("a.webm", "libvpx")])
def test_variable_rate_gives_each_frames_own_time(tmp_path, name, codec):
    times = np.cumsum([0, *np.random.default_rng(0).choice([0.01, 0.033, 0.1, 0.9], 30)])
    source = VideoFile(encode(tmp_path / name, times, codec, tick=Fraction(1, 1000)))
    assert [frame.seconds for frame in source] == pytest.approx(times, abs=1e-3)
    assert source.damage is None


def test_joined_recordings_carry_on_in_time(tmp_path):
    path = encode(tmp_path / "a.ts", EVEN)
    path.write_bytes(2 * path.read_bytes())
    assert times_of(path) == pytest.approx(np.arange(100) / 25)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("turns", [0, 1, 2, 3])
def test_phone_rotation_is_applied(tmp_path, turns, mirror):
    path = encode(tmp_path / "a.mp4", EVEN[:2], prepare=lambda s: s.set_display_rotation(90 * turns, hflip=mirror))
    shown = np.rot90(PICTURE, turns)  # FFmpeg counts anticlockwise, and flips afterwards
    assert all(difference(f.picture, shown[:, ::-1] if mirror else shown) < 8 for f in VideoFile(path))
    if not mirror:
        assert difference(cv2.VideoCapture(str(path)).read()[1][..., ::-1], shown) < 8  # a second opinion


def test_wide_pixels_are_made_square(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    frame = next(iter(VideoFile(encode(tmp_path / "a.mp4", EVEN[:2], prepare=widen))))
    assert difference(frame.picture, cv2.resize(PICTURE, (96, 48))) < 8


def test_deep_grey_with_few_bits_used_is_not_black(tmp_path):
    ramp = np.tile(np.linspace(0, 1023, 64).astype(np.uint16), (48, 1))
    with av.open(str(tmp_path / "a.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 25, width=64, height=48, pix_fmt="gray16le")
        container.mux(stream.encode(av.VideoFrame.from_ndarray(ramp, format="gray16le")) + stream.encode(None))
    assert difference(next(iter(VideoFile(tmp_path / "a.mkv"))).picture[..., 0], ramp / 4) < 1


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "h264"), ("a.mkv", "h264"), ("a.avi", "mjpeg")])
def test_cut_off_file_gives_what_can_be_read_and_says_so(tmp_path, capfd, name, codec):
    path = encode(tmp_path / name, EVEN, codec, noise=30, options={"movflags": "faststart"} if "mp4" in name else {})
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    source = VideoFile(path)
    times = [frame.seconds for frame in source]
    assert 10 < len(times) < 40
    assert times[:10] == pytest.approx(np.arange(10) / 25)
    assert name in source.damage
    assert "cut off" in source.damage
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("name", ["Sánchez 眼.MP4", "http:a.mp4", "a%d.mp4"])
def test_any_name_is_a_file(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "a.mp4", EVEN[:3]).rename(name)
    assert len(list(open_video(name))) == 3


def test_unusable_files_are_named(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.txt").write_text("Not a video.\n" * 500)
    (tmp_path / "no_index.mp4").write_bytes(encode(tmp_path / "a.mp4", EVEN, noise=30).read_bytes()[:3000])
    (tmp_path / "folder").mkdir()
    for name in ("empty.mp4", "notes.txt", "no_index.mp4", "folder", "missing.mp4"):
        with pytest.raises(InputError, match=name):
            list(VideoFile(tmp_path / name))


def test_huge_frames_are_refused_by_the_header(tmp_path, monkeypatch):
    monkeypatch.setattr(video, "MAX_FRAME_PIXELS", 1000)
    with pytest.raises(InputError, match="Scale it down"):
        VideoFile(encode(tmp_path / "a.mp4", EVEN[:2]))


def test_neither_an_address_nor_a_playlist_reaches_a_network(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        playlist = tmp_path / "a.m3u8"
        playlist.write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n")
        for source in (address, playlist):
            with pytest.raises(InputError):
                list(open_video(source))
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.fixture
def camera(monkeypatch):
    """Stands in for OpenCV's cameras: number 1 gives three frames, and the others none."""

    class Capture:
        released = False

        def __init__(self, number):
            self.frames = [PICTURE[..., ::-1].copy()] * 3 if number == 1 else []

        def read(self):
            return (True, self.frames.pop()) if self.frames else (False, None)

        def release(self):
            Capture.released = True

    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    return Capture


def test_camera_frames_are_rgb_and_timed_as_they_arrive(camera, monkeypatch):
    monkeypatch.setattr(video.time, "perf_counter", iter([7.0, 7.1, 7.5, 8.0]).__next__)
    source = open_video("1")
    frames = list(source)
    assert [frame.seconds for frame in frames] == pytest.approx([0, 0.1, 0.5])
    assert (frames[0].picture == PICTURE).all()
    assert camera.released
    assert "stopped" in source.damage


def test_missing_camera_is_named(camera):
    with pytest.raises(InputError, match="Camera 7"):
        list(Camera(7))
    assert camera.released


@pytest.mark.parametrize("suffix", video.VIDEO_OUTPUTS)
def test_written_video_keeps_times_and_colours_at_odd_sizes(tmp_path, suffix):
    path, times = tmp_path / f"out{suffix}", [0, 0.04, 0.08, 0.4, 0.44, 1.0]
    with writing_video(path, Fraction(25)) as writer:
        for seconds in times:
            writer.write(PICTURE[:47, :63], seconds)
        assert not path.exists()
    assert times_of(path) == pytest.approx(times, abs=1e-3)
    capture = cv2.VideoCapture(str(path))
    assert all(difference(capture.read()[1][..., ::-1], PICTURE) < 8 for _ in times)
    assert list(tmp_path.iterdir()) == [path]


def test_a_frame_of_another_size_is_scaled_to_the_first(tmp_path):
    with writing_video(tmp_path / "a.mp4", Fraction(25)) as writer:
        writer.write(PICTURE, 0)
        writer.write(cv2.resize(PICTURE, (128, 96)), 0.04)
    assert [difference(frame.picture, PICTURE) < 8 for frame in VideoFile(tmp_path / "a.mp4")] == [True, True]
