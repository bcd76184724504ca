"""`HuggingFaceImages` gives the images and the order that `datasets` itself gives."""

import pickle
import zipfile

import fsspec
import pytest
from conftest import levels_and_labels, png, run_python
from hub import (
    CLASSES,
    as_datasets_gives,
    data_of,
    datasets,
    image_folder,
    noisy_jpeg,
)
from PIL import Image

import feedline
from feedline import HuggingFaceImages


def saved(data, folder):
    data.save_to_disk(folder, num_shards=3)
    return datasets.load_from_disk(folder)


def write_folder(root):
    for level in range(12):
        (root / CLASSES[level % 3]).mkdir(parents=True, exist_ok=True)
        (root / CLASSES[level % 3] / f"{level // 3}.png").write_bytes(png(level))
    return root


def write_zip(path, first=0):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for level in range(12):
            archive.writestr(f"{CLASSES[level % 3]}/{level}.png", png(first + level))
    return data_of(
        image=(
            datasets.Image(),
            [f"zip://{CLASSES[n % 3]}/{n}.png::{path}" for n in range(12)],
        )
    )


def from_folder(root):
    return image_folder(root / "cache", data_dir=str(write_folder(root / "photos")))


STORED = {
    "in memory": lambda root: data_of(),
    "saved": lambda root: saved(data_of(), root),
    "a folder": from_folder,
    "a folder, saved": lambda root: saved(from_folder(root), root / "saved"),
    "a zip": lambda root: write_zip(root / "photos.zip"),
    "bytes and paths": lambda root: datasets.concatenate_datasets(
        [data_of(), write_zip(root / "photos.zip", 50)]
    ),
}
ARRANGED = [
    lambda data: data,
    lambda data: data.select(range(5, 11)),
    lambda data: data.select([7, 2, 2, 9]),
    lambda data: data.select([]),
    lambda data: data.shuffle(seed=1).select(range(3, 9)),
    lambda data: data.shuffle(seed=1).flatten_indices(),
    lambda data: data.filter(lambda label: label != 1, input_columns="label"),
    lambda data: data.train_test_split(0.25, seed=2)["test"],
    lambda data: data.shard(3, 1, contiguous=False),
    lambda data: data.with_format("numpy", columns=["label"]),
    lambda data: data.to_iterable_dataset(num_shards=2).shuffle(seed=3, buffer_size=4),
    lambda data: data.to_iterable_dataset().skip(2).with_format("numpy"),
]


@pytest.mark.parametrize("stored", STORED)
def test_the_rows_are_those_that_datasets_gives(stored, tmp_path, monkeypatch):
    whole = STORED[stored](tmp_path)
    for arrange in ARRANGED:
        data = arrange(whole)
        expected = as_datasets_gives(data)
        images = HuggingFaceImages(data)
        assert images.classes() == data.features["label"].names
        with monkeypatch.context() as without_pillow:
            without_pillow.delattr(Image, "open")
            assert levels_and_labels(images.labelled()) == expected


@pytest.mark.parametrize("streaming", [False, True])
def test_a_zip_that_imagefolder_opened(streaming, tmp_path):
    write_zip(tmp_path / "photos.zip")
    data = image_folder(
        tmp_path / "cache",
        streaming,
        data_files=str(tmp_path / "photos.zip"),
        drop_labels=True,
    )
    assert sorted(levels_and_labels(HuggingFaceImages(data).unlabelled())) == [
        (level, None) for level in range(12)
    ]


def test_the_bytes_are_the_files_own():
    files = [noisy_jpeg(seed) for seed in range(3)]
    samples = HuggingFaceImages(
        data_of(3, image=(datasets.Image(), files))
    ).unlabelled()
    assert [sample.encoded_bytes for sample in samples] == files
    assert samples[-1].encoded_bytes == files[2]


