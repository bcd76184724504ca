"""Plain files on a server. The references are the same folders on disk."""

import functools
import http.server
import json
import pickle
import shutil
import threading
from pathlib import Path

import pytest
from bucket import SECRET
from conftest import levels_and_labels, png, run_python
from loopback import serving

import feedline
from feedline import ImageFolder, Manifest


def contents(samples):
    return [(sample.name, sample.label, sample.encoded_bytes) for sample in samples]


def write(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)


@pytest.mark.parametrize("classes", [2, 20])
@pytest.mark.parametrize("url", ["my photos", "my%20photos/", ""])
def test_a_folder_is_what_it_is_on_disk(bucket, mirror, tmp_path, classes, url):
    files = {f"wrapper/c{n % classes}/deep/{n}.png": png(n) for n in range(40)}
    files |= {
        "wrapper/c0/a+b & 100% #1?é.png": png(50),
        "wrapper/c1/no extension": png(51),
        "wrapper/c1/notes.txt": b"none",
        "wrapper/c1/.hidden.png": png(52),
        "wrapper/c1/@eaDir/1.png": png(53),
    }
    write(tmp_path, files)
    bucket.upload(tmp_path, "my photos/" if url else "")
    bucket.objects["my photos/wrapper/c0/" if url else "wrapper/c0/"] = b""
    if url:
        bucket.objects["my photos 2/other/1.png"] = png(54)
    bucket.page_size = 7
    served = ImageFolder(bucket.remote(url))
    on_disk = ImageFolder(tmp_path)
    assert served.classes == on_disk.classes
    assert len(served.names) == 42
    samples = pickle.loads(pickle.dumps(served.dataset().shuffle()))
    assert contents(samples) == contents(on_disk.dataset().shuffle())


def test_each_file_is_fetched_once_until_it_changes(bucket, mirror, counted):
    bucket.upload(counted)
    del bucket.objects["0/07.png"]
    for _ in range(2):
        samples = ImageFolder(bucket.remote("")).dataset()
        assert contents(samples) == contents(samples)
    assert bucket.sent == bucket.sizes()
    assert all(command == "GET" for command, _ in bucket.requests)
    bucket.objects["0/02.png"] = png(200, (8, 8))
    assert levels_and_labels(ImageFolder(bucket.remote("")).dataset())[0] == (200, 0)


def test_a_file_that_changes_after_the_listing_is_not_kept_as_the_old(bucket, mirror):
    bucket.objects = {"a/1.png": b"old", "b/2.png": b"two"}
    samples = ImageFolder(bucket.remote("")).dataset()
    for version in [b"new", b"old"]:
        bucket.objects["a/1.png"] = version
        assert samples[0].encoded_bytes == version


def test_many_requests_are_in_flight(bucket, mirror):
    bucket.objects = {f"{n % 2}/{n}.png": png(n % 256) for n in range(600)}
    waiting = []
    enough = threading.Event()

    def before_get(key, _):
        waiting.append(key)
        if len(waiting) >= 16:
            enough.set()
        enough.wait(0.1)
        waiting.remove(key)

    bucket.before_get = before_get
    assert len(contents(ImageFolder(bucket.remote("")).dataset())) == 600
    assert enough.is_set()


def test_a_missing_file_is_a_bad_sample_and_an_outage_is_none(bucket, mirror):
    bucket.objects = {f"{n % 2}/{n}.png": png(n) for n in range(6)}
    folder = ImageFolder(bucket.remote("", retries=0))
    del bucket.objects["0/2.png"]
    with pytest.raises(feedline.Error, match=r"s3://data/0/2\.png.*no such object"):
        contents(folder.dataset())
    assert len(contents(folder.dataset().skip_errors(1))) == 5
    shutil.rmtree(mirror)
    bucket.before_get = lambda *_: 503
    with pytest.raises(feedline.Error, match="503"):
        contents(folder.dataset().skip_errors(100))


def test_splits_share_their_classes(bucket, mirror):
    for name in ["train/ant", "train/bee", "train/cow", "val/ant", "val/cow"]:
        bucket.objects[f"pets/{name}/1.png"] = png(0)
    with pytest.raises(feedline.InvalidError, match=r'lacks "bee".*/pets/train'):
        ImageFolder(bucket.remote("pets/val"))
    splits = ImageFolder.splits(bucket.remote("pets"))
    assert (splits.val.labels, splits.test) == ([0, 2], None)
    assert len(ImageFolder.unlabelled(bucket.remote("pets/val"))) == 2


def test_a_list_finds_its_files_in_a_bucket(bucket, mirror, tmp_path):
    files = {f"images/{n:03}.png": png(n) for n in range(5)}
    write(tmp_path, files | {"list.csv": b"id,kind\n003,dog\n1,cat\n004.png,cat\n"})
    bucket.upload(tmp_path)
    images = bucket.remote("images")
    for listed in [tmp_path / "list.csv", bucket.remote("list.csv")]:
        samples = pickle.loads(pickle.dumps(Manifest(listed, images, "id").labelled(1)))
        assert levels_and_labels(samples) == [(3, 1), (1, 0), (4, 0)]
    table = Manifest.from_columns({"id": ["002"], "kind": [7]}, images, "id")
    assert levels_and_labels(table.labelled("kind")) == [(2, 7)]


