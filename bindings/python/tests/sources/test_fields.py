"""Labels that are dicts, boxes, and the names and indices of a batch's rows."""

import pickle

import numpy as np
import pytest
from conftest import png
from PIL import Image

import feedline
from feedline import Augment, Dataset, Device, Manifest

ROWS = [
    {"id": 3, "kind": "cat", "weight": 0.5, "age": 2.0, "vet": "007", "site": 11},
    {"id": 4, "kind": "dog", "weight": 1.0, "age": 5.0, "vet": "12", "site": 12},
    {"id": 5, "kind": "cat", "weight": 2.0, "age": 7.0, "vet": "9", "site": 13},
    {"id": 6, "kind": "dog", "weight": 4.0, "age": 1.0, "vet": "9", "site": 14},
]
COLUMNS = {key: [row[key] for row in ROWS] for key in ROWS[0]}
FIELDS = ["weight", "age", "vet", "site"]
EXPECTED = [
    {"label": int(row["kind"] == "dog")} | {key: row[key] for key in FIELDS}
    for row in ROWS
]


@pytest.fixture
def manifest(tmp_path):
    for level in COLUMNS["id"]:
        (tmp_path / f"{level}.png").write_bytes(png(level))
    return Manifest.from_columns(COLUMNS, tmp_path, "id")


def typed(labels):
    return [{key: (type(row[key]), row[key]) for key in row} for row in labels]


def one_batch(labels, recipe=None):
    samples = Dataset.from_source([(png(9), label) for label in labels]).decode()
    (batch,) = samples.batch(9).augment_on(Device.cpu(), recipe or Augment())
    return batch


def test_a_table_s_fields_keep_their_types(manifest, tmp_path):
    samples = manifest.labelled("kind", fields=FIELDS)
    cached = samples.cache_on_disk(tmp_path / "cache", "")
    for same in [samples, pickle.loads(pickle.dumps(samples)), cached, cached]:
        assert typed(same.labels) == typed(EXPECTED)
    chosen = manifest.unlabelled(fields={"site": str, "vet": int})
    assert chosen[0].label == {"site": "11", "vet": 7}
    assert manifest.valued("age", fields="site")[1].label == {"label": [5], "site": 12}
    assert manifest.multi_labelled("kind", fields=[5])[1].label["label"] == [1]

    # The classes are still known, and a change to a label does not reach the source.
    _, held_out = samples.stratified_split(0.5, 1)
    assert sorted(label["label"] for label in held_out.labels) == [0, 1]
    samples[0].label["site"] = 0
    assert samples[0].label["site"] == 11


def test_wrong_fields_are_explained(manifest, tmp_path):
    with pytest.raises(feedline.InvalidError, match="int, float or str"):
        manifest.unlabelled(fields={"age": bytes})
    named_label = Manifest.from_columns({"id": [3], "label": [1]}, tmp_path, "id")
    with pytest.raises(feedline.InvalidError, match="own label"):
        named_label.unlabelled(fields=["label"])


@pytest.mark.parametrize("is_stream", [False, True])
def test_hugging_face_gives_the_same_fields(is_stream):
    import datasets

    images = [{"bytes": png(level), "path": None} for level in COLUMNS["id"]]
    more = {"image": images, "point": [[1.5, None]] * 4, "gap": [None, 1, 2, 3]}
    data = datasets.Dataset.from_dict(COLUMNS | more)
    data = data.cast_column("image", datasets.Image())
    source = feedline.HuggingFaceImages(
        data.to_iterable_dataset() if is_stream else data
    )
    samples = source.labelled("kind", ["cat", "dog"], fields=FIELDS)
    assert typed(samples.labels) == typed(EXPECTED)
    (batch,) = source.unlabelled(fields=["point"]).decode().batch(4).collate()
    np.testing.assert_array_equal(batch.labels["point"], [[1.5, np.nan]] * 4)
    with pytest.raises(feedline.DataError, match="'gap' has a null"):
        list(source.unlabelled(fields=["gap"]))
    with pytest.raises(feedline.InvalidError, match="a field is a number"):
        source.unlabelled(fields=["image"])


