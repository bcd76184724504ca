"""Classes' names and missing values, in Hugging Face's data sets and Parquet files."""

import json
import random
from math import nan

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from conftest import png
from hub import CLASSES, data_of, datasets

import feedline
from feedline import HuggingFaceImages, Shards

NAMED, TEXT, INTEGER, FLOAT = (
    datasets.ClassLabel(names=CLASSES),
    *map(datasets.Value, ["string", "int64", "float64"]),
)
in_both_forms = pytest.mark.parametrize(
    "form", [lambda data: data, lambda data: data.to_iterable_dataset()]
)


def labels(samples):
    return [sample.label for sample in samples]


def parquet_of(path, data):
    data.to_parquet(path)
    return Shards.parquet(path)


def fields_of(path, **columns):
    count = len(next(iter(columns.values())))
    pq.write_table(pa.table({"image": [png(0)] * count, **columns}), path)
    return labels(Shards.parquet(path).stream())


@in_both_forms
def test_each_kind_of_column_gives_labels(form):
    data = data_of(
        2,
        word=(TEXT, ["bee", "ant"]),
        number=(INTEGER, [7, 3]),
        flag=(datasets.Value("bool"), [True, False]),
        tags=(datasets.List(NAMED), [[], [2, 0]]),
        age=(FLOAT, [None, 1.5]),
        point=(datasets.List(FLOAT, length=2), [[None, 4], [5, 6]]),
    )
    images = HuggingFaceImages(form(data))
    by_alphabet = sorted(CLASSES)
    assert labels(images.labelled(classes=by_alphabet)) == [2, 0]
    assert labels(images.labelled("word", by_alphabet)) == [1, 0]
    assert labels(images.labelled("number")) == [7, 3]
    assert labels(images.labelled("flag")) == [1, 0]
    assert images.classes("tags") == CLASSES
    assert labels(images.multi_labelled("tags")) == [[], [2, 0]]
    assert labels(images.multi_labelled("tags", by_alphabet)) == [[], [1, 2]]
    np.testing.assert_equal(
        labels(images.valued(["age", "point", "flag"], missing=nan)),
        [[nan, nan, 4, 1], [1.5, 5, 6, 0]],
    )
    for wrong, cure in [
        (lambda: images.labelled("word"), "pass classes"),
        (lambda: images.labelled("number", CLASSES), "leave out classes"),
        (lambda: images.labelled("tags"), "multi_labelled"),
        (lambda: images.labelled("age"), "valued"),
        (lambda: images.labelled("image"), "holds no classes"),
        (lambda: images.labelled("labels"), "no column 'labels', only"),
        (lambda: images.labelled(classes=["ant", "ant"]), "twice"),
        (lambda: images.multi_labelled("label"), "use labelled"),
        (lambda: images.valued("word"), "no numbers"),
        (lambda: images.valued(["tags", "age"]), "move its neighbours"),
        (lambda: images.classes("word"), "class_encode_column"),
    ]:
        with pytest.raises(feedline.InvalidError, match=cure):
            wrong()
    with pytest.raises(feedline.DataError, match="'cow', is not in the list"):
        labels(images.labelled(classes=["ant"]))


@in_both_forms
@pytest.mark.parametrize("withheld", [-1, None])
def test_a_withheld_label_is_no_class(form, withheld):
    images = HuggingFaceImages(form(data_of(2, label=(NAMED, [0, withheld]))))
    for classes in (None, CLASSES):
        with pytest.raises(
            feedline.DataError,
            match=rf"(data\[1\]|row 1): its 'label' is {withheld}.*unlabelled\(\)",
        ):
            labels(images.labelled(classes=classes))
    assert labels(images.unlabelled()) == [None, None]


@in_both_forms
@pytest.mark.parametrize(
    ("feature", "values", "filled"),
    [
        (FLOAT, [1, None], [[1], [-1]]),
        (datasets.List(FLOAT), [[1, 2], [3, None]], [[1, 2], [3, -1]]),
        (datasets.List(FLOAT, length=2), [[1, 2], None], [[1, 2], [-1, -1]]),
    ],
)
def test_a_null_is_no_number_until_one_is_given(form, feature, values, filled):
    images = HuggingFaceImages(form(data_of(2, age=(feature, values))))
    message = r"(data\[1\]|row 1): its 'age' has a null.*missing="
    with pytest.raises(feedline.DataError, match=message):
        labels(images.valued("age"))
    np.testing.assert_array_equal(labels(images.valued("age", missing=-1)), filled)


def test_parquet_and_tfds_give_their_names_alike(tmp_path, records):
    data = data_of(
        3,
        tags=(datasets.List(NAMED), [[2]] * 3),
        objects=([{"kind": NAMED}], [[{"kind": 1}]] * 3),
    )
    shards = parquet_of(tmp_path / "a.parquet", data)
    assert (
        shards.classes()
        == shards.classes("tags")
        == shards.classes("objects.kind")
        == CLASSES
    )
    assert (
        labels(shards.stream().label("label"))
        == labels(shards.stream().label("label", CLASSES))
        == [0, 1, 2]
    )
    assert labels(shards.stream().label("label", sorted(CLASSES))) == [2, 0, 1]
    assert (
        labels(shards.stream().map_label(lambda fields: fields.integers("tags")))
        == [[2]] * 3
    )
    with pytest.raises(
        feedline.DataError, match=r'a\.parquet: .*"image", only for \["label"'
    ):
        shards.classes("image")
    assert Shards.tfds(records / "tfds", "train").classes() == ["ant", "bee", "cow"]


