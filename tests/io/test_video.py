import socket
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from meleye import InputError
from meleye.io import camera as camera_module
from meleye.io import video, video_file
from meleye.io.seeking import read_frame
from meleye.io.video import Camera, VideoFile, open_video, writing_video

PICTURE = np.zeros((48, 64, 3), np.uint8)
PICTURE[:24, :32], PICTURE[:24, 32:], PICTURE[24:, :32] = (220, 30, 30), (30, 220, 30), (30, 30, 220)
EVEN = [Fraction(n, 25) for n in range(50)]


def encode(path, times, codec="h264", tick=Fraction(1, 25), rate=25, noise=0, options=None, prepare=None):
    """A file made without meleye's writer, with B-frames where the codec has them."""
    rng = np.random.default_rng(0)
    with av.open(f"file:{path}", "w", options=options or {}) as container:
        stream = container.add_stream(codec, rate, width=64, height=48)
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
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
        capture = cv2.VideoCapture(str(path))  # a second opinion
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        assert difference(capture.read()[1][..., ::-1], shown) < 8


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
    monkeypatch.setattr(video_file, "MAX_FRAME_PIXELS", 1000)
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
    """Stands in for OpenCV's cameras: number 1 gives three frames, between reads that fail, and the others none."""

    class Capture:
        released = False

        def __init__(self, number):
            frame = PICTURE[..., ::-1].copy()
            self.frames = [None, frame, None, frame, None, None, frame] if number == 1 else []
            Capture.settings = {}

        def isOpened(self):
            return bool(self.frames)

        def set(self, setting, value):
            self.settings[setting] = value

        def get(self, setting):
            return min(self.settings.get(setting, 0), 60)

        def read(self):
            frame = self.frames.pop(0) if self.frames else None
            return frame is not None, frame

        def release(self):
            Capture.released = True

    monkeypatch.setattr(camera_module, "_PATIENCE", 0)
    monkeypatch.setattr(cv2, "VideoCapture", Capture)
    return Capture


def test_camera_frames_are_rgb_and_timed_as_they_arrive(camera, monkeypatch):
    monkeypatch.setattr(camera_module.time, "perf_counter", iter([7.0, 7.1, 7.5, 8.0]).__next__)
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


def test_a_camera_is_asked_for_a_size_and_a_rate_and_says_what_it_gives(camera):
    source = open_video(1, fps=120, size=(1280, 720))
    next(iter(source))
    asked = [camera.settings[n] for n in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FPS)]
    assert (asked, source.rate) == ([1280, 720, 120], 60)


@pytest.mark.parametrize("suffix", video.VIDEO_OUTPUTS)
def test_frames_that_come_faster_than_promised_keep_time(tmp_path, suffix):
    with writing_video(tmp_path / f"a{suffix}", Fraction(30)) as writer:
        for number in range(121):
            writer.write(PICTURE, number / 60)
    assert times_of(tmp_path / f"a{suffix}")[-1] == pytest.approx(2, abs=0.04)


def numbered(number):
    """A picture that shows its number in binary, whatever a codec does to it."""
    return np.repeat([255 * (number >> bit & 1) for bit in range(8)], 8)[None, :, None].astype(np.uint8) | 0 * PICTURE


def number_on(picture):
    return sum(int(value > 128) << bit for bit, value in enumerate(picture[24, 4::8, 0]))