def test_workers_read_bytes_and_files_without_the_interpreter(tmp_path):
    rows = datasets.concatenate_datasets(
        [saved(data_of(), tmp_path / "saved"), data_of()]
    )
    (tmp_path / "rows").write_bytes(
        pickle.dumps([rows, from_folder(tmp_path), write_zip(tmp_path / "photos.zip")])
    )
    program = """
import pickle, sys, feedline
tables = pickle.load(open(sys.argv[1], "rb"))
sources = [feedline.HuggingFaceImages(data).labelled() for data in tables]
feedline._native.shut_down()
for samples in sources:
    try:
        print(len(list(samples.decode())))
    except feedline.Error as error:
        print("Python is exiting" in str(error))
"""
    # From `shut_down` on, no worker may enter Python. The zip shows that one fails.
    assert run_python("-c", program, tmp_path / "rows") == "24\n12\nTrue\n"


def test_names_and_labels_need_no_image(tmp_path):
    samples = HuggingFaceImages(from_folder(tmp_path)).labelled()
    folder = feedline.ImageFolder(tmp_path / "photos").dataset()
    for file in (tmp_path / "photos").glob("*/*.png"):
        file.unlink()
    assert samples.names == folder.names
    assert samples.labels == folder.labels
    held_out = samples.stratified_split(0.25)[1]
    assert held_out.names == folder.stratified_split(0.25)[1].names
    assert held_out.labels == [0, 1, 2]
    assert samples.sample_balanced(30).labels == folder.sample_balanced(30).labels


def test_a_row_keeps_its_name_and_its_side(tmp_path):
    data = data_of(40)
    sides = [
        HuggingFaceImages(rows).labelled().split(0.3)[1]
        for rows in (data, data.shuffle(seed=0))
    ]
    assert (
        sorted(levels_and_labels(sides[0])) == sorted(levels_and_labels(sides[1])) != []
    )
    assert HuggingFaceImages(data.select([3, 1, 3])).labelled().names == [
        "row 3",
        "row 1",
        "row 3 (copy 2)",
    ]
    # Saving keeps only a file's own name, which each class has.
    names = (
        HuggingFaceImages(saved(from_folder(tmp_path), tmp_path / "saved"))
        .labelled()
        .names
    )
    assert names[4] == "0.png (row 4)"
    assert len(set(names)) == 12


def test_a_checkpoint_resumes_only_the_same_rows():
    data = data_of()
    samples = HuggingFaceImages(data).labelled().shuffle()
    expected = samples.labels
    next(iter(samples))
    again = HuggingFaceImages(data_of()).labelled().shuffle()
    again.load_state_dict(samples.state_dict())
    assert [sample.label for sample in again] == expected[1:]
    with pytest.raises(feedline.CheckpointError):
        HuggingFaceImages(data.shuffle(seed=0)).labelled().shuffle().load_state_dict(
            samples.state_dict()
        )


def test_a_transform_that_would_not_be_run_is_refused():
    data = data_of().with_transform(lambda batch: 1 / 0)
    with pytest.raises(feedline.InvalidError, match=r"data\.with_format\(None\)"):
        HuggingFaceImages(data)
    samples = HuggingFaceImages(data.with_format(None)).labelled()
    assert levels_and_labels(samples) == as_datasets_gives(data_of())


def test_a_pickle_holds_the_paths_of_mapped_files(tmp_path):
    files = [noisy_jpeg(seed) for seed in range(12)]
    data = saved(data_of(image=(datasets.Image(), files)), tmp_path).shuffle(seed=0)
    for rows in (data, data.to_iterable_dataset()):
        samples = HuggingFaceImages(rows).labelled()
        stored = pickle.dumps(samples)
        assert files[0] not in stored
        assert levels_and_labels(pickle.loads(stored)) == levels_and_labels(samples)


