"""`AugmentColumn`, called as Ray Data and Spark call it. Neither engine is started."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from conftest import png

import feedline
from feedline import Augment, AugmentColumn, Device, ImageFolder

CROP = Augment().random_resized_crop((6, 6), filter="bilinear").flip_horizontal(0.5)
FORMS = {
    "numpy": lambda columns: {
        key: np.array(values, object) for key, values in columns.items()
    },
    "pandas": lambda columns: pd.DataFrame(
        columns, index=[9] * len(columns["path"]), dtype=object
    ),
    "table": pa.table,
    "record batch": pa.record_batch,
}


def function_of(recipe=CROP, **options):
    usual = {"image": "bytes", "name": "path", "epoch": 2, "seed": 4}
    return AugmentColumn(recipe, **usual | options)


def columns_of(root, names):
    files = [(root / name).read_bytes() for name in names]
    return {"path": names, "bytes": files, "row": list(range(len(names)))}


def column_in(block, name):
    if not isinstance(block, pa.Table | pa.RecordBatch):
        return list(block[name])
    column = pa.table(block)[name].combine_chunks()
    if isinstance(column, pa.FixedShapeTensorArray):
        return list(column.to_numpy_ndarray())
    return column.to_pylist()


@pytest.fixture(scope="module")
def by_a_pipeline(textures):
    """Each good file's image, by its name."""
    samples = ImageFolder(textures).dataset().seed(4).decode().skip_errors(3)
    with pytest.warns(feedline.DataWarning):
        (batch,) = samples.batch(40).augment_on(Device.cpu(), CROP).epoch(2)
    return dict(zip(batch.names, batch.images, strict=True))


@pytest.mark.parametrize("form", FORMS)
def test_rows_draw_as_in_a_pipeline_whatever_their_block(form, textures, by_a_pipeline):
    function = pickle.loads(pickle.dumps(function_of()))
    every = list(by_a_pipeline)
    for names in [every[:5], every[:2:-3], every[9:10] * 2]:
        block = FORMS[form](columns_of(textures, names))
        result = function(block)
        assert type(result) is type(block)
        assert column_in(result, "path") == names
        assert column_in(result, "row") == list(range(len(names)))
        expected = [by_a_pipeline[name] for name in names]
        np.testing.assert_array_equal(column_in(result, "bytes"), expected, strict=True)
        assert isinstance(column_in(block, "bytes")[0], bytes)


def test_the_name_the_epoch_and_the_seed_each_change_the_draws(textures):
    file = (textures / "1" / "01.png").read_bytes()

    def image(name="a", **options):
        result = function_of(**options)({"path": [name], "bytes": [file]})
        return result["bytes"].tobytes()

    assert image() == image()
    assert len({image(), image("b"), image(7), image(epoch=3), image(seed=5)}) == 5


@pytest.mark.parametrize("form", ["pandas", "record batch"])
def test_an_iterator_gives_bytes_in_the_same_schema(form, textures, by_a_pipeline):
    names = list(by_a_pipeline) * 2
    blocks = [FORMS[form](columns_of(textures, part)) for part in (names, names[:1])]
    results = list(function_of()(iter(blocks)))
    assert len(results) > len(blocks)
    got = [cell for result in results for cell in column_in(result, "bytes")]
    assert got == [by_a_pipeline[name].tobytes() for name in [*names, names[0]]]
    rows = [cell for result in results for cell in column_in(result, "row")]
    assert rows == [*range(len(names)), 0]
    if form == "record batch":
        assert all(result.schema == blocks[0].schema for result in results)


@pytest.mark.parametrize("form", FORMS)
def test_bad_files_raise_or_are_left_out_with_their_rows(form):
    files = [b"no image", png(51), None, png(102)]
    block = FORMS[form]({"path": list("abcd"), "bytes": files})
    with pytest.raises(feedline.DataError, match=r"\ba: "):
        function_of()(block)
    with pytest.warns(feedline.DataWarning, match="left out") as caught:
        result = function_of(bad_files=2)(block)
    assert len(caught) == 2
    assert column_in(result, "path") == ["b", "d"]
    levels = [image.mean() for image in column_in(result, "bytes")]
    assert levels == pytest.approx([0.2, 0.4], abs=1e-3)
    with (
        pytest.warns(feedline.DataWarning),
        pytest.raises(feedline.TooManyErrors, match=r"more than 1 .*\bc: "),
    ):
        function_of(bad_files=1)(block)


@pytest.mark.parametrize("form", FORMS)
def test_a_block_may_be_empty_or_end_up_so(form):
    assert (
        column_in(function_of()(FORMS[form]({"path": [], "bytes": []})), "bytes") == []
    )
    with pytest.warns(feedline.DataWarning):
        result = function_of(bad_files=1)(FORMS[form]({"path": ["a"], "bytes": [b"?"]}))
    assert column_in(result, "path") == column_in(result, "bytes") == []


def test_it_takes_the_options_of_decode():
    function = function_of(CROP.dtype("u8"), grayscale=True)
    images = function({"path": ["a"], "bytes": [png(51)]})["bytes"]
    np.testing.assert_array_equal(
        images, np.full((1, 1, 6, 6), 51, np.uint8), strict=True
    )


def test_a_null_of_pandas_is_a_bad_file():
    files = pd.array([None, png(51)], pd.ArrowDtype(pa.binary()))
    with pytest.warns(feedline.DataWarning, match="left out"):
        result = function_of(bad_files=1)(
            pd.DataFrame({"path": [1, 2], "bytes": files})
        )
    assert list(result["path"]) == [2]


def test_mistakes_are_named():
    function = function_of()
    for mistake, reason in [
        (lambda: function_of(CROP.mixup(0.2)), "mixes images"),
        (lambda: function_of(epoch=-1), "epoch must be from 0"),
        (lambda: function_of(grey=True), "grey is none of"),
        (lambda: function_of(bands=[0, 1]), "bands"),
        (lambda: function({"id": [], "bytes": []}), r"no column 'path'.*\['id', "),
        (lambda: function({"path": [None], "bytes": [b""]}), "a text or an integer"),
        (lambda: function({"path": ["a"], "bytes": ["a.jpg"]}), "it has a str"),
        (lambda: function({"path": ["a"], "bytes": []}), "1 rows, and 'bytes' has 0"),
        (lambda: function([b""]), "a block is a dict"),
    ]:
        with pytest.raises((feedline.InvalidError, TypeError), match=reason):
            mistake()
