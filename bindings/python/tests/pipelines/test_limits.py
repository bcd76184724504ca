"""Limits in bytes hold for Python's objects too."""

import collections
import dataclasses

import numpy as np
import pytest
from PIL import Image

import feedline
from feedline import Dataset, Sample

MEGABYTE = 1_000_000
SOURCE = np.zeros((8, MEGABYTE), np.uint8)


@dataclasses.dataclass
class Plain:
    payload: object


@dataclasses.dataclass(slots=True)
class Slotted:
    payload: object


def cyclic():
    whole = Plain([bytes(MEGABYTE)])
    whole.payload.append(whole)
    return whole


A_MEGABYTE = {
    "Pillow": lambda: Image.new("RGB", (500, 500)),
    "16-bit Pillow": lambda: (Image.new("I;16", (1000, 500)), 3),
    "dataclass": lambda: Plain(np.zeros(MEGABYTE, np.uint8)),
    "slots": lambda: Slotted(bytearray(MEGABYTE)),
    "deep": lambda: {"a": [({"b": collections.deque([Plain({bytes(MEGABYTE)})])},)]},
    "many parts": lambda: {str(key): bytes(900) for key in range(1000)},
    "shared parts": lambda: [bytes(MEGABYTE)] * 50,
    "cycle": cyclic,
    "crop": lambda: np.ones((1000, 1000), np.uint8)[:10, :10],
    "row of a source": lambda: SOURCE[3],
    "label": lambda: Sample(
        "one", np.zeros((1, 1), np.uint8), np.zeros(MEGABYTE, np.uint8)
    ),
}


def kept_by_ten_megabytes(stage, make):
    """Returns how many of 20 objects a cache keeps, when `stage` maps to them."""
    calls = []

    def counted(element):
        calls.append(element)
        return make()

    cached = stage(counted).cache(10 * MEGABYTE, copy=False)
    assert len(list(cached)) == len(list(cached)) == 20
    return 2 * 20 - len(calls)


@pytest.mark.parametrize("make", A_MEGABYTE.values(), ids=A_MEGABYTE)
def test_a_cache_weighs_any_object(make):
    assert 9 <= kept_by_ten_megabytes(Dataset.range(20).map, make) <= 10


def test_a_cache_weighs_labels():
    dots = feedline.ImageArray(np.zeros((20, 1, 1), np.uint8)).unlabelled()
    assert kept_by_ten_megabytes(dots.map_label, A_MEGABYTE["dataclass"]) == 9
    assert (
        kept_by_ten_megabytes(
            lambda make: dots.map_label(make).decode(), A_MEGABYTE["dataclass"]
        )
        == 9
    )


def test_an_unlabelled_folder_has_a_byte_limit(pets):
    with pytest.raises(feedline.Error, match="limit"):
        list(feedline.ImageFolder.unlabelled(pets, byte_limit=100))


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_an_array_is_read_at_every_alignment(dtype):
    values = np.random.default_rng(0).integers(0, np.iinfo(dtype).max, 1000, dtype)
    values.flags.writeable = False
    for offset, width in [(0, 1), (1, 3), (3, 9), (5, 37)]:
        images = values[offset:][: 8 * 3 * width].reshape(8, 3, width)
        read = [
            sample.image.reshape(3, width)
            for sample in feedline.ImageArray(images).unlabelled()
        ]
        np.testing.assert_array_equal(read, images)
