import io
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from meleye import InputError, samples
from meleye.io.images import as_picture, find_images, image_size, read_image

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
        (np.dstack([RGB, GREY]), RGB),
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