def test_each_shard_s_own_names_count(tmp_path):
    data_of(3).to_parquet(tmp_path / "a.parquet")
    data_of(3, label=(datasets.ClassLabel(names=CLASSES[::-1]), [0, 1, 2])).to_parquet(
        tmp_path / "b.parquet"
    )
    shards = Shards.parquet(tmp_path / "*.parquet").interleave(1)
    cached = (
        shards.stream().cache_on_disk(tmp_path / "kept", "").label("label", CLASSES)
    )
    assert labels(cached) == labels(cached) == [0, 1, 2, 2, 1, 0]
    with pytest.raises(
        feedline.DataError, match=r"b\.parquet: it numbers .* otherwise than a\.parquet"
    ):
        shards.classes()


def test_older_and_foreign_metadata(tmp_path):
    named = {
        "num_classes": 2,
        "names": ["x", "y"],
        "names_file": None,
        "id": None,
        "_type": "ClassLabel",
    }
    features = {
        "a": {"feature": {"b": named}, "length": -1, "_type": "Sequence"},
        "c": [named],
        "d": {"_type": named},
    }
    table = pa.table({"image": [png(0)], "label": [1]})
    path = tmp_path / "a.parquet"
    pq.write_table(
        table.replace_schema_metadata(
            {"huggingface": json.dumps({"info": {"features": features}})}
        ),
        path,
    )
    assert [
        Shards.parquet(path).classes(field) for field in ["a.b", "c", "d._type"]
    ] == [["x", "y"]] * 3
    for other in [
        "not JSON",
        "[]",
        '{"info": {"features": {"label": {"_type": "ClassLabel", "names": 3}}}}',
    ]:
        pq.write_table(table.replace_schema_metadata({"huggingface": other}), path)
        assert labels(Shards.parquet(path).stream().label("label")) == [1]
        with pytest.raises(
            feedline.DataError, match=r'no name for that class: .*label\("label"\)'
        ):
            labels(Shards.parquet(path).stream().label("label", ["x", "y"]))


def test_a_null_in_a_list_keeps_its_place(tmp_path):
    draw = random.Random(0)
    rows = [
        [draw.choice([None, place]) for place in range(draw.randrange(5))]
        for _ in range(200)
    ]
    texts = [[None if value is None else str(value) for value in row] for row in rows]
    found = fields_of(
        tmp_path / "a.parquet",
        integer=rows,
        float=pa.array(rows, pa.list_(pa.float32())),
        decimal=pa.array(rows, pa.list_(pa.decimal128(5, 1))),
        text=texts,
        pair=[[{"a": value, "b": 9} for value in row] for row in rows],
        struct=[
            [None if value is None else {"a": value} for value in row] + [{"a": 7}]
            for row in rows
        ],
        box=[
            [None if value is None else [value] * 4 for value in row] + [[7] * 4]
            for row in rows
        ],
    )
    for fields, row, words in zip(found, rows, texts, strict=True):
        expected = [nan if value is None else value for value in row]
        for name in ["integer", "float", "decimal", "text", *["pair.a"] * bool(row)]:
            np.testing.assert_equal(fields.floats(name), expected)
        np.testing.assert_equal(fields.floats("struct.a"), [*expected, 7])
        np.testing.assert_equal(
            fields.floats("box"), list(np.repeat([*expected, 7], 4))
        )
        assert fields.texts("text") == [word or "" for word in words]
        for name in ["integer", "text"]:
            if None in row:
                with pytest.raises(
                    feedline.DataError,
                    match=rf"no value at index {row.index(None)}: .*floats\(\)",
                ):
                    fields.integers(name)
            else:
                assert fields.integers(name) == row


def test_a_null_cell_takes_nothing_from_another_row_or_column(tmp_path):
    found = fields_of(
        tmp_path / "a.parquet", tags=[[1], None, [], [4]], label=[None, 1, 2, 3]
    )
    assert [fields.integers("tags") for fields in found if "tags" in fields.names] == [
        [1],
        [],
        [4],
    ]
    assert [fields.names for fields in found[:2]] == [["tags"], ["label"]]

    images = [
        {"bytes": png(1), "path": None},
        None,
        {"bytes": None, "path": "far/away.png"},
    ]
    pq.write_table(
        pa.table({"image": images, "png": [png(9)] * 3}), tmp_path / "b.parquet"
    )
    samples = Shards.parquet(tmp_path / "b.parquet").stream().skip_errors(2)
    with pytest.warns(feedline.DataWarning, match='record 1: .*"image" is null'):
        assert [sample.encoded_bytes for sample in samples] == [png(1)]
    assert "path, and not its bytes" in str(samples.bad_samples()[1])
