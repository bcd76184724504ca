"""No shard, and no part of one, is lost without an error.

Python's own libraries write the files.
"""

import bz2
import io
import lzma
import shutil
import tarfile
import zipfile
import zlib

import pytest
from conftest import png

import feedline
from feedline import Shards


def tar_of(count):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode="w", format=tarfile.USTAR_FORMAT) as tar:
        for number in range(count):
            member = tarfile.TarInfo(f"x^{number}.png")
            member.size = len(png(number))
            tar.addfile(member, io.BytesIO(png(number)))
    return file.getvalue()


def names(samples):
    return [sample.name for sample in samples]


def test_a_missing_shard_is_an_error_until_it_is_allowed(records, tmp_path):
    for number in [0, 2, 3]:
        shutil.copy(
            records / "tensorflow.tfrecord", tmp_path / f"t-0000{number}-of-00004"
        )
    shards = Shards.tfrecord(tmp_path / "t-*")
    with pytest.raises(
        feedline.ReadError, match=r"t-00001-of-00004.*allow_missing\(\)"
    ):
        list(shards.stream())
    assert len(list(shards.allow_missing().stream())) == 21


@pytest.mark.parametrize("read", [Shards.stream, Shards.indexed])
def test_zeros_in_place_of_files_are_an_error(tmp_path, read):
    whole = tar_of(99)
    # Each file takes a block for its header and one for its bytes.
    start = 20 * 1024
    end = 70 * 1024
    for data in (
        whole[:start].ljust(len(whole), b"\0"),
        whole[:start].ljust(end, b"\0") + whole[end:],
    ):
        (tmp_path / "part.tar").write_bytes(data)
        with pytest.raises(
            feedline.DataError, match=f"offset {start}.*zeros in place of files"
        ):
            list(read(Shards.webdataset(tmp_path / "part.tar")).skip_errors(9))


@pytest.mark.parametrize("read", [Shards.stream, Shards.indexed])
def test_an_archive_s_own_padding_is_no_error(tmp_path, read):
    cases = [(tar_of(count), count) for count in range(1, 22)]
    cases += [(tar_of(10) + tar_of(3), 13), (tar_of(3).ljust(1 << 20, b"\0"), 3)]
    for data, count in cases:
        (tmp_path / "whole.tar").write_bytes(data)
        assert len(list(read(Shards.webdataset(tmp_path / "whole.tar")))) == count


@pytest.mark.parametrize("level", [1, 3, 6, 9])
def test_a_zlib_tfrecord_is_read(records, tmp_path, mirror, level):
    plain = records / "tensorflow.tfrecord"
    (tmp_path / "shard").write_bytes(zlib.compress(plain.read_bytes(), level))
    shards = Shards.tfrecord(tmp_path / "shard")
    assert names(shards.stream()) == [f"{number}.png" for number in range(7)]
    assert names(shards.indexed()) == names(shards.stream())


def test_a_tar_in_xz_is_read(tmp_path):
    (tmp_path / "a.tar.xz").write_bytes(
        lzma.compress(tar_of(3)) + lzma.compress(tar_of(2))
    )
    assert names(Shards.webdataset(tmp_path / "a.tar.xz").stream()) == [
        "x^0",
        "x^1",
        "x^2",
        "x^0",
        "x^1",
    ]


@pytest.mark.parametrize("compress", [zlib.compress, lzma.compress])
def test_a_compressed_shard_that_is_cut_or_too_long_is_an_error(
    records, tmp_path, compress
):
    whole = compress((records / "tensorflow.tfrecord").read_bytes())
    cuts = [*range(20, len(whole), 40), *range(len(whole) - 12, len(whole))]
    for data in [*(whole[:length] for length in cuts), whole + b"more records"]:
        (tmp_path / "shard").write_bytes(data)
        with pytest.raises(feedline.Error, match="shard"):
            list(Shards.tfrecord(tmp_path / "shard").stream().skip_errors(9))


def test_any_other_compression_is_named(tmp_path):
    with zipfile.ZipFile(tmp_path / "zip", "w") as archive:
        archive.writestr("a.tar", tar_of(1))
    (tmp_path / "bzip2").write_bytes(bz2.compress(tar_of(1)))
    for name in ("zip", "bzip2"):
        with pytest.raises(feedline.DataError, match=f"compressed with {name}"):
            list(Shards.webdataset(tmp_path / name).stream())
