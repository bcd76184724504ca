"""Pictures of batches, statistics, and what a split knows of its samples."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image

import feedline


def test_a_notebook_shows_a_batch_s_first_rows(noise, tmp_path):
    samples = feedline.ImageArray(noise).unlabelled().repeat(5)
    (many,) = samples.batch(50).collate()
    (first,) = samples.take(36).batch(36).collate()
    first.save_preview(tmp_path / "first.bmp")
    shown = Image.open(io.BytesIO(many._repr_png_()))
    saved = Image.open(tmp_path / "first.bmp")
    assert shown.format == "PNG"
    assert saved.format == "BMP"
    np.testing.assert_array_equal(shown, saved)
    np.testing.assert_array_equal(np.asarray(shown)[2:14, 2:16], noise[0])


def test_statistics_are_numpy_s(pets, levels):
    samples = feedline.ImageFolder(pets).dataset().decode()
    pixels = np.concatenate([sample.image.reshape(-1, 3) for sample in samples]) / 255
    np.testing.assert_allclose(
        samples.mean_and_std(), [pixels.mean(0), pixels.std(0)], atol=1e-6
    )
    with pytest.raises(feedline.DataError, match=r"99\.png"):
        feedline.ImageFolder(levels).dataset().decode().mean_and_std()


def test_a_split_has_names_labels_and_indices(levels):
    train, _ = feedline.ImageFolder(levels).dataset().split(0.3, 1)
    samples = list(train.epoch(0))
    assert train[2].name == samples[2].name
    assert train[np.int64(-1)].name == samples[-1].name
    assert train.decode()[0].image.shape == (4, 6, 3)
    renamed = train.map_label(str)
    assert renamed.labels == [str(sample.label) for sample in samples]
    assert renamed.next_epoch == 0
    with pytest.raises(IndexError):
        train[len(train)]
    with pytest.raises(feedline.InvalidError, match="random access"):
        train.skip_errors(1)[0]
    with pytest.raises(feedline.InvalidError, match="endless"):
        _ = train.repeat().names
    shutil.rmtree(levels)
    assert train.names == [sample.name for sample in samples]
    assert train.labels == [sample.label for sample in samples]


def test_a_manifest_s_split_has_labels_of_any_kind(levels, tmp_path):
    (tmp_path / "tags.csv").write_text(
        "id,tags,side\neven/00,a b,x\nodd/01,b,y\neven/02,a,x\n"
    )
    manifest = feedline.Manifest(
        tmp_path / "tags.csv", levels, "id", label_separator=" "
    )
    tagged = manifest.multi_labelled("tags").select([2, 0])
    assert tagged.labels == [manifest.labels("tags")[row] for row in (2, 0)]
    assert tagged.names == [manifest.names[row] for row in (2, 0)]
    assert manifest.labelled("side").labels == [
        row[0] for row in manifest.labels("side")
    ]
