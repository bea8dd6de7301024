import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, PngImagePlugin

from meleye import InputError, samples
from meleye.io.images import as_picture, count_pages, find_images, image_size, read_image, read_pages

RGB = np.ascontiguousarray(np.asarray(Image.open(samples.PHOTOGRAPH))[40:160, 140:300])
GREY = RGB[..., 1]


def assert_close(picture, expected, tolerance=0.0):
    expected = np.dstack([expected] * 3) if expected.ndim == 2 else expected
    assert picture.dtype == np.uint8
    assert picture.shape == expected.shape
    assert np.abs(picture.astype(int) - expected).mean() <= tolerance


@pytest.mark.parametrize(
    ("mode", "suffix", "tolerance"),
    [
        ("RGB", ".png", 0),
        ("RGBA", ".png", 0),
        ("P", ".png", 16),
        ("P", ".gif", 16),
        ("CMYK", ".jpg", 5),
        ("CMYK", ".tif", 0),
        ("RGB", ".bmp", 0),
        ("RGB", ".tiff", 0),
        ("RGB", ".webp", 5),
        ("RGB", ".ppm", 0),
    ],
)
def test_colour_files_and_pil_images_give_rgb(tmp_path, mode, suffix, tolerance):
    path = tmp_path / f"Sánchez 眼{suffix.upper()}"
    Image.fromarray(RGB).convert(mode).save(path)
    with Image.open(path) as image:
        for source in (path, str(path), image):
            assert_close(as_picture(source), RGB, tolerance)


@pytest.mark.parametrize("suffix", [".png", ".tif", ".pnm"])
@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "colour"])
def test_16_bit_files_keep_their_contrast_however_many_bits_they_use(tmp_path, suffix, bits, pixels):
    deep = np.rint(pixels * ((2**bits - 1) / 255)).astype(np.uint16)
    cv2.imwrite(str(tmp_path / f"a{suffix}"), deep if deep.ndim == 2 else deep[..., ::-1])
    assert_close(read_image(tmp_path / f"a{suffix}"), pixels)


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (GREY, GREY),
        (GREY[..., None], GREY),
        (np.dstack([RGB, 0 * GREY + 255]), RGB),
        (np.dstack([RGB, 0 * GREY]), RGB),  # a camera's RGBX
        (RGB / 255, RGB),
        (RGB.astype(np.float32), RGB),
        (RGB.astype(np.int64), RGB),
        (RGB.astype(">u2") * 257, RGB),
        (np.asfortranarray(RGB), RGB),
        (np.repeat(RGB, 2, axis=1)[:, ::2], RGB),
    ],
)
def test_arrays_of_any_kind_give_rgb_and_are_left_alone(array, expected):
    array = array.view()
    array.flags.writeable = False
    assert_close(as_picture(array), expected)


def test_bgr_is_swapped():
    assert_close(as_picture(RGB[..., ::-1], "bgr"), RGB)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_matches_the_standard(tmp_path, orientation, suffix):
    stored = [RGB, RGB[:, ::-1], RGB[::-1, ::-1], RGB[::-1]]
    stored += [pixels.swapaxes(0, 1) for pixels in stored]
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(stored[orientation - 1]).save(tmp_path / f"a{suffix}", exif=exif, quality=95)
    assert_close(read_image(tmp_path / f"a{suffix}"), RGB, 4)
    assert image_size(tmp_path / f"a{suffix}") == (160, 120)


def test_content_decides_not_the_extension(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.jpg", "PNG")
    assert_close(read_image(tmp_path / "a.jpg"), RGB)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "BMP", "TIFF", "WEBP", "PPM"])
@pytest.mark.parametrize("kept", [0, 0.001, 0.5])
def test_a_cut_off_file_is_an_error_that_names_it(tmp_path, kind, kept):
    whole = io.BytesIO()
    Image.fromarray(RGB).save(whole, kind)
    (tmp_path / "cut.jpg").write_bytes(whole.getvalue()[: int(kept * whole.tell())])
    with pytest.raises(InputError, match=r"cut\.jpg"):
        read_image(tmp_path / "cut.jpg")


def test_a_huge_picture_is_refused_by_its_header(tmp_path):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = chunk(b"IHDR" + struct.pack(">IIBBBBB", 20000, 10001, 8, 2, 0, 0, 0))
    (tmp_path / "huge.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT"))
    limit = Image.MAX_IMAGE_PIXELS
    with pytest.raises(InputError, match="20000×10001, over the limit of 200 megapixels"):
        read_image(tmp_path / "huge.png")
    assert limit == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize(
    "source", [None, b"bytes", np.zeros((2, 8, 8, 3)), np.zeros((3, 8, 8)), np.zeros((0, 8)), np.full((8, 8), np.nan)]
)
def test_what_is_no_picture_is_refused(source):
    with pytest.raises(InputError):
        as_picture(source)