def test_a_list_names_the_files_of_a_web_server(bucket, mirror):
    bucket.objects = {"x/a b.png": png(1), "x/c/d.png": png(2)}
    bucket.objects["list.csv"] = b"id,kind\nc/d.png,5\na b.png,6\ngone.png,7\n"
    top = f"{bucket.endpoint}/data"
    for _ in range(2):
        listed = Manifest(f"{top}/list.csv?sig={SECRET}", f"{top}/x?sig={SECRET}", "id")
        samples = listed.labelled("kind")
        assert levels_and_labels(samples.skip_errors(1)) == [(2, 5), (1, 6)]
    assert bucket.sent == bucket.sizes()
    with pytest.raises(feedline.Error, match=r"x/gone\.png") as raised:
        contents(samples)
    assert SECRET not in repr([raised.value, listed, samples[0]])


def test_a_folder_on_the_hub(bucket, mirror):
    files = {"train/cat/1.png": png(1), "train/dog/2.png": png(2)}
    entries = [{"type": "directory", "path": "train/cat"}]
    for number, (path, data) in enumerate(files.items()):
        bucket.objects[f"datasets/me/pets/resolve/main/{path}"] = data
        entry = {"type": "file", "path": path, "size": len(data), "oid": str(number)}
        entries.append(entry)
    bucket.objects["api/datasets/me/pets/tree/main/train"] = json.dumps(
        entries
    ).encode()
    options = {"endpoint": f"{bucket.endpoint}/data", "token": "dummy"}
    for _ in range(2):
        folder = ImageFolder(feedline.Remote("hf://datasets/me/pets/train", options))
        assert levels_and_labels(folder.dataset()) == [(1, 0), (2, 1)]
    assert bucket.sent["datasets/me/pets/resolve/main/train/cat/1.png"] == len(png(1))


def test_what_cannot_be_opened_says_why(bucket, mirror):
    bucket.objects["pets.zip"] = b"PK"
    unserved = feedline.Remote(
        "hf://datasets/me/pets", {"endpoint": bucket.endpoint, "token": "dummy"}
    )
    for opening, root, message in [
        (ImageFolder, bucket.remote("nothing"), "s3://data/nothing.*check the URL"),
        (ImageFolder, bucket.remote("pets.zip"), "download it first"),
        (ImageFolder, f"{bucket.endpoint}/data", "cannot be listed.*Manifest"),
        (ImageFolder, Path("s3://data/pets"), "give the URL as a string"),
        (ImageFolder.splits, unserved, "no such object"),
    ]:
        with pytest.raises(feedline.Error, match=message):
            opening(root)


def test_only_a_refusal_hides_the_training_folder(bucket, mirror):
    for name in ["train/ant", "train/bee", "train/cow", "val/ant", "val/cow"]:
        bucket.objects[f"pets/{name}/1.png"] = png(0)
    val = bucket.remote("pets/val", retries=0)
    for hidden in ["pets/", "pets/train/"]:
        bucket.refused_listings = {hidden: 503}
        with pytest.raises(feedline.Error, match="503"):
            ImageFolder(val)
    bucket.refused_listings = {"pets/": 403}
    assert ImageFolder(val).classes == ["ant", "cow"]


def test_an_outage_is_not_taken_for_a_kind_of_file(bucket, mirror):
    bucket.objects = {f"{n % 2}/{n}": png(n) for n in range(4)}
    bucket.before_get = lambda key, _: 503 if key == "1/3" else None
    with pytest.raises(feedline.Error, match=r"data/1/3.*503"):
        ImageFolder(bucket.remote("", retries=0), skip_unsupported=True)


def test_two_slashes_make_no_class(bucket, mirror):
    bucket.objects = {"d/a/1.png": png(1), "d/b/2.png": png(2), "d//": b""}
    assert ImageFolder(bucket.remote("d")).classes == ["a", "b"]
    bucket.objects["d//c/3.png"] = png(3)
    with pytest.raises(feedline.InvalidError, match=r"d//c/3\.png.*two slashes"):
        ImageFolder(bucket.remote("d"))


def test_a_list_that_is_rewritten_within_a_second_is_read_anew(mirror, tmp_path):
    write(tmp_path, {"a.png": png(1)})
    files = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with serving(files) as top:
        for label in range(3):
            (tmp_path / "list.csv").write_text(f"id,kind\na.png,{label}\n")
            samples = Manifest(f"{top}/list.csv", top, "id").labelled("kind")
            assert levels_and_labels(samples) == [(1, label)]


@pytest.mark.parametrize("path", ["pets", "pets/labels.csv"])
def test_the_check_command_takes_a_url(bucket, mirror, path):
    bucket.objects = {f"pets/c{n % 2}/{n}.png": png(n) for n in range(4)}
    bucket.objects["pets/labels.csv"] = b"id,label\n0,a\n1,b\n2,a\n3,b\n"
    options = bucket.remote("").options
    variables = {f"AWS_{key.upper()}": value for key, value in options.items()}
    printed = run_python("-m", "feedline", "check", f"s3://data/{path}", **variables)
    assert "4 good" in printed
