"""Remote shards through the mirror. The references are local copies of the shards."""

import contextlib
import gzip
import io
import json
import os
import pickle
import random
import shutil
import signal
import subprocess
import sys
import threading

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from bucket import KEY_ID, MIB, SECRET, tar_of
from conftest import PROGRAMS, levels_and_labels, png

import feedline
from feedline import Shards

METHODS = ["indexed", "stream"]
on_unix = pytest.mark.skipif(os.name != "posix", reason="it needs Unix's processes")


@pytest.fixture
def shards(bucket, mirror):
    """Three shards of 5 MiB, which a stream fetches in four parts each."""
    for number in range(3):
        bucket.objects[f"{number}.tar"] = tar_of(number, 50, 100_000)
    return Shards.webdataset(bucket.remote("*.tar"))


def local(bucket, folder):
    bucket.download(folder)
    return Shards.webdataset(folder / "*.tar")


def contents(samples):
    return [(sample.name, hash(sample.encoded_bytes)) for sample in samples]


def read(shards, method):
    return contents(getattr(shards, method)())


def resumed(samples, state):
    samples.load_state_dict(state)
    return contents(samples)


def start(location, method, rank=0, world=1, **options):
    arguments = [pickle.dumps(location).hex(), method, str(rank), str(world)]
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    command = [sys.executable, PROGRAMS / "mirrored.py", *arguments]
    return subprocess.Popen(command, **options)


def output_of(process):
    printed, errors = process.communicate(timeout=120)
    assert (process.returncode, errors) == (0, b"")
    return json.loads(printed)


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def stall_from(bucket, first_byte):
    """Returns an event for the first held request, and one that lets all go on."""
    reached = threading.Event()
    released = threading.Event()

    def before_get(_, start):
        if start >= first_byte:
            reached.set()
            released.wait(120)

    bucket.before_get = before_get
    return reached, released


@pytest.mark.parametrize("method", METHODS)
def test_two_ranks_and_two_runs_download_each_byte_once(
    bucket, shards, tmp_path, method
):
    on_disk = local(bucket, tmp_path)
    samples = on_disk.indexed().shuffle() if method == "indexed" else on_disk.stream()
    expected = [
        [
            [sample.name for sample in samples.shard(rank, 2, "pad").epoch(n)]
            for n in range(2)
        ]
        for rank in range(2)
    ]
    for _ in range(2):
        ranks = [start(bucket.remote("*.tar"), method, rank, 2) for rank in range(2)]
        assert [output_of(rank) for rank in ranks] == expected
    assert bucket.sent == bucket.sizes()


def test_a_shards_parts_are_fetched_at_once(bucket, shards):
    both_asked = threading.Barrier(2, timeout=60)

    def before_get(_, start):
        if start >= 2 * MIB:
            both_asked.wait()

    bucket.before_get = before_get
    one = Shards.webdataset(bucket.remote("0.tar", retries=0))
    assert len(read(one, "stream")) == 50


def test_indexing_uses_what_a_stream_has_fetched(bucket, shards):
    assert sorted(read(shards, "stream")) == sorted(read(shards, "indexed"))
    assert bucket.sent == bucket.sizes()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("validators", "sends_ranges"),
    [({"ETag"}, True), ({"ETag"}, False), ({"Last-Modified"}, True), (set(), True)],
)
def test_a_changed_shard_is_fetched_again(
    bucket, shards, tmp_path, method, validators, sends_ranges
):
    bucket.validators = validators
    bucket.sends_ranges = sends_ranges
    shards = Shards.webdataset(f"{bucket.endpoint}/data/{{0..2}}.tar")
    before = read(shards, method)
    bucket.objects["1.tar"] = tar_of(1, 50, 100_000, seed=1)
    bucket.sent.clear()
    assert before != read(shards, method) == read(local(bucket, tmp_path), method)
    # Where a change would not show, nothing may be used again.
    assert set(bucket.sent) == ({"1.tar"} if validators else set(bucket.objects))


