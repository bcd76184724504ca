"""What is particular to an `IterableDataset` of Hugging Face's."""

import pytest
from conftest import levels_and_labels
from hub import CLASSES, as_datasets_gives, data_of

import feedline
from feedline import HuggingFaceImages


def test_a_stream_s_own_functions_still_get_pillow_s_images():
    stream = data_of().to_iterable_dataset()
    brighter = stream.map(
        lambda row: {"image": row["image"].point(lambda level: level + 9)},
        features=stream.features,
    )
    for data in (
        brighter,
        stream.filter(lambda row: row["image"].getpixel((0, 0))[0] > 5),
    ):
        assert levels_and_labels(
            HuggingFaceImages(data).labelled()
        ) == as_datasets_gives(data)


def test_a_stream_s_disk_cache_tells_one_numbering_from_another(tmp_path):
    images = HuggingFaceImages(data_of().to_iterable_dataset())
    for classes, first in [(CLASSES, 0), (CLASSES[::-1], 2)]:
        assert (
            images.labelled("label", classes).cache_on_disk(tmp_path, "rows").labels[0]
            == first
        )
    with pytest.raises(TypeError, match="label2id"):
        images.labelled("label", {name: number for number, name in enumerate(CLASSES)})


def shuffled():
    return data_of().to_iterable_dataset(3).shuffle(seed=1, buffer_size=6)


def in_epoch(stream, epoch):
    stream.set_epoch(epoch)
    return [(row["image"].getpixel((0, 0))[0], row["label"]) for row in stream]


def test_a_stream_follows_its_own_set_epoch():
    stream = shuffled()
    samples = HuggingFaceImages(stream).labelled()
    for epoch in (0, 7):
        expected = in_epoch(stream, epoch)
        assert levels_and_labels(samples) == expected
    assert in_epoch(stream, 0) != in_epoch(stream, 7)


def test_a_stream_s_shuffle_follows_the_epochs_and_resumes():
    def pipeline():
        samples = HuggingFaceImages(shuffled()).labelled().decode()
        return samples.map(lambda sample: (sample.image[0, 0, 0], sample.label))

    pairs = pipeline()
    expected = [in_epoch(shuffled(), epoch) for epoch in range(3)]
    assert [list(pairs), list(pairs)] == expected[:2]
    assert expected[0] != expected[1]

    next(iter(pairs))
    resumed = pipeline()
    resumed.load_state_dict(pairs.state_dict())
    assert list(resumed) == expected[2][1:]


def test_no_stage_takes_a_shuffled_stream_s_positions_for_its_rows():
    samples = HuggingFaceImages(shuffled()).labelled()
    for mistake in (samples.cache, lambda: samples.split(0.5), lambda: samples.skip(2)):
        with pytest.raises(feedline.InvalidError, match="shuffle"):
            mistake()


def test_a_shuffle_that_chooses_rows_chooses_the_same_in_each_epoch():
    for side in (shuffled().take(4), shuffled().skip(4)):
        pairs = HuggingFaceImages(side).labelled().decode()
        for epoch in range(3):
            levels = [sample.image[0, 0, 0] for sample in pairs.epoch(epoch)]
            assert levels == [level for level, _ in in_epoch(side, 0)]
    with pytest.raises(feedline.InvalidError, match="shuffle_buffer"):
        HuggingFaceImages(shuffled().skip(4).shuffle(seed=2))