def test_folders_give_their_pictures_in_order(tmp_path):
    for name in ("b.JPG", "a.png", "Thumbs.db", "._a.jpg", "notes.txt", "sub/c.webp", ".cache/d.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    assert find_images([tmp_path]) == [str(tmp_path / name) for name in ("a.png", "b.JPG", "sub/c.webp")]


def test_an_rgb_array_is_not_copied():
    assert np.shares_memory(as_picture(RGB), RGB)


@pytest.mark.parametrize("spot", [np.s_[3, 3], np.s_[:3, :3], np.s_[0], np.s_[:, 40], np.s_[::13, ::17]])
@pytest.mark.parametrize(
    ("deep", "defect"),
    [
        (GREY.astype(np.uint16) * 4 + GREY // 64, 65535),
        (RGB.astype(np.uint16) * 16 + RGB // 16, 65535),
        (GREY.astype(np.int16) * 4 + GREY // 64, -32768),
        (RGB / 255, 900),
        (RGB / 255, -900),
    ],
)
def test_hot_and_dead_pixels_change_no_others(deep, defect, spot):
    faulty, sound = deep.copy(), np.ones(deep.shape[:2], bool)
    faulty[spot], sound[spot] = defect, False
    assert np.abs(as_picture(faulty).astype(int) - np.atleast_3d(RGB if deep.ndim == 3 else GREY))[sound].max() <= 1


def test_a_small_face_on_a_dark_ground_is_no_defect():
    deep = np.zeros((2000, 3000), np.uint16)
    deep[:120, :160] = GREY.astype(np.uint16) * 257
    assert_close(as_picture(deep)[:120, :160], GREY)


@pytest.mark.parametrize("white", [1, 255])
def test_floats_that_overshoot_are_clipped(white):
    sharp = RGB + 2 * (RGB - cv2.GaussianBlur(RGB.astype(float), (0, 0), 2))
    assert sharp.max() > 1.3 * 255
    assert_close(as_picture(sharp * white / 255), sharp.clip(0, 255), 0.5)


@pytest.mark.parametrize("floats", [RGB / 127.5 - 1, (RGB - RGB.mean()) / RGB.std(), RGB / 100, RGB / 30, RGB / 9000])
def test_floats_of_other_ranges_keep_their_contrast(floats):
    picture = as_picture(floats)
    assert np.corrcoef(picture.ravel(), RGB.ravel())[0, 1] > 0.999
    assert picture.std() > RGB.std() / 2


def stored_as(pixels, orientation):
    """What a file with this orientation stores, by the EXIF standard."""
    shown = [pixels, pixels[:, ::-1], pixels[::-1, ::-1], pixels[::-1]][(orientation - 1) % 4]
    return np.ascontiguousarray(shown.swapaxes(0, 1) if orientation > 4 else shown)


def xmp(orientation):
    return f'<rdf:Description tiff:Orientation="{orientation}"/>'.encode()


def assert_shown(path, expected, tolerance=0):
    assert_close(read_image(path), expected, tolerance)
    assert image_size(path) == (160, 120)
    with Image.open(path) as image:
        for _ in range(2):  # before and after Pillow has decoded it
            assert_close(as_picture(image), expected, tolerance)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("compression", ["raw", "tiff_lzw"])
@pytest.mark.parametrize("by_xmp", [False, True])
@pytest.mark.parametrize("pixels", [GREY, GREY.astype(np.uint16) * 257, RGB], ids=["grey", "deep", "colour"])
def test_a_tiff_is_turned_once(tmp_path, pixels, by_xmp, compression, orientation):
    tags = {700: xmp(orientation)} if by_xmp else {274: orientation}
    Image.fromarray(stored_as(pixels, orientation)).save(tmp_path / "a.tif", compression=compression, tiffinfo=tags)
    assert_shown(tmp_path / "a.tif", RGB if pixels.ndim == 3 else GREY)


@pytest.mark.parametrize("orientation", [3, 6, 7])
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".webp", ".avif"])
def test_xmp_turns_the_size_with_the_pixels(tmp_path, suffix, orientation):
    text = PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp(orientation).decode())
    path = tmp_path / f"a{suffix}"
    Image.fromarray(stored_as(RGB, orientation)).save(path, xmp=xmp(orientation), pnginfo=text, quality=95)
    assert_shown(path, RGB, 4)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("before", [b"IDAT", b"IEND"])
@pytest.mark.parametrize("pixels", [RGB, RGB.astype(np.uint16) * 257], ids=["8", "16"])
def test_a_png_is_turned_wherever_its_exif_lies(tmp_path, pixels, before, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    body = b"eXIf" + exif.tobytes()[6:]
    chunk = struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))
    data = cv2.imencode(".png", stored_as(pixels[..., ::-1], orientation))[1].tobytes()
    place = data.index(before) - 4
    (tmp_path / "a.png").write_bytes(data[:place] + chunk + data[place:])
    assert_shown(tmp_path / "a.png", RGB)


