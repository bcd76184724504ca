"""With no option, JPEG indexes are kept in the user's cache folder.

A file that is indexed again adds a record, so the size of the records tells a hit from
a miss.
"""

import os
import shutil
import stat
import sys
import tempfile
import warnings

import numpy as np
import pytest
from conftest import run_python
from PIL import Image

import feedline

DISK = shutil.disk_usage(tempfile.gettempdir())
pytestmark = pytest.mark.skipif(
    DISK.free < DISK.total / 10 + 2**29, reason="the disk's last tenth is never taken"
)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="it sets what Linux has")

ONE_EPOCH = """
import feedline, sys
print(len(list(feedline.ImageFolder(sys.argv[1]).dataset().decode().memory_budget(1000))))
"""


def write_noise(root, side):
    for number, noise in enumerate(
        np.random.default_rng(0).integers(0, 256, (6, side, side, 3), np.uint8)
    ):
        (root / str(number % 2)).mkdir(parents=True, exist_ok=True)
        Image.fromarray(noise).save(root / str(number % 2) / f"{number}.jpg")
    return root


@pytest.fixture
def photos(tmp_path):
    return write_noise(tmp_path / "photos", 128)


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FEEDLINE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def recorded_bytes(folder):
    return sum(path.stat().st_size for path in folder.rglob("*.records*"))


def cropped(files, **options):
    return files.decode(**options).augment(feedline.Augment().center_crop((20, 30)))


def assert_pillow_s_pixels(samples, photos):
    expected = [
        np.asarray(Image.open(path))[54:74, 49:79]
        for path in sorted(photos.glob("*/*"))
    ]
    np.testing.assert_array_equal([sample.image for sample in samples], expected)


# A photo has 16 segments of 10 bytes, and a record adds 28.
SIX_RECORDS = 6 * (16 * 10 + 28)


def test_a_second_process_indexes_nothing_whatever_its_memory(photos, cache):
    for _ in ("writes them", "reads them"):
        assert run_python("-c", ONE_EPOCH, photos) == "6\n"
        assert recorded_bytes(cache) == SIX_RECORDS
    assert_pillow_s_pixels(cropped(feedline.ImageFolder(photos).dataset()), photos)
    assert recorded_bytes(cache) == SIX_RECORDS


@on_linux
@pytest.mark.parametrize(
    ("environment", "expected"),
    [
        ({}, ".cache/feedline"),
        ({"XDG_CACHE_HOME": "{home}/xdg"}, "xdg/feedline"),
        ({"FEEDLINE_CACHE_DIR": "~/moved"}, "moved"),
        ({"FEEDLINE_CACHE_DIR": "off"}, None),
    ],
)
def test_where_the_folder_is(photos, tmp_path, environment, expected):
    home = tmp_path / "home"
    home.mkdir()
    if (
        expected
        and "feedline" in expected
        and os.statvfs(home).f_blocks == os.statvfs("/dev/shm").f_blocks
    ):
        pytest.skip("a folder in memory is used only if it is named")
    unset = {"HOME": str(home), "XDG_CACHE_HOME": "", "FEEDLINE_CACHE_DIR": ""}
    given = {name: value.format(home=home) for name, value in environment.items()}
    run_python("-c", ONE_EPOCH, photos, cwd=home, **(unset | given))
    if expected is None:
        assert list(home.iterdir()) == []
    else:
        assert recorded_bytes(home / expected) == SIX_RECORDS


@on_linux
def test_only_the_user_can_read_the_indexes(photos, cache):
    (cache / f"indexes-{os.geteuid()}").mkdir(parents=True)
    for folder in (cache, *cache.iterdir()):
        folder.chmod(0o777)
    list(feedline.ImageFolder(photos).dataset().decode())
    assert sorted(stat.S_IMODE(path.stat().st_mode) for path in cache.rglob("*")) == [
        0o600,
        0o600,
        0o700,
        0o700,
    ]
    assert stat.S_IMODE(cache.stat().st_mode) == 0o777


@pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != 0,
    reason="only root can give a folder away",
)
def test_another_user_s_folder_is_not_used(photos, cache):
    (cache / "indexes-0").mkdir(parents=True)
    os.chown(cache / "indexes-0", 12345, 12345)
    with pytest.warns(match="another user"):
        assert_pillow_s_pixels(cropped(feedline.ImageFolder(photos).dataset()), photos)
    assert recorded_bytes(cache) == 0


def test_one_argument_keeps_them_in_memory(photos, cache):
    files = feedline.ImageFolder(photos).dataset()
    assert_pillow_s_pixels(cropped(files, indexes_in_memory=True), photos)
    assert not cache.exists()
    with pytest.raises(feedline.InvalidError, match="not both"):
        files.decode(indexes_in_memory=True, index_folder=cache)


def test_a_folder_that_cannot_be_made_is_named_only_if_it_was_chosen(
    photos, cache, monkeypatch
):
    cache.touch()
    with pytest.warns(match="cache.*kept in memory"):
        assert_pillow_s_pixels(cropped(feedline.ImageFolder(photos).dataset()), photos)

    monkeypatch.delenv("FEEDLINE_CACHE_DIR")
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    monkeypatch.setenv("LOCALAPPDATA", str(cache))
    with warnings.catch_warnings(action="error"):
        assert_pillow_s_pixels(cropped(feedline.ImageFolder(photos).dataset()), photos)


@pytest.mark.parametrize("name", ["*.records*", "*.table"])
@pytest.mark.parametrize(
    "damage", [lambda path: path.write_bytes(b""), os.remove], ids=["cut", "deleted"]
)
def test_damage_in_use_costs_only_indexing_again(photos, cache, name, damage):
    samples = cropped(feedline.ImageFolder(photos).dataset())
    for _ in range(2):
        assert_pillow_s_pixels(samples, photos)
    damage(next(cache.rglob(name)))
    assert_pillow_s_pixels(samples, photos)

    assert_pillow_s_pixels(cropped(feedline.ImageFolder(photos).dataset()), photos)
    mended = recorded_bytes(cache)
    assert run_python("-c", ONE_EPOCH, photos) == "6\n"
    assert recorded_bytes(cache) == mended >= SIX_RECORDS


def test_small_jpegs_touch_no_file(tmp_path, cache):
    samples = (
        feedline.ImageFolder(write_noise(tmp_path / "small", 32)).dataset().decode()
    )
    assert [len(list(samples)) for _ in range(2)] == [6, 6]
    assert not cache.exists()


def test_a_generator_s_files_are_stored_when_they_come_again(photos, cache):
    files = feedline.ImageFolder(photos).dataset()
    samples = cropped(feedline.Dataset.from_generator(lambda: iter(files)).prefetch())
    for expected in (0, SIX_RECORDS, SIX_RECORDS):
        assert_pillow_s_pixels(samples, photos)
        assert recorded_bytes(cache) == expected


@on_linux
def test_a_limit_on_file_sizes_kills_nothing(photos, cache):
    limited = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
"""
    assert run_python("-B", "-c", limited + ONE_EPOCH, photos) == "6\n"


@on_linux
def test_a_child_of_fork_adds_to_the_folder(photos, cache):
    program = """
import feedline, os, sys
samples = feedline.ImageFolder(sys.argv[1]).dataset().decode()
list(samples.take(2))
if os.fork() == 0:
    list(feedline.ImageFolder(sys.argv[1]).dataset().decode())
    os._exit(0)
assert os.wait()[1] == 0
print(len(list(samples)))
"""
    assert run_python("-c", program, photos) == "6\n"
    assert recorded_bytes(cache) == SIX_RECORDS


def test_a_stream_of_shards_is_stored_at_first_sight(photos, cache, tmp_path):
    feedline.write_tfrecords(
        feedline.ImageFolder(photos).dataset(), tmp_path / "shard", 2
    )
    assert (
        len(list(feedline.Shards.tfrecord(tmp_path / "shard-*").stream().decode())) == 6
    )
    assert recorded_bytes(cache) == SIX_RECORDS
