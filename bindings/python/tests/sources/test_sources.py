"""Every kind of source gives its samples."""

import os
import shutil

import numpy as np
import pytest
from conftest import levels_and_labels, png
from PIL import Image

import feedline
from feedline import Dataset, Shards


def test_a_folder_and_its_zip_give_the_same_samples(levels):
    expected = [(level, 0) for level in range(0, 23, 2)] + [
        (level, 1) for level in range(1, 23, 2)
    ]
    for root in (levels, shutil.make_archive(levels, "zip", levels)):
        folder = feedline.ImageFolder(root)
        assert folder.classes == ["even", "odd"]
        assert folder.names[0] == "even/00.png"
        assert folder.labels[-1] == 1
        assert levels_and_labels(folder.dataset().take(23)) == expected
    assert feedline.ImageFolder(levels, ["odd", "none", "even"]).labels[0] == 2
    assert levels_and_labels(
        feedline.ImageFolder.unlabelled(levels / "odd").take(1)
    ) == [(1, None)]


def test_errors_name_the_file(levels):
    with pytest.raises(feedline.ReadError, match="nowhere"):
        feedline.ImageFolder(levels / "nowhere")
    samples = feedline.ImageFolder(levels).dataset().decode()
    with pytest.raises(
        feedline.DataError, match=r"99\.png: the file is empty"
    ) as raised:
        list(samples)
    error = raised.value
    assert error.file == levels / "odd" / "99.png"
    assert error.stage == "decode"
    assert not error.ends_pass
    with pytest.raises(feedline.TooManyErrors):
        list(samples.skip_errors(0))
    with pytest.raises(feedline.DataError, match="byte_limit"):
        list(feedline.ImageFolder(levels, byte_limit=9).dataset())


def test_a_manifest_gives_each_kind_of_label(levels, tmp_path):
    csv = tmp_path / "labels.csv"
    csv.write_text("Id;kind;tags;score\n07;b;x|y;0.5\neven/02.png;a;y;2\n")
    manifest = feedline.Manifest(csv, levels, "id", label_separator="|")
    assert manifest.names == ["odd/07.png", "even/02.png"]
    assert manifest.classes("kind") == ["a", "b"]
    assert levels_and_labels(manifest.labelled("kind")) == [(7, 1), (2, 0)]
    assert levels_and_labels(manifest.multi_labelled("tags")) == [(7, [0, 1]), (2, [1])]
    assert next(
        iter(manifest.valued(["score"]).decode().batch(2).collate())
    ).labels.tolist() == [[0.5], [2]]
    assert next(iter(manifest.unlabelled().decode().batch(2).collate())).labels is None


def test_shards_of_each_format_give_the_same_samples(records):
    tfrecord = Shards.tfrecord(records / "tensorflow.tfrecord")
    for samples in [
        tfrecord.stream().label("image/class/label"),
        tfrecord.indexed().label("image/class/text", ["ant", "bee", "cow"]),
        tfrecord.read(tfrecord.files().shuffle()).map_label(
            lambda fields: fields.integers("image/class/label")[0]
        ),
        Shards.tfds(records / "tfds", "train").stream().label("label"),
        Shards.webdataset(records / "webdataset.tar.gz").stream().label("cls"),
        Shards.parquet(records / "pyarrow-zstd.parquet").stream().label("label"),
    ]:
        assert sorted(levels_and_labels(samples)) == [(10 * n, n % 3) for n in range(7)]


def test_shards_are_read_from_s3(records):
    endpoint = os.environ.get("FEEDLINE_TEST_S3") or pytest.skip(
        "no S3 server was started"
    )
    options = {
        "endpoint": endpoint,
        "region": "us-east-1",
        "access_key_id": "dummy",
        "secret_access_key": "dummy",
    }
    samples = (
        Shards.webdataset(feedline.Remote("s3://fixtures/webdataset.tar", options))
        .stream()
        .label("cls")
    )
    assert levels_and_labels(samples) == [(10 * n, n % 3) for n in range(7)]


def test_written_records_are_tensorflow_s_bytes(records, tmp_path):
    theirs = records / "tensorflow-usual-features.tfrecord"
    [ours] = feedline.write_tfrecords(
        Shards.tfrecord(theirs).stream().label("image/class/label"), tmp_path / "copy"
    )
    assert ours.read_bytes() == theirs.read_bytes()


def test_arrays_and_memory_maps_are_sources(noise, tmp_path):
    np.save(tmp_path / "noise.npy", noise)
    deep = noise[..., 0].astype(">u2") * 257
    for array, expected in [
        (np.load(tmp_path / "noise.npy", mmap_mode="r"), noise),
        (noise[:, ::-1], noise[:, ::-1]),
        (deep, noise[..., :1]),
    ]:
        [batch] = feedline.ImageArray(array).labelled(np.arange(10)).batch(10).collate()
        np.testing.assert_allclose(
            batch.images, expected.transpose(0, 3, 1, 2) / 255, atol=1e-6
        )
        assert batch.labels.tolist() == list(range(10))
    with pytest.raises(feedline.InvalidError, match="float32"):
        feedline.ImageArray(noise.astype(np.float32)).unlabelled()


def test_a_pytorch_style_dataset_is_a_source():
    class Photos:
        def __len__(self):
            return 3

        def __getitem__(self, index):
            images = [
                png(5),
                Image.new("RGB", (6, 4), (6, 6, 6)),
                np.full((4, 6), 7, np.uint8),
            ]
            return images[index], f"label {index}"

    assert levels_and_labels(Dataset.from_source(Photos())) == [
        (5, "label 0"),
        (6, "label 1"),
        (7, "label 2"),
    ]


@pytest.mark.parametrize("mode", ["P", "RGBA", "LA", "CMYK", "YCbCr", "1"])
def test_a_pillow_image_of_any_mode_gives_its_colours(mode, noise):
    image = Image.fromarray(noise[0]).convert(mode)
    [sample] = Dataset.from_source([image]).decode()
    np.testing.assert_array_equal(sample.image, image.convert("RGB"))


def test_a_big_endian_image_keeps_its_values():
    [sample] = Dataset.from_source([np.array([[1, 258]], ">u2")]).decode(
        grayscale=True, sixteen_bits=True
    )
    assert sample.image.ravel().tolist() == [1, 258]


def test_images_without_names_are_called_by_their_place():
    pairs = [(png(1), 0), (b"nonsense", 1)]
    for source in (Dataset.from_source(pairs), Dataset.from_generator(lambda: pairs)):
        samples = source.map(lambda pair: pair).decode().skip_errors(1)
        assert [sample.name for sample in samples] == ["element 0"]
        assert [error.record for error in samples.bad_samples()] == ["element 1"]
