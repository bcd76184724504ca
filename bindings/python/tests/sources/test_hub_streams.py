"""What is particular to an `IterableDataset` of Hugging Face's."""

import pytest
from conftest import levels_and_labels
from hub import CLASSES, as_datasets_gives, data_of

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


def test_a_stream_follows_its_own_set_epoch():
    stream = data_of().to_iterable_dataset(3).shuffle(seed=1, buffer_size=6)
    samples = HuggingFaceImages(stream).labelled()
    orders = []
    for epoch in range(2):
        stream.set_epoch(epoch)
        orders.append(levels_and_labels(samples))
        assert orders[-1] == [
            (row["image"].getpixel((0, 0))[0], row["label"]) for row in stream
        ]
    assert orders[0] != orders[1]
