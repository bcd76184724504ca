"""TIFFs against Pillow and its libtiff, and against the arrays that they were made of."""

import itertools

import numpy as np
import pytest
from image_files import by_pillow, container_of, decoded, distance, encoded, picture, tiff_of
from PIL import Image

import feedline

LOSSLESS = ["raw", "packbits", "tiff_lzw", "tiff_adobe_deflate", "lzma", "zstd"]
# Inks and chroma are rounded in other ways.
TOLERANCES = {"CMYK": 1, "YCbCr": 1}
ARRANGEMENTS = [
    {"order": order, "planar": planar} | chunks
    for order, planar, chunks in itertools.product("<>", [False, True], [{}, {"rows": 5}, {"tile": (16, 32)}])
]


def in_mode(mode):
    image = Image.fromarray(picture(bands=4))
    if mode == "CMYK":
        return Image.frombytes(mode, image.size, image.tobytes())
    return (image if mode in ("LA", "RGBA") else image.convert("RGB")).convert(mode)


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "PA", "RGB", "RGBA", "RGBX", "CMYK", "YCbCr", "I"])
def test_each_mode_and_compression_gives_pillow_s_pixels(mode):
    for compression, strip_size in itertools.product(LOSSLESS, [500, 1 << 16]):
        file = encoded(in_mode(mode), "TIFF", compression=compression, strip_size=strip_size)
        assert distance(decoded(file), by_pillow(file)) <= TOLERANCES.get(mode, 0), compression
    file = encoded(in_mode(mode), "TIFF", big_tiff=True)
    assert distance(decoded(file), by_pillow(file)) <= TOLERANCES.get(mode, 0)


def test_cielab_gives_the_colours_that_it_was_made_of():
    file = encoded(in_mode("LAB"), "TIFF")
    # Pillow interpolates in a colour profile's tables, which errs near the edge of sRGB.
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
    tags = {256: [64], 257: [48], 258: [8] * 3, 259: [compression], 262: [6], 277: [3], 513: [8], 514: [len(jpeg)]}
    assert distance(decoded(container_of([jpeg], tags)), by_pillow(jpeg)) <= 3


@pytest.mark.parametrize(
    ("compression", "options"), [("tiff_ccitt", 0), ("group4", 0), *(("group3", n) for n in (0, 1, 4, 5))]
)
def test_fax_codes(compression, options):
    page = Image.fromarray(picture(40, 3000)[..., 0] > np.linspace(-300, 300, 3000))
    for fill_order, photometric in itertools.product([1, 2], [0, 1]):
        tags = {262: photometric, 266: fill_order} | ({292: options} if options else {})
        file = encoded(page, "TIFF", compression=compression, tiffinfo=tags, strip_size=5000)
        assert distance(decoded(file), by_pillow(file)) == 0


@pytest.mark.parametrize("compression", LOSSLESS)
def test_libtiff_s_predictors(compression):
    deep = (picture()[..., 0] * np.uint16(251)).astype(np.uint16)
    for pixels, predictor, scale in [(picture(), 2, 257), (deep, 2, 1), (deep / np.float32(65535), 3, 65535)]:
        file = encoded(pixels, "TIFF", compression=compression, tiffinfo={317: predictor})
        expected = np.round(np.atleast_3d(pixels).astype(float) * scale)
        assert (decoded(file, sixteen_bits=True) == expected).all()


def test_tifffile_s_predictor_before_packbits():
    differences = np.diff(picture(), axis=1, prepend=np.uint8(0))
    file = encoded(differences, "TIFF", compression="packbits", tiffinfo={305: "tifffile.py", 317: 2})
    assert distance(decoded(file), picture()) == 0


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
def test_few_bits_of_grey_and_of_a_palette(bits):
    colour_map = np.random.default_rng(0).integers(0, 65536, 3 << bits).tolist()
    for photometric, tile in itertools.product([0, 1, 3], [None, (16, 16)]):
        file = tiff_of(
            picture(bands=1) >> 8 - bits, photometric, bits=bits, tile=tile, deflate=1, tags={320: colour_map}
        )
        assert distance(decoded(file), by_pillow(file)) == 0