@pytest.mark.parametrize("method", METHODS)
def test_a_shard_that_changes_on_its_way_is_never_spliced(
    bucket, shards, tmp_path, method
):
    old = bucket.objects["1.tar"]

    def before_get(key, start):
        if key == "1.tar" and start >= 2 * MIB:
            bucket.objects[key] = tar_of(1, 50, 100_000, seed=1)

    bucket.before_get = before_get
    with pytest.raises(feedline.Error, match=r"1\.tar.*changed while it was being"):
        read(shards, method)
    bucket.before_get = lambda *_: None
    for version in [bucket.objects["1.tar"], old]:
        bucket.objects["1.tar"] = version
        assert read(shards, method) == read(local(bucket, tmp_path), method)


@pytest.mark.parametrize("method", METHODS)
def test_what_a_kill_cut_is_never_served(bucket, shards, mirror, tmp_path, method):
    reached, released = stall_from(bucket, 4 * MIB)
    process = start(bucket.remote("*.tar"), method)
    assert reached.wait(120)
    process.kill()
    process.communicate()
    released.set()
    assert any(path.parent.name == "drafts" for path in files_in(mirror))
    assert read(shards, method) == read(local(bucket, tmp_path), method)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("harm", ["delete", "cut", "zeros"])
def test_a_harmed_mirror_is_mended(bucket, shards, mirror, tmp_path, method, harm):
    samples = getattr(shards, method)()
    expected = read(local(bucket, tmp_path), method)
    assert contents(samples) == expected
    for path in files_in(mirror):
        data = path.read_bytes()
        half = len(data) // 2
        path.write_bytes(data[:half] + (bytes(half) if harm == "zeros" else b""))
    if harm == "delete":
        shutil.rmtree(mirror)
    assert contents(samples) == read(shards, method) == expected


def test_an_indexed_shard_that_is_lost_and_has_changed_is_an_error(
    bucket, shards, mirror
):
    samples = shards.indexed().skip_errors(1000)
    shutil.rmtree(mirror)
    bucket.objects["0.tar"] = tar_of(0, 50, 100_000, seed=1)
    with pytest.raises(feedline.Error, match="changed since it was indexed"):
        contents(samples)


def test_a_stream_may_be_larger_than_the_mirror(
    bucket, shards, mirror, tmp_path, monkeypatch
):
    monkeypatch.setenv("FEEDLINE_MIRROR_GIB", str(3 / 1024))
    shards = Shards.webdataset(bucket.remote("*.tar"))
    for _ in range(2):
        assert read(shards, "stream") == read(local(bucket, tmp_path), "stream")
        assert 0 < sum(path.stat().st_size for path in files_in(mirror)) <= 3 * MIB


@pytest.mark.parametrize("pattern", ["*.tar", "{0..2}.tar"])
def test_a_set_that_does_not_fit_is_refused_before_any_download(
    bucket, shards, monkeypatch, pattern
):
    monkeypatch.setenv("FEEDLINE_MIRROR_GIB", str(10 / 1024))
    message = r"14\.\d+ MiB are needed.*FEEDLINE_MIRROR_GIB.*stream\(\)"
    with pytest.raises(feedline.Error, match=message):
        Shards.webdataset(bucket.remote(pattern)).indexed()
    assert not bucket.sent


def test_shards_that_unpack_to_more_than_fits_are_refused(
    mirror, tmp_path, monkeypatch
):
    monkeypatch.setenv("FEEDLINE_MIRROR_GIB", str(3 / 1024))
    for number in range(4):
        rows = pa.table({"image": [bytes(100_000)] * 10})
        pq.write_table(rows, tmp_path / f"{number}.parquet", use_dictionary=False)
    with pytest.raises(feedline.Error, match=r"are needed.*stream\(\)"):
        Shards.parquet(tmp_path / "*.parquet").indexed()


