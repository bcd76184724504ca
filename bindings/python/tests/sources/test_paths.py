"""What becomes of a `~`, a URL, or a strange name."""

import http.server
import json
import os
import pickle
import sys
import threading
from pathlib import Path

import pytest
from conftest import png, run_python
from image_files import encoded, picture
from loopback import QuietHandler

import feedline

WRITERS = {
    "write_tfrecords": lambda samples, path: feedline.write_tfrecords(samples, path),
    "cache_on_disk": lambda samples, path: list(samples.cache_on_disk(path, "tag")),
    "index_folder": lambda samples, path: list(samples.decode(index_folder=path)),
    "save_trace": lambda _, path: feedline.Profiler().save_trace(path),
    "save_timeline": lambda _, path: feedline.Profiler().save_timeline(path),
}


@pytest.fixture
def samples():
    return feedline.Dataset.from_source(
        [feedline.Sample("a", encoded(picture(), "JPEG"), 0)]
    )


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The working folder is beside it, and empty."""
    for name in ("home", "work"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "work")
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.mark.parametrize("writer", WRITERS)
def test_a_tilde_is_the_home_folder_to_write_in(samples, home, writer):
    WRITERS[writer](samples, "~/out")
    assert [path.name[:3] for path in home.iterdir()] == ["out"]
    assert os.listdir() == []


@pytest.mark.parametrize("url", ["s3://bucket/out", Path("gs://bucket/out")], ids=str)
@pytest.mark.parametrize("writer", WRITERS)
def test_a_url_is_no_place_to_write(samples, home, writer, url):
    with pytest.raises(feedline.InvalidError, match="it is a URL"):
        WRITERS[writer](samples, url)
    assert os.listdir() == []


def test_a_tilde_is_the_home_folder_to_read_in(samples, home):
    feedline.write_tfrecords(samples, home / "shard")
    assert len(list(feedline.Shards.tfrecord("~/shard-*").stream())) == 1
    for name in ("ant", "bee"):
        (home / "photos" / name).mkdir(parents=True)
        (home / "photos" / name / f"{name}.png").write_bytes(png(0))
    (home / "list.csv").write_text("id,y\nant/ant.png,0\nbee/bee.png,1\n")
    table = {"id": ["ant/ant.png", "bee/bee.png"]}
    for dataset in [
        feedline.ImageFolder("~/photos").dataset(),
        feedline.ImageFolder.unlabelled("~/photos"),
        feedline.Manifest("~/list.csv", "~/photos", "id").labelled("y"),
        feedline.Manifest.from_columns(table, "~/photos", "id").unlabelled(),
    ]:
        assert len(list(dataset)) == 2
        assert len(list(pickle.loads(pickle.dumps(dataset)))) == 2


class SignInPage(QuietHandler):
    """A gateway's, which comes with status 200 and repeats the address."""

    def do_GET(self):
        page = f"<html>Sign in to see {self.path}</html>".ljust(600).encode()
        self.reply(200, page)


def test_no_message_shows_a_url_s_secret(tmp_path):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), SignInPage) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://me:DUMMY@127.0.0.1:{server.server_port}/a.tar?signature=DUMMY"
        (tmp_path / "a.png").write_bytes(png(0))
        (tmp_path / "list.csv").write_text(f"id,y\na.png,0\n{url},1\n")
        for fail in [
            lambda: feedline.Shards.webdataset(Path(url)),
            lambda: list(feedline.Shards.webdataset(url).stream()),
            lambda: list(
                feedline.Manifest(tmp_path / "list.csv", tmp_path, "id").labelled("y")
            ),
            lambda: list(
                feedline.Dataset.from_source([feedline.Sample(url, b"", 0)]).decode()
            ),
        ]:
            with pytest.raises(feedline.Error, match=r"a\.tar") as raised:
                fail()
            assert "DUMMY" not in f"{raised.value} {vars(raised.value)}"
        server.shutdown()


def test_no_message_has_a_name_s_control_characters():
    samples = feedline.Dataset.from_source(
        [feedline.Sample("a\x1b[2J\nb\x9b.jpg", b"", 0)]
    ).decode()
    with pytest.raises(feedline.DataError) as raised:
        list(samples)
    with pytest.warns(feedline.DataWarning) as warned:
        list(samples.skip_errors(1))
    for message in (raised.value, warned[0].message):
        assert r"a\u{1b}[2J\nb\u{9b}.jpg" in str(message)


@pytest.mark.skipif(
    sys.platform != "linux", reason="it reads Linux's count of the peak"
)
def test_a_trace_is_written_in_little_memory(tmp_path):
    program = """
import feedline, re, sys
def peak_kib():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
profiler = feedline.Profiler()
for _ in range(30_000):
    with profiler.span('a "step"'):
        pass
before = peak_kib()
profiler.save_trace(sys.argv[1])
print(peak_kib() - before)
"""
    assert int(run_python("-c", program, tmp_path / "trace.json")) < 10_000
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert sum(event["name"] == 'a "step"' for event in events) == 30_000


def test_what_python_composes_has_no_secret_and_no_control_character():
    name = "https://me:DUMMY@host/a\x1b[2J.jpg?signature=DUMMY"
    sample = feedline.Sample(name, png(0), "no number")
    samples = feedline.Dataset.from_source([sample]).decode()

    [batch] = samples.batch(1).collate()
    with pytest.raises(feedline.InvalidError) as refused:
        batch.soft_targets(2)
    with pytest.raises(ZeroDivisionError) as raised:
        list(samples.map(lambda _: 1 / 0))
    for text in (str(refused.value), raised.value.__notes__[0], repr(sample)):
        assert r"https://host/a\u{1b}[2J" in text
        assert "DUMMY" not in text