def film(path, stamps, codec="h264", rate=25, sound=0, **options):
    """Numbered frames. Those of MJPEG get their stamps as they are stored, so that any are taken."""
    with av.open(str(path), "w", options={"movflags": "faststart"} if path.suffix == ".mp4" else {}) as container:
        pixels = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream = container.add_stream(codec, rate, options, width=64, height=48, pix_fmt=pixels)
        if sound:
            audio = container.add_stream("mp2" if path.suffix in (".asf", ".avi") else "aac", 48000, layout="mono")
        for number, stamp in enumerate(stamps):
            frame = av.VideoFrame.from_ndarray(numbered(number) ^ np.roll(PICTURE // 8, number), format="rgb24")
            frame.pts = number if codec == "mjpeg" else stamp
            for packet in stream.encode(frame):
                if codec == "mjpeg":
                    packet.pts, packet.dts = stamp, min(stamps[number:])
                container.mux(packet)
            for part in range(sound):  # as many times as long as the video
                wave = av.AudioFrame.from_ndarray(np.zeros((1, 1920), np.float32), format="fltp", layout="mono")
                wave.sample_rate, wave.pts = 48000, 1920 * (stamps[0] + number * sound + part)
                container.mux(audio.encode(wave))
        container.mux(stream.encode(None) + (audio.encode(None) if sound else []))
    return path


@pytest.mark.parametrize(("name", "codec"), [("a.h264", "h264"), ("a.m2v", "mpeg2video")])
def test_a_bare_stream_has_its_own_rate(tmp_path, name, codec):
    assert times_of(film(tmp_path / name, range(40), codec, 60)) == pytest.approx(np.arange(40) / 60)


def test_a_stream_with_no_rate_must_be_given_one_and_any_may_be(tmp_path):
    with pytest.raises(InputError, match=r"a\.mjpeg.*--fps"):
        open_video(film(tmp_path / "a.mjpeg", range(5), "mjpeg"))
    for path in (tmp_path / "a.mjpeg", film(tmp_path / "a.mp4", range(5))):
        source = open_video(path, fps=200)
        assert ([frame.seconds for frame in source], source.damage) == ([0, 0.005, 0.01, 0.015, 0.02], None)


@pytest.mark.parametrize(
    ("name", "codec", "stamps"),
    [
        ("repeats.mkv", "mjpeg", [n - (n % 5 == 4) for n in range(50)]),
        ("coarse.mkv", "mjpeg", [n - n % 5 for n in range(50)]),
        ("swapped.mkv", "mjpeg", [n ^ (n % 6 < 2) for n in range(50)]),
        ("b_frames.asf", "h264", range(50)),
        ("late.mp4", "h264", range(250, 300)),
    ],
)
def test_odd_stamps_give_true_times(tmp_path, name, codec, stamps):
    source = VideoFile(film(tmp_path / name, stamps, codec))
    frames = list(source)
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(50) / 25, abs=1e-3)
    assert ([number_on(frame.picture) for frame in frames], source.damage) == (list(range(50)), None)


def test_short_recordings_that_are_joined_are_not_shuffled(tmp_path):
    path = encode(tmp_path / "a.ts", EVEN[:8])
    path.write_bytes(3 * path.read_bytes())
    assert times_of(path) == pytest.approx(np.arange(24) / 25)


@pytest.mark.parametrize("suffix", [".mkv", ".mp4", ".avi", ".flv", ".asf"])
@pytest.mark.parametrize("start", [0, 250])
@pytest.mark.parametrize("sound", [0, 1, 2])
def test_a_warning_when_and_only_when_the_file_is_cut(tmp_path, suffix, start, sound):
    path = film(tmp_path / f"a{suffix}", range(start, start + 75), sound=sound, g="10", crf="5")
    whole = VideoFile(path)
    assert (len(list(whole)), whole.damage) == (75, None)
    with av.open(str(path)) as container:
        between_frames = [packet.pos for packet in container.demux(video=0)][50]
    for length in (between_frames + 20, between_frames):
        path.write_bytes(path.read_bytes()[:length])
        cut = VideoFile(path)
        assert len(list(cut)) < 60
        assert "cut off" in cut.damage


def test_a_transport_stream_that_ends_within_a_packet_is_cut(tmp_path):
    path = film(tmp_path / "a.ts", range(50))
    path.write_bytes(path.read_bytes()[: 188 * 40 + 7])
    list(source := VideoFile(path))
    assert "cut off" in source.damage


def brightening():
    """10 bits: dim at first, then with a glint, a hot pixel and one frame that is a glitch."""
    frames = np.tile(np.linspace(0, 400, 64).astype(np.uint16), (9, 48, 1))
    frames[3:6, :10, :10], frames[6, 5, 5], frames[7, :20] = 1023, 65535, 65535
    return frames


@pytest.mark.parametrize("kind", ["gray16le", "gbrp16le", "stack", "folder"])
def test_a_deep_clip_has_one_brightness_scale(tmp_path, kind):
    frames, path = brightening(), {"stack": tmp_path / "a.tif", "folder": tmp_path}.get(kind, tmp_path / "a.mkv")
    if kind == "stack":
        cv2.imwritemulti(str(path), list(frames))
    elif kind == "folder":
        for number, frame in enumerate(frames):
            cv2.imwrite(str(path / f"{number}.png"), frame)
    else:
        with av.open(str(path), "w") as container:
            stream = container.add_stream("ffv1", 25, width=64, height=48, pix_fmt=kind)
            for frame in frames:
                pixels = frame if kind == "gray16le" else np.dstack([frame] * 3)
                container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels, format=kind)))
            container.mux(stream.encode(None))
        assert difference(read_frame(path, 0)[..., 0], frames[0] / 4) < 1
    shown = np.array([frame.picture[30:, :, 1] for frame in open_video(path, fps=25)])
    assert np.abs(shown - frames[:, 30:] / 4).max() < 1


