"""Decoding against Pillow, which reads JPEG with libjpeg-turbo.

The published files come from the folder that FEEDLINE_TEST_DATA names.
"""

import io
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import feedline

UNREADABLE = {"testimgari.jpg", "monkey12.jpg", "truncated.must-fail.jpg"}
# It is all blue, and drawn in alpha alone.
NEEDS_A_BACKGROUND = "tm3n3p02.png"


@pytest.fixture
def data():
    folder = os.environ.get("FEEDLINE_TEST_DATA")
    if not folder:
        pytest.skip("FEEDLINE_TEST_DATA is not set")
    return Path(folder)


def upright_pixels(image):
    ImageOps.exif_transpose(image, in_place=True)
    if image.mode.startswith("I"):
        # Pillow's conversion would clip 16-bit grey.
        return np.asarray(image)[..., None] / 257
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def differences(file):
    [sample] = feedline.Dataset.from_source([file]).decode()
    expected = upright_pixels(Image.open(io.BytesIO(file)))
    return np.abs(sample.image.astype(np.float32) - expected)


def is_baseline_jpeg(path):
    if path.stat().st_size == 0:
        return False
    with Image.open(path) as image:
        return image.format == "JPEG" and "progressive" not in image.info


@pytest.mark.parametrize("subsampling", ["4:4:4", "4:2:2", "4:2:0"])
def test_baseline_jpegs_of_any_size_and_quality_are_exact(subsampling):
    rng = np.random.default_rng(0)
    for _ in range(40):
        file = io.BytesIO()
        noise = rng.integers(0, 256, (*rng.integers(5, 150, 2), 3), np.uint8)
        Image.fromarray(noise).save(
            file, "JPEG", quality=int(rng.integers(5, 101)), subsampling=subsampling
        )
        assert differences(file.getvalue()).max() == 0


def test_an_animation_gives_its_first_frame_with_alpha_dropped():
    file = io.BytesIO()
    frames = np.random.default_rng(0).integers(0, 256, (2, 9, 9, 4), np.uint8)
    frames[0, 4, 4, 3] = 0
    first, second = map(Image.fromarray, frames)
    first.save(file, "WEBP", save_all=True, append_images=[second], lossless=True)
    blended = bytearray(file.getvalue())
    blended[blended.index(b"ANMF") + 23] &= ~2
    assert differences(bytes(blended)).max() == 0


def test_every_valid_file_of_every_format_is_close(data):
    files = [
        path
        for path in (data / "formats").rglob("*")
        if path.suffix.lower() in Image.registered_extensions()
    ]
    valid = [
        path
        for path in files
        if path.name not in UNREADABLE and "corrupt" not in path.parent.name
    ]
    means = {
        path.name: differences(path.read_bytes()).mean()
        for path in valid
        if path.name != NEEDS_A_BACKGROUND
    }
    assert len(means) > 100
    assert {name: mean for name, mean in means.items() if mean > 1} == {}


def test_a_published_drawing_in_alpha_is_laid_over_its_background(data):
    path = data / "formats" / "pngsuite" / NEEDS_A_BACKGROUND
    drawing = Image.open(path).convert("RGBA")
    expected = Image.alpha_composite(
        Image.new("RGBA", drawing.size, "white"), drawing
    ).convert("RGB")
    [sample] = feedline.Dataset.from_source([path.read_bytes()]).decode(
        background=(255, 255, 255)
    )
    assert np.abs(sample.image.astype(np.float32) - np.asarray(expected)).max() <= 1


def test_published_baseline_photos_are_exact(data):
    photos = [*(data / "imagenet").glob("*/*"), *(data / "pets").glob("*/*")]
    paths = [path for path in photos if is_baseline_jpeg(path)]
    files = feedline.Manifest.from_columns({"path": paths}, None, "path").unlabelled()
    exact = 0
    for path, sample in zip(paths, files.decode(), strict=True):
        with Image.open(path) as image:
            exact += np.array_equal(sample.image, upright_pixels(image))
    assert exact >= 250 + 1940
