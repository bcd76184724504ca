"""Images that a plain reading would leave blank, dark or askew, and huge ones."""

import io
import struct
import sys
import zlib

import numpy as np
import pytest
from conftest import run_python
from image_files import (
    by_pillow,
    container_of,
    decoded,
    distance,
    encoded,
    picture,
    tiff_of,
)
from PIL import Image, ImageOps, PngImagePlugin
from PIL.ExifTags import Base as Tag

import feedline

TWELVE_BITS = np.arange(4096, dtype=np.uint16).reshape(64, 64)


def png_with(pixels, kind, body):
    info = PngImagePlugin.PngInfo()
    info.add(kind, body)
    return encoded(pixels, "PNG", pnginfo=info)


def drawing(ink, bands=4):
    pixels = np.full((16, 16, bands), ink, np.uint8)
    pixels[..., -1] = 0
    pixels[4:12, 4:12, -1] = 255
    return pixels


@pytest.mark.parametrize(("ink", "paper"), [(0, 255), (255, 0)])
@pytest.mark.parametrize(("kind", "bands"), [("PNG", 4), ("PNG", 2), ("TIFF", 4)])
def test_a_drawing_in_alpha_names_a_background_that_shows_it(ink, paper, kind, bands):
    pixels = drawing(ink, bands)
    assert (
        decoded(encoded(pixels, kind), background=(paper,) * 3)
        == np.where(pixels[..., -1:], ink, paper)
    ).all()
    for dot in (ink, 128):
        pixels[8, 8, 0] = dot
        with pytest.raises(
            feedline.DataError,
            match=rf"`background` option, such as \[{paper}, {paper}, {paper}\]",
        ):
            decoded(encoded(pixels, kind))


def test_a_drawing_is_laid_over_its_file_s_own_background():
    pixels = drawing(0)
    file = png_with(pixels, b"bKGD", struct.pack(">3H", 255, 200, 7))
    assert (decoded(file) == np.where(pixels[..., 3:], 0, [255, 200, 7])).all()
    with pytest.raises(feedline.DataError, match="background"):
        decoded(png_with(pixels, b"bKGD", bytes(6)))


def test_a_picture_that_has_its_own_colours_just_loses_its_alpha():
    cut_out = drawing(0)
    cut_out[4:12, 4:12, :3] = picture(8, 8) // 4
    night = np.zeros((16, 16, 4), np.uint8)
    night[1:, :, 3] = 255
    night[5, :6, :3] = 255
    for pixels in (cut_out, night, picture(bands=4)):
        file = png_with(pixels, b"bKGD", struct.pack(">3H", 255, 255, 255))
        assert distance(decoded(file), by_pillow(file)) == 0


def test_twelve_bits_in_sixteen_fill_the_range_if_the_file_says_so():
    files = [
        png_with(TWELVE_BITS, b"sBIT", bytes([12])),
        encoded(TWELVE_BITS, "TIFF", tiffinfo={Tag.MaxSampleValue: 4095}),
    ]
    for file in files:
        assert distance(decoded(file)[..., 0], np.round(TWELVE_BITS / 4095 * 255)) == 0
        assert (
            distance(
                decoded(file, sixteen_bits=True)[..., 0],
                np.round(TWELVE_BITS / 4095 * 65535),
            )
            <= 1
        )