def test_numbered_frames_go_by_number_and_a_missing_or_broken_one_is_a_gap(tmp_path):
    for number in (8, 9, 10, 11, 14, 100):
        Image.fromarray(numbered(number)).save(tmp_path / f"cam2_{number}.png")
    (tmp_path / "cam2_12.png").touch()
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="--fps"):
        open_video(tmp_path)
    source = open_video(tmp_path, fps=10)
    frames = [(number_on(picture), seconds) for picture, seconds in source]
    assert frames == [(8, 0), (9, 0.1), (10, 0.2), (11, 0.3), (14, 0.6), (100, 9.2)]
    assert "cam2_12.png" in source.damage
    (tmp_path / "mask_8.png").touch()
    with pytest.raises(InputError, match="not of one series"):
        open_video(tmp_path, fps=10)


@pytest.mark.parametrize("names", [["998", "1031", "1065"], ["9.75", "9.9", "10.05"], ["1_9", "2_1", "2_2"]])
def test_other_numbers_give_only_the_order(tmp_path, names):
    for number, name in enumerate(names):
        Image.fromarray(numbered(number)).save(tmp_path / f"{name}.png")
    frames = [(number_on(picture), seconds) for picture, seconds in open_video(tmp_path, fps=2)]
    assert frames == [(0, 0), (1, 0.5), (2, 1)]


def test_a_stack_that_is_cut_off_gives_its_pages_and_says_so(tmp_path):
    cv2.imwritemulti(str(path := tmp_path / "a.tif"), [numbered(number) for number in range(10)])
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 55 // 100])
    source = open_video(path, fps=10)
    assert [(number_on(picture), seconds) for picture, seconds in source] == [(n, n / 10) for n in range(5)]
    assert "cut off" in source.damage


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        *((f"a.{suffix}", "h264", {}) for suffix in ("mp4", "mkv", "avi", "ts", "h264")),
        ("open_gop.mp4", "h264", {"x264-params": "open-gop=1"}),
        ("a.avi", "mpeg4", {"bf": "2"}),
        ("a.avi", "mjpeg", {}),
        ("a.webm", "libvpx", {}),
    ],
)
def test_a_frame_is_found_by_its_number_at_a_variable_rate(tmp_path, name, codec, options):
    stamps = np.cumsum(np.random.default_rng(0).choice([1, 1, 2, 9], 40)).tolist()
    path = film(tmp_path / name, stamps, codec, g="12", **options)
    assert [number_on(read_frame(path, number)) for number in range(39, -1, -1)] == list(range(39, -1, -1))
    with pytest.raises(InputError, match="Frame 41 of"):
        read_frame(path, 40)


def test_a_title_that_is_not_utf8_is_no_obstacle(tmp_path):
    path = encode(tmp_path / "a.mkv", [0, 0.04], prepare=lambda stream: stream.metadata.update(title="Probe X"))
    path.write_bytes(path.read_bytes().replace(b"Probe X", "Probe Ä".encode("latin-1")))
    assert times_of(path) == [0, 0.04]