def test_dicts_are_collated_in_the_types_that_losses_take():
    def label(row):
        return {
            "label": np.uint8(row),
            "weight": row / 2,
            "is_hard": row == 1,
            "point": np.array([row, 0.5]),
            "tags": [row],
            "more": {"text": str(row)},
        }

    labels = one_batch([label(0), label(1)]).labels
    for key, dtype, values in [
        ("label", np.int64, [0, 1]),
        ("weight", np.float32, [0, 0.5]),
        ("is_hard", bool, [False, True]),
        ("point", np.float32, [[0, 0.5], [1, 0.5]]),
    ]:
        assert (labels[key].dtype, labels[key].tolist()) == (dtype, values)
    assert labels["tags"] == [[0], [1]]
    assert labels["more"] == {"text": ["0", "1"]}
    with pytest.raises(feedline.InvalidError, match="the same keys"):
        _ = one_batch([{"a": 1}, {"b": 1}]).labels


def test_only_the_class_is_mixed():
    mixup = Augment().mixup(1.0)
    scores = [0.0, 1.0, 4.0]
    batch = one_batch([{"label": score, "other": score} for score in scores], mixup)
    partners, weights = batch.mixes[0]
    expected = weights * scores + (1 - weights) * np.array(scores)[partners]
    assert not np.allclose(expected, scores)
    np.testing.assert_allclose(batch.labels["label"], expected, rtol=1e-5)
    assert batch.labels["other"].tolist() == scores

    with pytest.raises(feedline.InvalidError, match="soft_targets"):
        _ = one_batch([{"label": 0}, {"label": 1}], mixup).labels
    with pytest.raises(feedline.InvalidError, match="call that one 'label'"):
        _ = one_batch([{"class": 0}, {"class": 1}], mixup).labels


def test_the_torch_loader_gives_fields_names_and_indices(manifest):
    import torch

    from feedline.torch import DataLoader

    samples = manifest.labelled("kind", fields=["weight", "vet"]).skip(1)
    training = samples.for_training(Augment().mixup(1.0), 3)
    extras = ["name", "index"]
    ((_, targets, names, indices),) = DataLoader(training, classes=2, extras=extras)
    rows = [ROWS[index] for index in indices]
    assert sorted(indices.tolist()) == [1, 2, 3]
    assert names == [f"{row['id']}.png" for row in rows]
    assert targets["vet"] == [row["vet"] for row in rows]
    assert targets["weight"].tolist() == [row["weight"] for row in rows]
    assert targets["weight"].dtype == torch.float32
    assert targets["label"].shape == (3, 2)

    # The second of two ranks has a sample and a padded row, which an evaluation drops.
    padded = samples.shard(1, 2, "pad").for_evaluation(Augment(), 2)
    (batch,) = DataLoader(padded, keys=["x", "y"], extras=extras)
    assert list(batch) == ["x", "y", "weight", "vet", "name", "index"]
    assert [len(column) for column in batch.values()] == [1] * 6
    assert (batch["name"], batch["index"].tolist()) == (["5.png"], [2])
    with pytest.raises(feedline.InvalidError, match="'vet' twice"):
        list(DataLoader(padded, keys=["x", "vet"]))
    with pytest.raises(feedline.InvalidError, match="extras may be"):
        DataLoader(padded, extras=["path"])


def test_a_stream_has_no_indices():
    (batch,) = Dataset.from_generator(lambda: [png(1)]).decode().batch(1).collate()
    with pytest.raises(feedline.InvalidError, match="go by their names"):
        _ = batch.indices


def test_boxes_are_pillow_s_crops(noise, pets, tmp_path):
    Image.fromarray(noise[0]).save(tmp_path / "noise.png")
    photo = pets / "Cat" / "chelsea.jpg"
    paths = [tmp_path / "noise.png"] * 2 + [photo] * 2
    boxes = [(1.5, 2.5, 9.4, 7.6), (-3, 8, 20, 15), (33, 17, 150, 99), (-4, -9, 50, 41)]
    table = Manifest.from_columns({"path": paths, "box": boxes}, None, "path")
    cropped = pickle.loads(pickle.dumps(table.cropped("box", "xyxy")))
    for sample, path, box in zip(
        cropped.unlabelled().decode(), paths, boxes, strict=True
    ):
        expected = np.asarray(Image.open(path).crop(box))
        np.testing.assert_allclose(sample.image.astype(int), expected, atol=3)
    with pytest.raises(feedline.InvalidError, match="xywh"):
        table.cropped("box", "coco")
