"""TIFFs that are damaged, or of a kind that feedline does not read."""

import numpy as np
import pytest
from image_files import (
    LOSSLESS,
    container_of,
    decoded,
    distance,
    encoded,
    in_mode,
    picture,
    tiff_of,
)
from PIL.ExifTags import Base as Tag

import feedline


@pytest.mark.parametrize(
    ("tags", "said"),
    [
        ({Tag.Compression: [34887]}, "a TIFF compressed with LERC"),
        ({Tag.Compression: [6]}, "old-style JPEG"),
        ({Tag.BitsPerSample: [5, 6, 5]}, "bands have different types"),
        ({Tag.SampleFormat: [6] * 3}, "complex numbers"),
        ({Tag.PhotometricInterpretation: [32803]}, "a camera's raw file"),
        ({Tag.StripOffsets: [0]}, "the TIFF is truncated"),
        ({Tag.ImageLength: [60], Tag.RowsPerStrip: [60]}, "the TIFF is truncated"),
        ({Tag.RowsPerStrip: [1]}, "its tag StripOffsets is missing or invalid"),
        (
            {
                Tag.ImageWidth: [9000],
                Tag.ImageLength: [9000],
                Tag.SamplesPerPixel: [60000],
            },
            "raise decode's `pixel_limit` option",
        ),
    ],
)
def test_what_is_refused_is_named(tags, said):
    with pytest.raises(feedline.DataError, match=said):
        decoded(tiff_of(picture(), 2, tags=tags))


@pytest.mark.parametrize("compression", [*LOSSLESS[1:], "jpeg", "group3", "group4"])
def test_a_strip_cut_short_is_refused(compression):
    file = encoded(
        in_mode("1" if "group" in compression else "RGB"),
        "TIFF",
        compression=compression,
    )
    entry = file.rindex(b"\x17\x01\x04\0\x01\0\0\0") + 8
    half = int.from_bytes(file[entry : entry + 4], "little") // 2
    with pytest.raises(feedline.DataError, match="truncated|cut short"):
        decoded(file[:entry] + half.to_bytes(4, "little") + file[entry + 4 :])


def test_strips_that_all_claim_the_whole_file_are_refused_at_once():
    tags = {
        Tag.ImageWidth: [1],
        Tag.ImageLength: [30_000],
        Tag.Compression: [5],
        Tag.PhotometricInterpretation: [1],
        Tag.FillOrder: [2],
        Tag.StripOffsets: [8] * 30_000,
        Tag.RowsPerStrip: [1],
    }
    with pytest.raises(feedline.DataError, match="overlap"):
        decoded(container_of([bytes(100)], tags))


def mutated(file, rng):
    """Changes two bytes, mostly at the two ends, where the tags are."""
    mutant = bytearray(file)
    for _ in range(2):
        value = rng.choice([0, 1, 2, 3, 6, 16, 255])
        at = rng.integers(-200, 200) if rng.random() < 0.8 else rng.integers(len(file))
        mutant[at] = value
    return bytes(mutant)


def test_mutated_files_cause_no_panic():
    files = [tiff_of(picture() / 255, 1, deflate=3, planar=True, tile=(16, 16))]
    for name in ("tiff_ccitt", "group3", "group4"):
        files.append(encoded(in_mode("1"), "TIFF", compression=name))
    for name in (*LOSSLESS, "jpeg"):
        files.append(encoded(in_mode("RGB"), "TIFF", compression=name))
    for mode in ("PA", "YCbCr", "LAB", "CMYK"):
        files.append(encoded(in_mode(mode), "TIFF", big_tiff=True))
    rng = np.random.default_rng(0)
    mutants = feedline.Dataset.from_source([mutated(file, rng) for file in files * 100])

    images = mutants.decode(pixel_limit=1 << 16, background=(9, 9, 9))
    images = images.skip_errors(len(mutants))
    with pytest.warns(feedline.DataWarning):
        assert sum(1 for _ in images) > 150
    assert len(images.bad_samples()) > 150
    assert [error for error in images.bad_samples() if "panicked" in str(error)] == []


@pytest.mark.parametrize("compression", ["tiff_adobe_deflate", "tiff_lzw", "packbits"])
def test_a_strip_whose_length_is_left_at_zero_is_read(compression):
    file = encoded(picture(), "TIFF", compression=compression)
    length = file.rindex(b"\x17\x01\x04\x00\x01\x00\x00\x00") + 8
    assert (
        distance(decoded(file[:length] + bytes(4) + file[length + 4 :]), picture()) == 0
    )


def test_a_missing_choice_of_bands_is_named_before_any_is_read():
    no_pixels = tiff_of(picture(bands=5), 1, tags={Tag.StripOffsets: [0]})
    with pytest.raises(feedline.DataError, match="it has 5 bands"):
        decoded(no_pixels)
    with pytest.raises(feedline.DataError, match="truncated"):
        decoded(no_pixels, bands=[0])
