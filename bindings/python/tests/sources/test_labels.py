"""Labels from memory, and what is said of labels that look wrong."""

import pickle
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from conftest import levels_and_labels, png

import feedline
from feedline import ImageFolder, Manifest


@pytest.fixture
def check(capfd):
    """Runs the `check` command in this process, and returns its code and its output."""

    def run(*arguments):
        code = feedline._native.check(["check", *map(str, arguments)])
        printed = capfd.readouterr()
        return code, printed.out + printed.err

    return run


def write(root, names):
    # `check` would report identical files in two classes.
    for level, name in enumerate(names):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(
            b"no image" if name.endswith((".txt", ".7z")) else png(level)
        )


@pytest.mark.parametrize(
    "table_of", [dict, lambda columns: pd.DataFrame(columns, index=[7, 5, 3]), pa.table]
)
def test_each_row_of_a_table_is_a_sample(table_of, levels):
    columns = {
        "id": ["07", "02", "07"],
        "kind": ["b", "a", "a"],
        "n": [2, None, 0],
        "tags": [["x", "y"], [], ["y"]],
    }
    made = Manifest.from_columns(table_of(columns), levels, "id")
    for manifest in (made, pickle.loads(pickle.dumps(made))):
        assert (
            manifest.names
            == manifest.unlabelled().names
            == ["odd/07.png", "even/02.png", "odd/07.png"]
        )
        assert levels_and_labels(
            manifest.labelled("kind").select(np.array([2, 0]))
        ) == [(7, 0), (7, 1)]
        assert manifest.labels("tags") == [[0, 1], [], [1]]
        assert levels_and_labels(manifest.valued("n", missing=-1)) == [
            (7, [2]),
            (2, [-1]),
            (7, [0]),
        ]
        with pytest.raises(feedline.DataError, match="row 1: even/02.png has no label"):
            manifest.labelled("n")


def test_paths_and_arrays_need_no_folder(levels):
    paths = [levels / "odd" / "03.png", levels / "even" / "04.png"]
    columns = {
        "path": paths,
        "label": np.array([True, False]),
        "file": [png(1), png(2) * 99],
        "soft": np.array([[0.25, 0.75], [1, 0]], np.float32),
    }
    manifest = Manifest.from_columns(columns, None, "path")
    assert levels_and_labels(manifest.labelled("label")) == [(3, 1), (4, 0)]
    assert levels_and_labels(manifest.valued("soft")) == [
        (3, [0.25, 0.75]),
        (4, [1, 0]),
    ]


def test_a_wrong_table_is_explained(levels):
    with pytest.raises(feedline.InvalidError, match="a DataFrame or a dict"):
        Manifest.from_columns(["07"], levels, 0)
    with pytest.raises(TypeError, match="one sequence"):
        Manifest.from_columns({"id": "07"}, levels, "id")
    with pytest.raises(TypeError, match="not a mapping"):
        Manifest.from_columns(pd.DataFrame({"id": ["07"]}).to_dict(), levels, "id")
    with pytest.raises(TypeError, match="class_to_idx"):
        ImageFolder(levels, {"odd": 1, "even": 0})
    with pytest.raises(TypeError, match="from_columns"):
        list(feedline.Dataset.from_source([(levels / "odd/07.png", 1)]).decode())
    with pytest.raises(TypeError, match="from_columns"):
        Manifest(pd.DataFrame({"id": ["07"]}), levels, "id")


@pytest.mark.parametrize(
    ("names", "said", "cure", "flags", "labels"),
    [
        (
            ["a/1.png", "b/x.txt", "c/1.png"],
            "classes option",
            {"classes": list("abc")},
            "--classes=a,b,c",
            [0, 2],
        ),
        (
            ["10/1.png", "9/1.png"],
            "turn on the numeric option",
            {"numeric": True},
            "--numeric",
            [10, 9],
        ),
        (
            ["10/1.png", "9/1.png"],
            "turn it off",
            {"numeric": False},
            "--text-order",
            [0, 1],
        ),
        (
            ["a/1.png", "b/1.png", "c.7z"],
            "turn on the skip_unsupported",
            {"skip_unsupported": True},
            "--skip-unsupported",
            [0, 1],
        ),
        (
            ["_thumbs/1.png", "a/1.png", "b/1.png"],
            "turn on the skip_litter",
            {"skip_litter": True},
            "--skip-litter",
            [0, 1],
        ),
        (
            ["_thumbs/1.png", "a/1.png"],
            "turn off the skip_litter",
            {"skip_litter": False},
            "--keep-litter",
            [0, 1],
        ),
        (
            ["t/a.0.png", "t/b.0.png"],
            "label_pattern option",
            {"label_pattern": "/(.)"},
            "--label-pattern=/(.)",
            [0, 1],
        ),
    ],
)
def test_a_refusal_s_cure_works_in_python_and_in_check(
    names, said, cure, flags, labels, tmp_path, check
):
    write(tmp_path / "data", names)
    with pytest.raises(feedline.InvalidError, match=said):
        ImageFolder(tmp_path / "data")
    assert (
        pickle.loads(pickle.dumps(ImageFolder(tmp_path / "data", **cure))).labels
        == labels
    )

    code, printed = check(tmp_path / "data")
    assert code == 2, printed
    assert said in printed, printed
    assert (
        check(
            shutil.make_archive(tmp_path / "data", "tar", tmp_path / "data"),
            flags,
        )[0]
        == 0
    )