def test_values_that_are_scaled_as_the_standard_says_are_not_scaled_again():
    for values in (TWELVE_BITS, TWELVE_BITS // 16):
        scaled = np.round(values / 4095 * 65535).astype(np.uint16)
        assert (
            distance(
                decoded(png_with(scaled, b"sBIT", bytes([12])))[..., 0],
                np.round(scaled / 257),
            )
            == 0
        )


def test_twelve_bits_that_no_file_states_name_the_option():
    own_greatest = encoded(
        TWELVE_BITS // 3, "TIFF", tiffinfo={Tag.MaxSampleValue: 1365}
    )
    untrue = encoded(TWELVE_BITS, "TIFF", tiffinfo={Tag.MaxSampleValue: 255})
    for file in (
        encoded(TWELVE_BITS, "PNG"),
        encoded(TWELVE_BITS, "TIFF"),
        own_greatest,
        untrue,
        TWELVE_BITS,
    ):
        with pytest.raises(
            feedline.DataError, match="`value_range` option, such as 0 and 4095"
        ):
            decoded(file)
    file = encoded(TWELVE_BITS, "PNG")
    assert distance(decoded(file, sixteen_bits=True)[..., 0], TWELVE_BITS) == 0
    assert (
        distance(
            decoded(file, value_range=(0, 65535))[..., 0], np.round(TWELVE_BITS / 257)
        )
        == 0
    )
    assert decoded(encoded(0 * TWELVE_BITS, "PNG")).max() == 0


def test_floats_far_past_one_are_scaled_as_the_file_says_or_refused():
    pixels = picture().astype("f4")
    with pytest.raises(feedline.DataError, match="value_range"):
        decoded(tiff_of(pixels, 2))
    assert (
        distance(
            decoded(tiff_of(pixels, 2, tags={Tag.SMaxSampleValue: [255] * 3})),
            picture(),
        )
        == 0
    )
    grey = encoded(pixels[..., 0], "TIFF", tiffinfo={Tag.SMaxSampleValue: 255.0})
    assert distance(decoded(grey)[..., 0], picture()[..., 0]) == 0


def test_rgb_floats_may_overshoot_a_little():
    assert decoded(
        tiff_of(np.array([[[-0.1, 0.2, 1.2]]], "f4"), 2)
    ).ravel().tolist() == [0, 51, 255]


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("kind", ["JPEG", "PNG"])
def test_an_orientation_of_32_bits_is_applied(order, kind):
    for orientation in range(1, 9):
        exif = struct.pack(
            f"{order}2sHIHHHIII",
            b"II" if order == "<" else b"MM",
            42,
            8,
            1,
            274,
            4,
            1,
            orientation,
            0,
        )
        file = encoded(picture(), kind, exif=b"Exif\0\0" + exif)
        assert (
            distance(
                decoded(file),
                np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(file)))),
            )
            == 0
        )


def huge_png():
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body))
            + kind
            + body
            + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 16384, 16384, 16, 6, 0, 0, 0))
    return (
        b"\x89PNG\r\n\x1a\n"
        + header
        + chunk(b"IDAT", zlib.compress(bytes(1000)))
        + chunk(b"IEND", b"")
    )


def huge_jpeg(progressive):
    file = encoded(picture(), "JPEG", progressive=progressive)
    return file.replace(
        struct.pack(">BHH", 8, 37, 45), struct.pack(">BHH", 8, 16384, 16384)
    )


@pytest.mark.skipif(
    sys.platform != "linux", reason="only Linux holds a process to this limit"
)
def test_an_image_that_memory_cannot_hold_is_a_bad_sample(tmp_path):
    many_bands = {
        Tag.ImageWidth: [2000],
        Tag.ImageLength: [2000],
        Tag.BitsPerSample: [8] * 500,
        Tag.Compression: [5],
        Tag.PhotometricInterpretation: [1],
        Tag.SamplesPerPixel: [500],
    }
    files = [
        huge_png(),
        huge_jpeg(progressive=False),
        huge_jpeg(progressive=True),
        encoded(picture(), "GIF").replace(
            struct.pack("<HH", 45, 37), struct.pack("<HH", 16384, 16384)
        ),
        container_of([bytes(100)], many_bands),
    ]
    for number, file in enumerate(files):
        (tmp_path / str(number)).write_bytes(file)
    program = """
import feedline, pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (700 << 20,) * 2)
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        feedline.Dataset.from_source([path.read_bytes()]).decode(bands=[0])[0]
    except feedline.DataError as error:
        print(error)
"""
    said = run_python("-c", program, tmp_path)
    assert said.count("more memory than this process can get") == len(files), said
