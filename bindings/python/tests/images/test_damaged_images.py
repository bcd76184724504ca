"""Files that lack their end or are damaged, against Pillow and its libjpeg-turbo."""

import re

import numpy as np
import pytest
from image_files import by_pillow, decoded, distance, encoded, picture
from PIL import Image, ImageFile

import feedline

pytestmark = pytest.mark.filterwarnings("ignore::feedline.DataWarning")

SEQUENTIAL = {
    "420": {},
    "444": {"subsampling": "4:4:4", "optimize": True},
    "restarts": {"subsampling": "4:2:2", "restart_marker_blocks": 3},
}
PROGRESSIVE = {
    "progressive": {"progressive": True},
    "both": {"progressive": True, "restart_marker_rows": 1},
}


def jpeg(kind, mode="RGB"):
    return encoded(
        Image.fromarray(picture(70, 90)).convert(mode),
        "JPEG",
        **(SEQUENTIAL | PROGRESSIVE)[kind],
    )


def scans_of(file):
    """Returns where the data of each scan begins and ends."""
    any_marker_but_a_restart = re.compile(b"\xff[^\0\xd0-\xd7]")
    scans = []
    for marker in re.finditer(b"\xff\xda", file):
        header_length = file[marker.end() + 1]
        start = marker.end() + header_length
        scans.append((start, any_marker_but_a_restart.search(file, start).start()))
    return scans


def spoiled(file, rng, scan=-1):
    """Returns the file with each kind of damage, at one random place in a scan."""
    start, end = scans_of(file)[scan]
    at = rng.integers(start, end)
    before = file[:at]
    return {
        "cut": before,
        "cut and closed": before + file[-2:],
        "a flipped bit": before + bytes([file[at] ^ 16]) + file[at + 1 :],
        "a gap": before + file[min(end, at + rng.integers(1, 200)) :],
        "stray bytes": before + rng.bytes(3) + file[at:],
        "a stray restart": before + bytes([255, 0xD0 + rng.integers(8)]) + file[at:],
    }


def is_refused(file):
    try:
        decoded(file)
    except feedline.DataError:
        return True
    return False


@pytest.fixture
def truncated_files_load(monkeypatch):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("kind", SEQUENTIAL | PROGRESSIVE)
def test_a_jpeg_needs_every_block_and_no_end_marker(kind, mode):
    whole = jpeg(kind, mode)
    for file in [whole[:-1], whole[:-2], whole[:-2] + bytes(300)]:
        assert distance(decoded(file), decoded(whole)) == 0
    assert is_refused(whole[:-30] + bytes(20_000))
    for length in [
        *range(len(whole) - 12, len(whole) - 2),
        *(end for _, end in scans_of(whole)[:-1]),
    ]:
        with pytest.raises(
            feedline.DataError, match="truncated: decode's `lenient` option"
        ):
            decoded(whole[:length])


@pytest.mark.parametrize("mode", ["RGB", "P", "I;16"])
def test_a_png_needs_every_pixel_and_no_end(mode):
    deep = picture(9, 9)[..., 0].astype(np.uint16) * 257
    whole = encoded(
        deep if mode == "I;16" else Image.fromarray(picture(9, 9)).convert(mode), "PNG"
    )
    # The end chunk, and two checksums.
    for cut in range(1, 12 + 4 + 4 + 1):
        assert distance(decoded(whole[:-cut]), decoded(whole)) == 0
    for length in range(8, len(whole) - 23):
        with pytest.raises(feedline.DataError, match="the PNG is truncated"):
            decoded(whole[:length])


@pytest.mark.usefixtures("truncated_files_load")
@pytest.mark.parametrize("kind", SEQUENTIAL)
def test_lenient_gives_libjpeg_s_pixels(kind):
    whole = jpeg(kind)
    rng = np.random.default_rng(0)
    files = [file for _ in range(25) for file in spoiled(whole, rng).values()]
    refused = [file for file in files if is_refused(file)]
    assert len(refused) > 70
    errors = [
        distance(decoded(file, lenient=True), by_pillow(file)) for file in refused
    ]
    # The two inverse DCTs overflow in different ways, on coefficients that no picture
    # has.
    assert errors.count(0) > 0.95 * len(errors)


@pytest.mark.usefixtures("truncated_files_load")
@pytest.mark.parametrize("kind", PROGRESSIVE)
def test_lenient_gives_libjpeg_s_pixels_of_progressive_files(kind):
    whole = jpeg(kind)
    rng = np.random.default_rng(0)
    # libjpeg guesses the low frequencies that an unfinished file lacks, unless one of
    # their steps is zero.
    step = whole.index(b"\xff\xdb") + 5 + 9
    whole = whole[:step] + b"\0" + whole[step + 1 :]
    for scan in range(10):
        files = spoiled(whole, rng, scan)
        for damage in ("cut", "cut and closed", "a gap", "a stray restart"):
            file = files[damage]
            assert distance(decoded(file, lenient=True), by_pillow(file)) == 0, scan


def test_data_missing_from_any_scan_is_refused():
    whole = jpeg("progressive")
    for start, end in scans_of(whole):
        assert is_refused(whole[: (start + end) // 2] + whole[end:])


def test_an_odd_progression_loads():
    whole = jpeg("progressive")
    scans = scans_of(whole)
    # Without the scan that refines luma first, and with the last twice.
    for file in [
        whole[: scans[4][1]] + whole[scans[5][1] :],
        whole[:-2] + whole[scans[8][1] :],
    ]:
        assert (
            np.abs(decoded(file, lenient=True).astype(int) - by_pillow(file)).mean() < 2
        )


def test_a_frame_of_motion_jpeg_takes_the_standard_tables():
    whole = jpeg("420")
    frame = whole[: whole.index(b"\xff\xc4")] + whole[whole.index(b"\xff\xda") : -2]
    assert distance(decoded(frame), by_pillow(whole)) == 0


def test_damaged_files_are_listed_and_warned_of_once(tmp_path):
    whole = jpeg("420")
    for name, file in {
        "a": whole,
        "b": whole[:-12] + whole[-2:],
        "c": whole[:-2],
        "d": whole[:-20],
    }.items():
        (tmp_path / f"{name}.jpg").write_bytes(file)
    images = (
        feedline.ImageFolder.unlabelled(tmp_path)
        .decode(lenient=True)
        .batch(2)
        .collate()
    )
    with pytest.warns(
        feedline.DataWarning, match="truncated, and was loaded anyway"
    ) as said:
        assert [batch.images.shape for _ in range(2) for batch in images] == [
            (2, 3, 70, 90)
        ] * 4
    assert len(said) == 1
    assert [error.file for error in images.damaged_samples()] == [
        tmp_path / "b.jpg",
        tmp_path / "d.jpg",
    ]
    assert images.bad_samples() == []


def test_lenient_is_not_advised_where_it_would_not_help():
    for file in [
        jpeg("420")[:100],
        encoded(picture(), "PNG")[:-100],
        encoded(picture(), "BMP")[:-100],
    ]:
        for lenient in (False, True):
            with pytest.raises(feedline.DataError, match="is truncated$"):
                decoded(file, lenient=lenient)


@pytest.mark.parametrize("cut", [13, 16])
def test_a_png_that_has_lost_its_last_checksum_is_checked_by_zlib_s(cut):
    png = encoded(picture(), "PNG", compress_level=0)[:-cut]
    assert distance(decoded(png), picture()) == 0
    with pytest.raises(feedline.DataError):
        decoded(png[:-40] + bytes([png[-40] ^ 1]) + png[-39:])