@on_unix
def test_a_disk_that_takes_no_more_stops_only_indexing(bucket, shards, tmp_path):
    import resource

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (MIB // 2, MIB // 2))

    remote = bucket.remote("*.tar")
    [names, _] = output_of(start(remote, "stream", preexec_fn=limit_files))
    assert names == [sample.name for sample in local(bucket, tmp_path).stream()]
    _, errors = start(remote, "indexed", preexec_fn=limit_files).communicate()
    assert b"ulimit -f" in errors
    assert b"use stream()" in errors


@pytest.mark.parametrize(
    ("variable", "value"), [("FEEDLINE_MIRROR_GIB", "0"), ("FEEDLINE_CACHE_DIR", "off")]
)
def test_the_mirror_can_be_turned_off(
    bucket, shards, mirror, monkeypatch, variable, value
):
    monkeypatch.setenv(variable, value)
    shards = Shards.webdataset(bucket.remote("*.tar"))
    assert len(read(shards, "stream")) == 150
    assert not files_in(mirror)
    with pytest.raises(feedline.Error, match=rf"{variable}.*stream\(\)"):
        shards.indexed()


def test_a_bound_that_is_no_number_is_refused(bucket, shards, monkeypatch):
    monkeypatch.setenv("FEEDLINE_MIRROR_GIB", "500GB")
    with pytest.raises(feedline.InvalidError, match="must be a number"):
        Shards.webdataset(bucket.remote("*.tar"))


def test_no_secret_is_written(bucket, shards, mirror):
    address = bucket.endpoint.removeprefix("http://")
    signed = Shards.webdataset(f"http://me:{SECRET}@{address}/data/0.tar?sig={SECRET}")
    for method in METHODS:
        read(shards, method)
        read(signed, method)
    assert len(files_in(mirror)) > 10
    for path in files_in(mirror):
        for secret in [SECRET, KEY_ID]:
            assert secret.encode() not in bytes(path) + path.read_bytes()


def test_a_new_signature_finds_the_old_copy(bucket, shards):
    for signature in ["monday", "tuesday"]:
        url = f"{bucket.endpoint}/data/0.tar?X-Amz-Signature={signature}"
        read(Shards.webdataset(url), "stream")
    assert bucket.sent == {"0.tar": len(bucket.objects["0.tar"])}


def test_versions_are_asked_for_at_once(bucket, mirror, tmp_path):
    all_asked = threading.Barrier(20, timeout=60)

    class Waiting(list):
        def append(self, request):
            if len(self) < 20:
                all_asked.wait()
            super().append(request)

    for number in range(20):
        bucket.objects[f"{number}.tar"] = tar_of(number, 2)
    for cached in [Shards.indexed, lambda s: s.stream().cache_on_disk(tmp_path, "")]:
        bucket.requests = Waiting()
        shards = Shards.webdataset(bucket.remote("{0..19}.tar", retries=0))
        assert len(contents(cached(shards))) == 40


def test_a_checkpoint_moves_between_a_bucket_and_local_copies(bucket, shards, tmp_path):
    samples = local(bucket, tmp_path).indexed().shuffle()
    epoch = iter(samples)
    next(epoch)
    state = samples.state_dict()
    assert resumed(shards.indexed().shuffle(), state) == contents(epoch)
    bucket.objects["0.tar"] = tar_of(0, 50, 100_000, seed=1)
    with pytest.raises(feedline.Error, match="other bytes"):
        resumed(shards.indexed().shuffle(), state)


def test_a_streams_checkpoint_sees_a_listed_shard_of_another_size(bucket, shards):
    before = shards.stream()
    epoch = iter(before)
    next(epoch)
    bucket.objects["0.tar"] = tar_of(0, 49, 100_000)
    samples = Shards.webdataset(bucket.remote("*.tar")).stream()
    with pytest.raises(feedline.Error, match="other sizes"):
        resumed(samples, before.state_dict())


@on_unix
def test_a_long_download_shows_its_progress_and_ends_at_ctrl_c(bucket, shards):
    _, released = stall_from(bucket, 4 * MIB)
    terminal, childs_end = os.openpty()
    variables = os.environ | {"TERM": "xterm"}
    process = start(bucket.remote("*.tar"), "indexed", stderr=childs_end, env=variables)
    os.close(childs_end)
    shown = b""
    while b"left" not in shown:
        shown += os.read(terminal, 4096)
    assert b"mirroring shards" in shown
    assert b"of 14." in shown
    process.send_signal(signal.SIGINT)
    # On Linux, a terminal ends with an error.
    with contextlib.suppress(OSError):
        while more := os.read(terminal, 4096):
            shown += more
    process.communicate()
    released.set()
    os.close(terminal)
    assert b"KeyboardInterrupt" in shown


@pytest.mark.parametrize("is_remote", [False, True])
@pytest.mark.parametrize("compression", ["none", "snappy", "zstd"])
def test_parquet_has_random_access(bucket, mirror, tmp_path, is_remote, compression):
    for shard in range(2):
        levels = range(100 * shard, 100 * shard + 25)
        images = [{"bytes": png(level), "path": f"{level}.png"} for level in levels]
        table = pa.table({"image": images, "label": [level % 3 for level in levels]})
        path = tmp_path / f"{shard}.parquet"
        pq.write_table(table, path, row_group_size=10, compression=compression)
    bucket.upload(tmp_path)
    place = bucket.remote("*.parquet") if is_remote else tmp_path / "*.parquet"
    samples = Shards.parquet(place).indexed().label("label")
    expected = [(level, level % 3) for level in [*range(25), *range(100, 125)]]
    assert levels_and_labels(samples) == expected
    assert levels_and_labels(samples.select([49, 3])) == [expected[49], expected[3]]
    shuffled = levels_and_labels(samples.shuffle())
    assert shuffled != sorted(shuffled) == expected


def test_a_compressed_shard_has_random_access_until_it_changes(mirror, tmp_path):
    (tmp_path / "plain").write_bytes(tar_of(0, 9))
    (tmp_path / "packed").write_bytes(gzip.compress(tar_of(0, 9)))
    packed = Shards.webdataset(tmp_path / "packed")
    samples = packed.indexed()
    assert contents(samples) == read(Shards.webdataset(tmp_path / "plain"), "indexed")
    (tmp_path / "packed").write_bytes(gzip.compress(tar_of(0, 4)))
    with pytest.raises(feedline.Error, match="changed since it was indexed"):
        contents(samples)
    assert len(packed.indexed()) == 4


def test_bad_records_are_the_same_as_on_disk(bucket, mirror, records, tmp_path):
    damaged = bytearray((records / "tensorflow.tfrecord").read_bytes())
    damaged[40] ^= 1
    bucket.objects["a"] = bytes(damaged)
    bucket.download(tmp_path)

    def errors_of(place, limit):
        errors = []
        samples = Shards.tfrecord(place).byte_limit(limit).indexed()
        for index in range(len(samples)):
            try:
                samples[index]
            except feedline.Error as error:
                errors.append((index, str(error).rpartition(": ")[2]))
        return errors

    assert len(errors_of(tmp_path / "a", MIB)) == 1
    assert errors_of(bucket.remote("a"), MIB) == errors_of(tmp_path / "a", MIB)
    assert errors_of(bucket.remote("a"), 9)[1:] == errors_of(tmp_path / "a", 9)[1:]


def test_sets_that_fit_only_one_at_a_time_are_not_fetched_without_end(
    bucket, shards, monkeypatch
):
    monkeypatch.setenv("FEEDLINE_MIRROR_GIB", str(8 / 1024))
    first, second = (Shards.webdataset(bucket.remote(f"{n}.tar")) for n in range(2))
    samples = first.indexed().concat(second.indexed()).shuffle().skip_errors(100)
    with pytest.raises(feedline.Error, match=r"again and again.*stream\(\)"):
        contents(samples)
    assert max(bucket.sent.values()) <= 3 * len(bucket.objects["0.tar"])


def test_copies_that_are_there_are_used_though_there_is_no_room(
    bucket, shards, monkeypatch
):
    expected = read(shards, "indexed")
    monkeypatch.setenv("FEEDLINE_MIRROR_GIB", str(1 / 1024))
    assert read(shards, "indexed") == expected


def test_remote_parquet_fits_or_is_refused_at_once(bucket, mirror, monkeypatch):
    for number in range(4):
        file = io.BytesIO()
        images = [
            random.Random(10 * number + n).randbytes(MIB // 10) for n in range(10)
        ]
        pq.write_table(pa.table({"image": images}), file, write_statistics=False)
        bucket.objects[f"{number}.parquet"] = file.getvalue()
    shards = Shards.parquet(bucket.remote("*.parquet"))
    monkeypatch.setenv("FEEDLINE_MIRROR_GIB", str(4.5 / 1024))
    with pytest.raises(feedline.Error, match="are needed"):
        shards.indexed()
    assert not bucket.sent
    monkeypatch.setenv("FEEDLINE_MIRROR_GIB", str(5.6 / 1024))
    assert len(read(shards, "indexed")) == 40
    assert bucket.sent == bucket.sizes()
