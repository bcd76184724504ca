"""TIFFs against Pillow's libtiff, and against the arrays that they were made of."""

import itertools

import numpy as np
import pytest
from image_files import (
    LOSSLESS,
    by_pillow,
    container_of,
    decoded,
    distance,
    encoded,
    in_mode,
    picture,
    tiff_of,
)
from PIL import Image
from PIL.ExifTags import Base as Tag

import feedline

# Inks and chroma are rounded in other ways.
TOLERANCES = {"CMYK": 1, "YCbCr": 1}
ARRANGEMENTS = [
    {"order": order, "planar": planar} | chunks
    for order, planar, chunks in itertools.product(
        "<>", [False, True], [{}, {"rows": 5}, {"tile": (16, 32)}]
    )
]


@pytest.mark.parametrize(
    "mode", ["1", "L", "LA", "P", "PA", "RGB", "RGBA", "RGBX", "CMYK", "YCbCr", "I"]
)
def test_each_mode_and_compression_gives_pillow_s_pixels(mode):
    for compression, strip_size in itertools.product(LOSSLESS, [500, 1 << 16]):
        file = encoded(
            in_mode(mode), "TIFF", compression=compression, strip_size=strip_size
        )
        assert distance(decoded(file), by_pillow(file)) <= TOLERANCES.get(mode, 0), (
            compression
        )
    file = encoded(in_mode(mode), "TIFF", big_tiff=True)
    assert distance(decoded(file), by_pillow(file)) <= TOLERANCES.get(mode, 0)


def test_cielab_gives_the_colours_that_it_was_made_of():
    file = encoded(in_mode("LAB"), "TIFF")
    # Pillow interpolates in a colour profile's tables, which errs near sRGB's edge.
    for expected in [by_pillow(file), picture(bands=4)[..., :3]]:
        assert np.abs(decoded(file).astype(int) - expected).mean() < 1


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "CMYK", "YCbCr"])
def test_jpeg_compression(mode):
    for strip_size in [2000, 1 << 16]:
        file = encoded(in_mode(mode), "TIFF", compression="jpeg", strip_size=strip_size)
        assert distance(decoded(file), by_pillow(file)) <= 3


@pytest.mark.parametrize("compression", [6, 7])
def test_a_whole_subsampled_jpeg_inside(compression):
    jpeg = encoded(picture(48, 64), "JPEG", subsampling="4:2:0")
    tags = {
        Tag.ImageWidth: [64],
        Tag.ImageLength: [48],
        Tag.BitsPerSample: [8] * 3,
        Tag.Compression: [compression],
        Tag.PhotometricInterpretation: [6],
        Tag.SamplesPerPixel: [3],
        Tag.JpegIFOffset: [8],
        Tag.JpegIFByteCount: [len(jpeg)],
    }
    assert distance(decoded(container_of([jpeg], tags)), by_pillow(jpeg)) <= 3


@pytest.mark.parametrize(
    ("compression", "options"),
    [("tiff_ccitt", 0), ("group4", 0), *(("group3", n) for n in (0, 1, 4, 5))],
)
def test_fax_codes(compression, options):
    page = Image.fromarray(picture(40, 3000)[..., 0] > np.linspace(-300, 300, 3000))
    for fill_order, photometric in itertools.product([1, 2], [0, 1]):
        tags = {
            Tag.PhotometricInterpretation: photometric,
            Tag.FillOrder: fill_order,
        } | ({Tag.T4Options: options} if options else {})
        file = encoded(
            page, "TIFF", compression=compression, tiffinfo=tags, strip_size=5000
        )
        assert distance(decoded(file), by_pillow(file)) == 0


@pytest.mark.parametrize("compression", LOSSLESS)
def test_libtiff_s_predictors(compression):
    deep = (picture()[..., 0] * np.uint16(251)).astype(np.uint16)
    for pixels, predictor, scale in [
        (picture(), 2, 257),
        (deep, 2, 1),
        (deep / np.float32(65535), 3, 65535),
    ]:
        file = encoded(
            pixels, "TIFF", compression=compression, tiffinfo={Tag.Predictor: predictor}
        )
        expected = np.round(np.atleast_3d(pixels).astype(float) * scale)
        assert (decoded(file, sixteen_bits=True) == expected).all()


def test_tifffile_s_predictor_before_packbits():
    differences = np.diff(picture(), axis=1, prepend=np.uint8(0))
    file = encoded(
        differences,
        "TIFF",
        compression="packbits",
        tiffinfo={Tag.Software: "tifffile.py", Tag.Predictor: 2},
    )
    assert distance(decoded(file), picture()) == 0


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
def test_few_bits_of_grey_and_of_a_palette(bits):
    colour_map = np.random.default_rng(0).integers(0, 65536, 3 << bits).tolist()
    for photometric, tile in itertools.product([0, 1, 3], [None, (16, 16)]):
        file = tiff_of(
            picture(bands=1) >> 8 - bits,
            photometric,
            bits=bits,
            tile=tile,
            deflate=1,
            tags={Tag.ColorMap: colour_map},
        )
        assert distance(decoded(file), by_pillow(file)) == 0


