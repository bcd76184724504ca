"""No file is on both sides of a split, and no two classes share a label."""

import numpy as np
import pytest
from conftest import png
from hub import data_of

import feedline
from feedline import Dataset, ImageFolder, Manifest

NAMES = [f"{'xy'[number % 2]}/{number}.png" for number in range(40)]


def write(root, names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(png(0))
    return root


def all_splits(dataset, **options):
    return [
        dataset.split(0.3, **options),
        dataset.stratified_split(0.3, **options),
        *dataset.k_folds(3, **options),
    ]


def numbers_in(side):
    return {name.rpartition("/")[2].partition(".")[0] for name in side.names}


def test_a_file_is_on_one_side_whichever_sources_list_it(tmp_path):
    files = ImageFolder(write(tmp_path, NAMES)).dataset()

    def listed(paths, folder):
        return Manifest.from_columns(
            {"path": paths, "label": [0, 1] * (len(paths) // 2)}, folder, "path"
        )

    for dataset in [
        files.concat(files.skip(20)),
        files.concat(
            listed([name[2:] for name in NAMES[::2]], tmp_path / "x").labelled("label")
        ),
        files.concat(
            listed([str(tmp_path / name) for name in NAMES], None).labelled("label")
        ),
        listed(NAMES * 2, tmp_path).labelled("label"),
    ]:
        assert not any(
            numbers_in(kept) & numbers_in(held_out)
            for kept, held_out in all_splits(dataset)
        )
        assert all(
            numbers_in(kept) & numbers_in(held)
            for kept, held in all_splits(dataset, separate_copies=True)
        )


def test_files_of_one_name_in_two_folders_are_two_files(tmp_path):
    first, second = (
        ImageFolder(write(tmp_path / name, NAMES)).dataset() for name in "ab"
    )
    both = first.concat(second)
    assert both.split(0.3)[1].names == both.split(0.3, separate_copies=True)[1].names


def test_a_repeated_row_of_hugging_face_s_is_on_one_side():
    rows = feedline.HuggingFaceImages(data_of().select([*range(12)] * 3)).labelled()
    for sides in all_splits(rows):
        kept, held_out = ({sample.encoded_bytes for sample in side} for side in sides)
        assert len(kept | held_out) == 12
        assert kept & held_out == set()


def test_a_split_does_not_depend_on_where_the_folder_lies(tmp_path):
    def held_out(folder, **options):
        paths = [str(tmp_path / folder / name) for name in NAMES]
        return numbers_in(
            Manifest.from_columns({"path": paths}, None, "path")
            .unlabelled()
            .split(0.3, **options)[1]
        )

    for folder in ("old", "new/deeper"):
        write(tmp_path / folder, NAMES)
    assert (
        held_out("old")
        == held_out("new/deeper")
        == numbers_in(ImageFolder(tmp_path / "old").dataset().split(0.3)[1])
    )
    assert held_out("old", full_paths=True) != held_out("new/deeper", full_paths=True)


@pytest.mark.parametrize("read", [feedline.Shards.stream, feedline.Shards.indexed])
def test_a_split_does_not_depend_on_how_the_pattern_is_spelled(read, tmp_path):
    def held_out(pattern, **options):
        return numbers_in(
            read(feedline.Shards.tfrecord(tmp_path / pattern)).split(0.3, **options)[1]
        )

    feedline.write_tfrecords(
        ImageFolder(write(tmp_path / "files", NAMES)).dataset(),
        tmp_path / "v1/train",
        15,
    )
    assert (
        held_out("v1/train-*")
        == held_out("v*/train-*")
        == held_out("v1/train-*", full_paths=True)
    )
    assert held_out("v1/train-*") != held_out("v*/train-*", full_paths=True)


def test_groups_stay_together():
    scans = Dataset.range(60).assign_classes([number % 2 for number in range(60)])
    for patients in (
        np.arange(60) // 4,
        [f"patient {number // 4}" for number in range(60)],
    ):
        for kept, held_out in all_splits(scans, groups=patients):
            assert sorted([*kept, *held_out]) == list(range(60))
            assert not {number // 4 for number in kept} & {
                number // 4 for number in held_out
            }
    with pytest.raises(TypeError, match="for each element"):
        scans.split(0.3, groups=dict.fromkeys(range(60), "one patient"))


def test_concat_does_not_advise_to_split_a_class_that_is_spelled_two_ways(tmp_path):
    write(tmp_path, ["a/Elk/1.png", "a/Gnu/1.png", "b/elk/2.png", "b/gnu/2.png"])
    first, second = (ImageFolder(tmp_path / name).dataset() for name in "ab")
    with pytest.raises(feedline.InvalidError, match="one class, spell them alike"):
        first.concat(second)


def test_concat_refuses_classes_that_are_numbered_differently(tmp_path):
    write(tmp_path, ["a/elk/1.png", "a/gnu/1.png", "b/gnu/2.png", "b/yak/2.png"])
    first, second = (ImageFolder(tmp_path / name).dataset() for name in "ab")
    listed = Manifest.from_columns(
        {"id": ["gnu/2", "yak/2"], "kind": ["gnu", "yak"]}, tmp_path / "b", "id"
    )
    for other in (
        second.decode(),
        listed.labelled("kind"),
        feedline.HuggingFaceImages(data_of()).labelled(),
    ):
        with pytest.raises(
            feedline.InvalidError, match=r'"elk" in the first.*as their classes'
        ):
            first.concat(other)
    assert first.concat(second, intended=True).labels == [0, 1, 0, 1]
    assert first.concat(second.map_label(lambda label: label + 1)).labels == [
        0,
        1,
        1,
        2,
    ]
    first, second = (
        ImageFolder(tmp_path / name, ["elk", "gnu", "yak"]).dataset() for name in "ab"
    )
    assert first.concat(second).labels == [0, 1, 1, 2]


SHUFFLED = Dataset.range(10).shuffle()
SORTED = feedline.ImageArray(np.zeros((10, 1, 1), np.uint8)).labelled([0] * 5 + [1] * 5)


@pytest.mark.parametrize(
    ("stage", "length"),
    [
        (lambda **options: SHUFFLED.skip(2, **options), 8),
        (lambda **options: SHUFFLED.select([8, 9], **options), 2),
        (lambda **options: SHUFFLED.zip(SHUFFLED.map(str), **options), 10),
        (lambda **options: SORTED.shuffle_buffer(2, **options), 10),
        (lambda **options: SORTED.map_label(bool).sample_balanced(4, **options), 4),
    ],
)
def test_a_likely_mistake_is_refused_unless_it_is_intended(stage, length):
    with pytest.raises(feedline.InvalidError, match="as intended"):
        stage()
    assert len(list(stage(intended=True).epoch(0))) == length


def test_a_small_buffer_over_sorted_shards_ends_the_pass(tmp_path):
    samples = Dataset.range(600).map(
        lambda number: feedline.Sample(str(number), b"file", number // 300)
    )
    feedline.write_tfrecords(samples, tmp_path / "train")
    records = feedline.Shards.tfrecord(tmp_path / "train-*").stream()
    with pytest.raises(feedline.InvalidError, match="sorted by class"):
        list(records.shuffle_buffer(20).label("image/class/label").skip_errors(9))
    for mixed in (
        records.shuffle_buffer(600),
        records.shuffle_buffer(20, intended=True),
    ):
        assert len(list(mixed.label("image/class/label"))) == 600