def test_twelve_bits_are_scaled_up():
    pixels = picture(bands=1).astype(np.uint16) * 16 + 15
    ours = decoded(tiff_of(pixels, 1, bits=12), grayscale=True, sixteen_bits=True)
    assert distance(ours, np.round(pixels / 4095 * 65535)) <= 1


def test_tiles_planes_and_byte_orders_give_pillow_s_pixels():
    for arrangement, predictor in itertools.product(ARRANGEMENTS, [1, 2]):
        file = tiff_of(picture(), 2, deflate=predictor, **arrangement)
        assert distance(decoded(file), by_pillow(file)) == distance(decoded(file), picture()) == 0


@pytest.mark.parametrize("kind", ["u1", "u2", "u4", "u8", "i2", "i4", "i8", "f2", "f4", "f8"])
def test_bands_are_chosen_from_every_type_and_arrangement(kind):
    pixels = picture(bands=5).astype(int) - (100 if kind[0] in "if" else 0)
    value_range = (-100, 155) if kind[0] in "if" else (0, 255)
    for arrangement, predictor in itertools.product(ARRANGEMENTS, [0, 3 if kind[0] == "f" else 2]):
        file = tiff_of(pixels.astype(kind), 1, deflate=predictor, **arrangement)
        assert distance(decoded(file, bands=[4, 0, 2], value_range=value_range), picture(bands=5)[..., [4, 0, 2]]) == 0