def test_a_disk_cache_sees_each_kind_of_change(tmp_path):
    def through_cache(samples):
        calls = []

        def note(label):
            calls.append(label)
            return label

        counted = samples.map_label(note)
        return levels_and_labels(
            counted.cache_on_disk(tmp_path / "kept", "tag", check=False)
        ), len(calls)

    def check(data, recomputed):
        assert through_cache(HuggingFaceImages(data).labelled()) == (
            as_datasets_gives(data),
            recomputed,
        )

    check(data_of(), 12)
    check(data_of(), 0)
    check(data_of(first=20), 12)
    check(data_of(first=20, label=(datasets.ClassLabel(names=CLASSES), [0] * 12)), 8)
    check(saved(data_of(first=40), tmp_path / "saved"), 12)
    check(datasets.load_from_disk(tmp_path / "saved"), 0)
    check(saved(data_of(first=60), tmp_path / "saved"), 12)
    folder = from_folder(tmp_path)
    check(folder, 12)
    (tmp_path / "photos" / "ant" / "0.png").write_bytes(png(200, (5, 5)))
    check(folder, 1)
    zipped = write_zip(tmp_path / "photos.zip")
    check(zipped, 12)
    check(zipped, 0)
    write_zip(tmp_path / "photos.zip", first=100)
    check(zipped, 12)
    for tags in ([0], [1, 2]):
        data = data_of(1, tags=(datasets.List(datasets.Value("int8")), [tags]))
        assert through_cache(HuggingFaceImages(data).multi_labelled("tags")) == (
            [(0, tags)],
            1,
        )


@pytest.mark.parametrize(
    "arrange", [lambda data: data, lambda data: data.to_iterable_dataset()]
)
def test_a_missing_image_is_one_bad_sample(arrange, tmp_path):
    write_zip(tmp_path / "photos.zip")
    fsspec.filesystem("memory").pipe("/there.png", png(6))
    images = [
        png(0),
        None,
        str(tmp_path / "gone.png"),
        f"zip://lost.png::{tmp_path}/photos.zip",
        "memory://user:SECRET@host/absent.png?token=SECRET",
        noisy_jpeg(0),
        "memory://there.png",
    ]
    data = arrange(data_of(7, image=(datasets.Image(), images)))
    samples = HuggingFaceImages(data, byte_limit=300).labelled().skip_errors(5)
    with pytest.warns(feedline.DataWarning, match="row 1"):
        assert levels_and_labels(samples) == [(0, 0), (6, 0)]
    errors = samples.bad_samples()
    for error, part in zip(
        errors,
        ["no image", "gone.png", "lost.png", "absent.png", "byte_limit"],
        strict=True,
    ):
        assert part in str(error)
        assert "SECRET" not in str(error)
        assert not error.ends_pass


def test_what_is_no_table_of_images_is_refused():
    data = data_of()
    paths = datasets.Dataset.from_dict({"file": ["a.png"]})
    both = data_of(mask=(datasets.Image(), [png(99)] * 12))
    for wrong, column, kind, cure in [
        (
            datasets.DatasetDict(fit=data, test=data),
            None,
            TypeError,
            r"such as data\['fit'\]",
        ),
        (
            datasets.IterableDatasetDict(fit=data.to_iterable_dataset()),
            None,
            TypeError,
            r"such as data\['fit'\]",
        ),
        ("cifar10", None, TypeError, "load_dataset"),
        (data["image"], None, TypeError, "a whole datasets.Dataset"),
        (
            data.to_iterable_dataset().map(dict),
            None,
            feedline.InvalidError,
            "features=",
        ),
        (paths, None, feedline.InvalidError, "cast_column"),
        (data, "label", feedline.InvalidError, "cast_column"),
        (data, "photo", feedline.InvalidError, r"only \['image', 'label'\]"),
        (both, None, feedline.InvalidError, "image_column"),
    ]:
        with pytest.raises(kind, match=cure):
            HuggingFaceImages(wrong, column)
    assert levels_and_labels(HuggingFaceImages(both, "mask").labelled())[1] == (99, 1)
    assert HuggingFaceImages(
        paths.cast_column("file", datasets.Image())
    ).unlabelled().names == ["a.png"]
    with pytest.raises(TypeError, match="HuggingFaceImages"):
        list(feedline.Dataset.from_source(data).decode())


def test_only_its_users_need_datasets_and_none_needs_transformers(tmp_path):
    data_of().save_to_disk(tmp_path)
    program = """
import sys
sys.modules["transformers"] = sys.modules["torch"] = None
import feedline
assert not {"datasets", "pyarrow"} & set(sys.modules)
import datasets
print(len(list(feedline.HuggingFaceImages(datasets.load_from_disk(sys.argv[1])).labelled().decode())))
"""
    assert run_python("-c", program, tmp_path) == "12\n"