def test_twelve_bits_are_scaled_up():
    pixels = picture(bands=1).astype(np.uint16) * 16 + 15
    ours = decoded(tiff_of(pixels, 1, bits=12), grayscale=True, sixteen_bits=True)
    assert distance(ours, np.round(pixels / 4095 * 65535)) <= 1


def test_tiles_planes_and_byte_orders_give_pillow_s_pixels():
    for arrangement, predictor in itertools.product(ARRANGEMENTS, [1, 2]):
        file = tiff_of(picture(), 2, deflate=predictor, **arrangement)
        assert (
            distance(decoded(file), by_pillow(file))
            == distance(decoded(file), picture())
            == 0
        )


@pytest.mark.parametrize(
    "kind", ["u1", "u2", "u4", "u8", "i2", "i4", "i8", "f2", "f4", "f8"]
)
def test_bands_are_chosen_from_every_type_and_arrangement(kind):
    pixels = picture(bands=5).astype(int) - (100 if kind[0] in "if" else 0)
    value_range = (-100, 155) if kind[0] in "if" else (0, 255)
    for arrangement, predictor in itertools.product(
        ARRANGEMENTS, [0, 3 if kind[0] == "f" else 2]
    ):
        file = tiff_of(pixels.astype(kind), 1, deflate=predictor, **arrangement)
        assert (
            distance(
                decoded(file, bands=[4, 0, 2], value_range=value_range),
                picture(bands=5)[..., [4, 0, 2]],
            )
            == 0
        )


@pytest.mark.parametrize(("across", "down"), [(2, 1), (2, 2), (4, 2)])
def test_subsampled_ycbcr_with_a_studio_range(across, down):
    height = 32
    width = 48
    units = picture(height // down, width // across, across * down + 2) // 2 + 64
    tags = {
        Tag.ImageWidth: [width],
        Tag.ImageLength: [height],
        Tag.BitsPerSample: [8] * 3,
        Tag.Compression: [32773],
        Tag.PhotometricInterpretation: [6],
        Tag.SamplesPerPixel: [3],
        Tag.YCbCrSubSampling: [across, down],
    }
    tags[Tag.ReferenceBlackWhite] = [16, 1, 235, 1, 128, 1, 240, 1, 128, 1, 240, 1]
    # PackBits, so that Pillow leaves it to libtiff.
    file = container_of([b"".join(b"\0%c" % byte for byte in units.tobytes())], tags)
    assert distance(decoded(file), by_pillow(file)) <= 3


def test_orientation_is_applied():
    for orientation in range(1, 9):
        file = tiff_of(picture(), 2, tags={Tag.Orientation: [orientation]})
        assert (
            distance(decoded(file), by_pillow(file))
            == distance(decoded(file, ignore_orientation=True), picture())
            == 0
        )


def test_three_bands_are_read_and_others_need_a_choice():
    assert (
        distance(
            decoded(tiff_of(picture(), 1, tags={Tag.ExtraSamples: [0, 0]})), picture()
        )
        == 0
    )
    for bands in [2, 4, 13]:
        pixels = picture(bands=bands).astype(np.uint16) * 257
        file = tiff_of(pixels, 1, tags={Tag.ExtraSamples: [0] * (bands - 1)})
        with pytest.raises(
            feedline.DataError,
            match=rf"it has {bands} bands: .* `bands` option, such as \[",
        ):
            decoded(file)
        with pytest.raises(
            feedline.DataError, match=f"it has {bands} bands, .* asks for band {bands}"
        ):
            decoded(file, bands=[bands])
        assert (
            distance(
                decoded(file, bands=[1], grayscale=True, sixteen_bits=True),
                pixels[..., [1]],
            )
            == 0
        )


@pytest.mark.parametrize(
    ("kind", "outlier", "said"),
    [
        ("f4", 1.5, "to 1.5"),
        ("f4", -0.5, "from -0.5"),
        ("f8", np.nan, "NaN"),
        ("i2", -1, "from -1"),
        ("u4", 256, "to 256"),
    ],
)
def test_a_value_outside_the_assumed_range_is_never_clipped_silently(
    kind, outlier, said
):
    white = 1 if kind[0] == "f" else 255
    pixels = (picture() / (255 / white)).astype(kind)
    assert distance(decoded(tiff_of(pixels, 2)), picture()) == 0
    pixels[3, 4, 1] = outlier
    with pytest.raises(feedline.DataError, match=rf"{said}.*`value_range` option"):
        decoded(tiff_of(pixels, 2), bands=[1] if kind[0] == "f" else None)
    if kind[0] == "f":
        with pytest.raises(feedline.DataError, match=rf"{said}.*`value_range` option"):
            decoded(tiff_of(pixels, 2))
    assert decoded(tiff_of(pixels, 2), value_range=(0, white))[3, 4, 1] == (
        255 if outlier > 1 else 0
    )


def test_premultiplied_alpha_is_not_multiplied_again():
    file = tiff_of(
        np.array([[[64, 32, 0, 128]]], np.uint8), 2, tags={Tag.ExtraSamples: [1]}
    )
    assert decoded(file, background=(0, 255, 255)).tolist() == [[[64, 32 + 127, 127]]]
