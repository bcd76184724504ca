"""Backgrounds, bands and ranges of values, in formats other than TIFF."""

import io
import pickle

import numpy as np
import pytest
from image_files import by_pillow, decoded, distance, encoded, picture
from PIL import Image

import feedline


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        ("PNG", "RGBA", {}),
        ("PNG", "LA", {}),
        ("PNG", "P", {}),
        ("PNG", "L", {"transparency": 127}),
        ("GIF", "L", {"transparency": 127}),
        ("WEBP", "RGBA", {"lossless": True}),
        ("TIFF", "RGBA", {}),
        ("TIFF", "LA", {}),
        ("TIFF", "PA", {}),
        ("PNG", "RGB", {}),
    ],
)
def test_a_background_shows_through_as_in_pillow(kind, mode, options):
    file = encoded(Image.fromarray(picture(bands=4)).convert(mode), kind, **options)
    image = Image.open(io.BytesIO(file)).convert("RGBA")
    expected = Image.alpha_composite(
        Image.new("RGBA", image.size, (255, 128, 7)), image
    )
    assert (
        distance(
            decoded(file, background=(255, 128, 7)), np.asarray(expected.convert("RGB"))
        )
        <= 1
    )
    assert (
        distance(
            decoded(file, background=(255, 128, 7), grayscale=True)[..., 0],
            np.asarray(expected.convert("L")),
        )
        <= 1
    )


@pytest.mark.parametrize("mode", ["RGBA", "LA", "PA", "P"])
def test_a_pillow_image_brings_its_alpha_to_decode(mode):
    image = Image.fromarray(picture(bands=4)).convert(mode)
    if mode == "P":
        # Opening a file gives the palette's transparency in `info`.
        image = Image.open(io.BytesIO(encoded(image, "PNG")))
    paper = Image.new("RGBA", image.size, (255, 128, 7))
    expected = Image.alpha_composite(paper, image.convert("RGBA")).convert("RGB")
    assert distance(decoded(image, background=(255, 128, 7)), np.asarray(expected)) <= 1


def test_an_array_s_fourth_channel_is_not_taken_for_alpha():
    with pytest.raises(feedline.DataError, match="1 or 3 channels, not 4"):
        decoded(np.zeros((16, 16, 4), np.uint8), background=(255, 255, 255))


def test_bands_are_chosen_from_any_image():
    pixels = picture(bands=4)
    jpeg = encoded(picture(), "JPEG")
    assert (
        distance(
            decoded(encoded(pixels, "PNG"), bands=(3, 0, 1)), pixels[..., [3, 0, 1]]
        )
        == 0
    )
    assert (
        distance(decoded(picture(), bands=np.array([2, 1, 0])), picture()[..., ::-1])
        == 0
    )
    assert (
        distance(decoded(jpeg, bands=[2], grayscale=True), by_pillow(jpeg)[..., 2:])
        == 0
    )
    with pytest.raises(feedline.DataError, match="it has 3 bands"):
        decoded(jpeg, bands=[3])


def test_a_range_applies_to_the_values_that_a_deep_file_stores():
    values = np.array([[0, 1000, 1400, 3000, 4000]], np.uint16)
    for file in [
        values,
        encoded(values, "PNG"),
        b"P5 5 1 4095\n" + values.astype(">u2").tobytes(),
    ]:
        assert decoded(
            file, value_range=(1000, 3000), grayscale=True
        ).ravel().tolist() == [0, 0, 51, 255, 255]
    assert (
        distance(
            decoded(encoded(picture(), "PNG"), value_range=(1000, 3000)), picture()
        )
        == 0
    )


@pytest.mark.parametrize(
    "file", [b"P5 2 1 100\n\x05\x65", b"P2 2 1 100\n5 101", b"P5 1 1 1000\n\x03\xe9"]
)
def test_a_pnm_s_value_above_its_white_is_not_clipped(file):
    with pytest.raises(
        feedline.DataError, match="it has a value of 100?1, and its header allows"
    ):
        decoded(file)


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA"])
def test_a_bitmap_needs_no_file_header(mode):
    file = encoded(Image.fromarray(picture(bands=4)).convert(mode), "DIB")
    assert distance(decoded(file), by_pillow(file)) == 0


@pytest.mark.parametrize(
    "options",
    [
        {"bands": [0, 1]},
        {"bands": [-1]},
        {"bands": 3},
        {"background": "white"},
        {"background": (1.0, 1.0, 1.0)},
        {"background": (0, 0, 256)},
        {"value_range": (1, 1)},
        {"value_range": (0, np.inf)},
        {"value_range": 255},
    ],
)
def test_a_wrong_option_is_named_at_once(options):
    with pytest.raises(feedline.InvalidError, match=f"decode: .*{next(iter(options))}"):
        feedline.Dataset.from_source([]).decode(**options)


def test_each_option_has_its_own_entries_in_a_disk_cache(tmp_path):
    files = feedline.Dataset.from_source([encoded(picture(), "PNG")])
    choices = [
        {},
        {"lenient": True},
        {"background": (0, 0, 0)},
        {"background": (0, 0, 1)},
        {"bands": [0]},
    ]
    for options in [
        *choices,
        {"bands": [1]},
        {"value_range": (0, 1)},
        {"value_range": (0, 2)},
    ]:
        list(
            pickle.loads(pickle.dumps(files.decode(**options))).cache_on_disk(
                tmp_path, "photos"
            )
        )
    assert len(list(tmp_path.glob("v1-*"))) == 8