def write_tiff(path, pixels, tags):
    """One uncompressed strip, by the standard, for the kinds that Pillow cannot write."""
    height, width, channels = np.atleast_3d(pixels).shape
    layout = {256: width, 257: height, 258: 8 * pixels.itemsize, 259: 1, 273: 8, 277: channels, 279: pixels.nbytes}
    entries = [struct.pack("<HHII", tag, 4, 1, value) for tag, value in sorted((layout | tags).items())]
    header = b"II*\0" + struct.pack("<I", 8 + pixels.nbytes)
    path.write_bytes(header + pixels.tobytes() + struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_deep_colour_tiff_is_turned_once(tmp_path, orientation):
    write_tiff(tmp_path / "a.tif", stored_as(RGB.astype("<u2") * 4, orientation), {262: 2, 274: orientation})
    assert_shown(tmp_path / "a.tif", RGB, 1)


@pytest.mark.parametrize(
    "stored",
    [255 - GREY, (255 - GREY).astype("<u2") * 257, (255 - GREY).astype("<u2") * 16 + 8, 1 - GREY.astype("<f4") / 255],
    ids=["8", "16", "12", "float"],
)
def test_min_is_white_is_no_negative(tmp_path, stored):
    write_tiff(tmp_path / "a.tif", stored, {262: 0, 339: 3 if stored.dtype.kind == "f" else 1})
    assert_shown(tmp_path / "a.tif", GREY, 1)


def test_broken_exif_is_passed_over(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.webp", lossless=True, exif=b"Exif\0\0not a TIFF header")
    assert_shown(tmp_path / "a.webp", RGB)


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif"])
@pytest.mark.filterwarnings("error")
def test_pillows_own_limit_does_not_apply(tmp_path, monkeypatch, suffix):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(stored_as(RGB, 6)).save(tmp_path / f"a{suffix}", exif=exif, quality=95)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert_close(read_image(tmp_path / f"a{suffix}"), RGB, 4)


@pytest.mark.filterwarnings("error")
def test_pillows_own_limit_does_not_apply_to_a_later_page(tmp_path, monkeypatch):
    pages = [GREY[:8, :8], GREY, GREY[::-1]]
    Image.fromarray(pages[0]).save(tmp_path / "a.tif", append_images=[*map(Image.fromarray, pages[1:])], save_all=True)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    for read, page in zip(read_pages(tmp_path / "a.tif"), pages, strict=True):
        assert_close(read, page)
    assert Image.MAX_IMAGE_PIXELS == 100


def test_what_is_transparent_is_not_seen(tmp_path):
    alpha = np.full(GREY.shape, 255, np.uint8)
    alpha[:60], alpha[60:70] = 0, 51
    rgba, share = np.dstack([RGB, alpha]), alpha / 255
    for suffix in (".png", ".tif", ".webp"):
        Image.fromarray(rgba).save(tmp_path / f"a{suffix}", lossless=True, exact=True)
    cv2.imwrite(str(tmp_path / "deep.png"), rgba[..., [2, 1, 0, 3]].astype(np.uint16) * 257)
    for source in (*tmp_path.iterdir(), rgba, rgba / 255, Image.fromarray(rgba)):
        assert_close(as_picture(source), RGB * share[..., None], 0.1)
    assert_close(as_picture(Image.fromarray(np.dstack([GREY, alpha]))), GREY * share, 0.1)
    assert not as_picture(Image.new("RGBA", (8, 8), (200, 200, 200, 0))).any()


@pytest.mark.parametrize(("mode", "key"), [("L", 200), ("P", 200), ("I;16", 200), ("RGB", (200, 200, 200))])
def test_a_transparent_colour_is_not_seen(tmp_path, mode, key):
    Image.fromarray(np.array([[200, 190]], np.uint8)).convert(mode).save(tmp_path / "a.png", transparency=key)
    assert read_image(tmp_path / "a.png")[0, :, 0].tolist() == [0, 190]


@pytest.mark.parametrize("pixels", [GREY, RGB, RGB.astype(np.uint16) * 257], ids=["grey", "colour", "deep"])
def test_each_page_of_a_stack_is_read(tmp_path, pixels):
    pages = [np.roll(pixels, 30 * number, 1)[: 120 - number] for number in range(3)]
    cv2.imwritemulti(str(tmp_path / "a.tif"), [page[..., ::-1] if page.ndim == 3 else page for page in pages])
    assert count_pages(tmp_path / "a.tif") == 3
    for picture, page in zip(read_pages(tmp_path / "a.tif"), pages, strict=True):
        assert_close(picture, page if page.dtype == np.uint8 else page // 257)


def test_previews_are_no_pages(tmp_path):
    whole, preview = Image.fromarray(RGB), Image.fromarray(RGB[::4, ::4])
    whole.copy().save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=[preview.copy()])
    preview.encoderinfo = {"tiffinfo": {254: 1}}
    whole.save(tmp_path / "a.tif", save_all=True, append_images=[preview])
    assert [len(list(read_pages(path))) for path in tmp_path.iterdir()] == [1, 1]


@pytest.mark.parametrize("error", [MemoryError(), cv2.error("(-4:Insufficient memory) Failed to allocate")])
def test_want_of_memory_is_not_called_damage(monkeypatch, error):
    def fail(*_):
        raise error

    monkeypatch.setattr("meleye.io.images.to_rgb", fail)
    with pytest.raises(InputError, match=r"astronaut\.jpg needs more memory"):
        read_image(samples.PHOTOGRAPH)