def test_arguments_choose_the_other_listing(tmp_path):
    write(tmp_path, ["@eaDir/1.png", "a/1.png", "b/1.png", "b/2.mpo"])
    assert ImageFolder(tmp_path).names == ["a/1.png", "b/1.png", "b/2.mpo"]
    assert ImageFolder(tmp_path, any_extension=False, skip_litter=False).names == [
        "@eaDir/1.png",
        "a/1.png",
        "b/1.png",
    ]


def test_splits_share_their_classes(tmp_path, monkeypatch):
    write(
        tmp_path,
        [
            "train/ant/1.png",
            "train/bee/1.png",
            "train/cow/1.png",
            "val/ant/1.png",
            "val/cow/1.png",
        ],
    )
    monkeypatch.chdir(tmp_path)
    with pytest.raises(
        feedline.InvalidError, match='lacks "bee".*classes option.*splits'
    ):
        ImageFolder("val")
    train, val, test = ImageFolder.splits(".")
    unlabelled = ImageFolder.unlabelled("val")
    monkeypatch.chdir(tmp_path / "train")
    assert train.labels == [0, 1, 2]
    assert val.classes == ["ant", "bee", "cow"]
    assert test is None
    assert pickle.loads(pickle.dumps(val.dataset())).labels == [0, 2]
    assert pickle.loads(pickle.dumps(unlabelled)).names == val.names


def test_a_table_that_lacks_a_class_of_an_open_one_is_refused(levels):
    table = pd.DataFrame({"id": ["01", "02", "03"], "tree": ["ash", "elm", "oak"]})
    train = Manifest.from_columns(table, levels, "id").labelled("tree").shuffle()
    with pytest.raises(feedline.InvalidError, match='lacks "elm".*classes option'):
        Manifest.from_columns(table[::2], levels, "id").labelled("tree")
    del train
    assert Manifest.from_columns(table[::2], levels, "id").labelled("tree").labels == [
        0,
        1,
    ]


def test_what_pandas_writes_is_read(levels, tmp_path):
    tags = [
        ["it's", 'a "b"'],
        np.array(["x", "y, z"]),
        ("x",),
        list(np.array(["x", "\u00e9"])),
    ]
    table = pd.DataFrame(
        {"id": [7, 2, 3, 4], "tags": tags, "soft": list(np.eye(4) / 3), 1: [5, 6, 7, 8]}
    )
    table.to_csv(tmp_path / "list.csv", index=False)
    table.to_json(tmp_path / "list.json", orient="records", indent=1)
    for manifest in (
        Manifest(tmp_path / name, levels, "id") for name in ("list.csv", "list.json")
    ):
        assert manifest.names == [
            "odd/07.png",
            "even/02.png",
            "odd/03.png",
            "even/04.png",
        ]
        classes = manifest.classes("tags")
        assert [
            {classes[label] for label in row} for row in manifest.labels("tags")
        ] == [set(row) for row in tags]
        np.testing.assert_allclose(
            manifest.valued("soft").labels, np.eye(4) / 3, atol=1e-7
        )
    manifest = Manifest.from_columns(table, levels, 0)
    assert manifest.labels(np.int64(1)) == manifest.labels("tags")
    assert manifest.labels("1") == [[5], [6], [7], [8]]
    assert Manifest.from_columns({"id": [7, 12]}, levels, 0, exact_ids=True).names == [
        "7",
        "even/12.png",
    ]


@pytest.mark.parametrize(
    "text",
    [
        "07.png 1\n02.png 0\n",
        '{"file_name": "07.png", "label": 1}\n{"file_name": "02.png", "label": 0}\n',
    ],
)
def test_check_finds_a_list_s_columns(text, levels, check):
    (levels / "list.txt").write_text(text)
    code, printed = check(levels / "list.txt")
    assert code == 0, printed
    assert "class 0: 1\nclass 1: 1" in printed, printed


@pytest.mark.parametrize(
    "text",
    ["gone.png 10\nlost.png 11\n", ",picture,label\n10,gone.png,1\n11,lost.png,0\n"],
)
def test_check_does_not_take_numbers_for_ids(text, levels, check):
    (levels / "list.txt").write_text(text)
    assert check(levels / "list.txt")[0] == 2


@pytest.mark.skipif(sys.platform != "linux", reason="it needs GNU tar")
@pytest.mark.parametrize(
    "options", ["--format=gnu", "--format=pax", "--format=pax --sparse-version=0.0"]
)
def test_a_sparse_file_in_a_tar_is_not_read_without_its_holes(options, tmp_path):
    write(tmp_path, ["a/1.png", "b/1.png"])
    with open(tmp_path / "a/1.png", "ab") as file:
        file.truncate(1 << 20)
    subprocess.run(
        ["tar", "--sparse", *options.split(), "-cf", "all.tar", "a", "b"],
        cwd=tmp_path,
        check=True,
    )
    samples = ImageFolder(tmp_path / "all.tar").dataset()
    assert samples.names == ["a/1.png", "b/1.png"]
    assert levels_and_labels(samples.skip(1)) == [(1, 1)]
    with pytest.raises(feedline.DataError, match="sparse"):
        list(samples)