@pytest.mark.parametrize(("across", "down"), [(2, 1), (2, 2), (4, 2)])
def test_subsampled_ycbcr_with_a_studio_range(across, down):
    height, width = 32, 48
    units = picture(height // down, width // across, across * down + 2) // 2 + 64
    tags = {256: [width], 257: [height], 258: [8] * 3, 259: [32773], 262: [6], 277: [3], 530: [across, down]}
    tags[532] = [16, 1, 235, 1, 128, 1, 240, 1, 128, 1, 240, 1]
    # PackBits, so that Pillow leaves it to libtiff.
    file = container_of([b"".join(b"\0%c" % byte for byte in units.tobytes())], tags)
    assert distance(decoded(file), by_pillow(file)) <= 3


def test_orientation_is_applied():
    for orientation in range(1, 9):
        file = tiff_of(picture(), 2, tags={274: [orientation]})
        assert (
            distance(decoded(file), by_pillow(file)) == distance(decoded(file, ignore_orientation=True), picture()) == 0
        )


def test_three_bands_are_read_and_others_need_a_choice():
    assert distance(decoded(tiff_of(picture(), 1, tags={338: [0, 0]})), picture()) == 0
    for bands in [2, 4, 13]:
        pixels = picture(bands=bands).astype(np.uint16) * 257
        file = tiff_of(pixels, 1, tags={338: [0] * (bands - 1)})
        with pytest.raises(feedline.DataError, match=rf"it has {bands} bands: .* `bands` option, such as \["):
            decoded(file)
        with pytest.raises(feedline.DataError, match=f"it has {bands} bands, .* asks for band {bands}"):
            decoded(file, bands=[bands])
        assert distance(decoded(file, bands=[1], grayscale=True, sixteen_bits=True), pixels[..., [1]]) == 0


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
def test_a_value_outside_the_assumed_range_is_never_clipped_silently(kind, outlier, said):
    white = 1 if kind[0] == "f" else 255
    pixels = (picture() / (255 / white)).astype(kind)
    assert distance(decoded(tiff_of(pixels, 2)), picture()) == 0
    pixels[3, 4, 1] = outlier
    with pytest.raises(feedline.DataError, match=rf"{said}.*`value_range` option"):
        decoded(tiff_of(pixels, 2), bands=[1] if kind[0] == "f" else None)
    if kind[0] == "f":
        with pytest.raises(feedline.DataError, match=rf"{said}.*`value_range` option"):
            decoded(tiff_of(pixels, 2))
    assert decoded(tiff_of(pixels, 2), value_range=(0, white))[3, 4, 1] == (255 if outlier > 1 else 0)


def test_premultiplied_alpha_is_not_multiplied_again():
    file = tiff_of(np.array([[[64, 32, 0, 128]]], np.uint8), 2, tags={338: [1]})
    assert decoded(file, background=(0, 255, 255)).tolist() == [[[64, 32 + 127, 127]]]


@pytest.mark.parametrize(
    ("tags", "said"),
    [
        ({259: [34887]}, "a TIFF compressed with LERC"),
        ({259: [6]}, "old-style JPEG"),
        ({258: [5, 6, 5]}, "bands have different types"),
        ({339: [6] * 3}, "complex numbers"),
        ({262: [32803]}, "a camera's raw file"),
        ({273: [0]}, "the TIFF is truncated"),
        ({257: [60], 278: [60]}, "the TIFF is truncated"),
        ({278: [1]}, "its tag StripOffsets is missing or invalid"),
        ({256: [9000], 257: [9000], 277: [60000]}, "raise decode's `pixel_limit` option"),
    ],
)
def test_what_is_refused_is_named(tags, said):
    with pytest.raises(feedline.DataError, match=said):
        decoded(tiff_of(picture(), 2, tags=tags))


@pytest.mark.parametrize("compression", [*LOSSLESS[1:], "jpeg", "group3", "group4"])
def test_a_strip_cut_short_is_refused(compression):
    file = encoded(in_mode("1" if "group" in compression else "RGB"), "TIFF", compression=compression)
    entry = file.rindex(b"\x17\x01\x04\0\x01\0\0\0") + 8
    half = int.from_bytes(file[entry : entry + 4], "little") // 2
    with pytest.raises(feedline.DataError, match="truncated|cut short"):
        decoded(file[:entry] + half.to_bytes(4, "little") + file[entry + 4 :])


def test_strips_that_all_claim_the_whole_file_are_refused_at_once():
    tags = {256: [1], 257: [30_000], 259: [5], 262: [1], 266: [2], 273: [8] * 30_000, 278: [1]}
    with pytest.raises(feedline.DataError, match="overlap"):
        decoded(container_of([bytes(100)], tags))


def test_mutated_files_cause_no_panic():
    files = [encoded(in_mode("1"), "TIFF", compression=name) for name in ("tiff_ccitt", "group3", "group4")]
    files += [encoded(in_mode("RGB"), "TIFF", compression=name) for name in [*LOSSLESS, "jpeg"]]
    files += [encoded(in_mode(mode), "TIFF", big_tiff=True) for mode in ("PA", "YCbCr", "LAB", "CMYK")]
    files.append(tiff_of(picture() / 255, 1, deflate=3, planar=True, tile=(16, 16)))
    rng, mutants = np.random.default_rng(0), []
    for file in files * 100:
        mutant = bytearray(file)
        for _ in range(2):
            # Mostly at the two ends, where the tags are.
            mutant[rng.integers(-200, 200) if rng.random() < 0.8 else rng.integers(len(file))] = rng.choice(
                [0, 1, 2, 3, 6, 16, 255]
            )
        mutants.append(bytes(mutant))
    images = (
        feedline.Dataset.from_source(mutants)
        .decode(pixel_limit=1 << 16, background=(9, 9, 9))
        .skip_errors(len(mutants))
    )
    with pytest.warns(feedline.DataWarning):
        assert sum(1 for _ in images) > 150
    assert len(images.bad_samples()) > 150
    assert [error for error in images.bad_samples() if "panicked" in str(error)] == []


@pytest.mark.parametrize("compression", ["tiff_adobe_deflate", "tiff_lzw", "packbits"])
def test_a_strip_whose_length_is_left_at_zero_is_read(compression):
    file = encoded(picture(), "TIFF", compression=compression)
    length = file.rindex(b"\x17\x01\x04\x00\x01\x00\x00\x00") + 8
    assert distance(decoded(file[:length] + bytes(4) + file[length + 4 :]), picture()) == 0


def test_a_missing_choice_of_bands_is_named_before_any_is_read():
    no_pixels = tiff_of(picture(bands=5), 1, tags={273: [0]})
    with pytest.raises(feedline.DataError, match="it has 5 bands"):
        decoded(no_pixels)
    with pytest.raises(feedline.DataError, match="truncated"):
        decoded(no_pixels, bands=[0])
