"""A cache gives what its input would have given."""

import dataclasses
import threading

import numpy as np
import pytest
from conftest import run_python
from PIL import Image

import feedline
from feedline import Dataset, Sample

THREE = Dataset.range(3)


@dataclasses.dataclass
class Scale:
    factor: float

    def __call__(self, number):
        return number * self.factor


def dot(level, label=None):
    return Sample("dot", np.full((2, 2), level, np.uint8), label)


# Each gives a pipeline before an edit, for 0, and after it, for 1.
EDITS = {
    "a constant": lambda edit: THREE.map(lambda n: n + edit),
    "an object's setting": lambda edit: THREE.par_map(Scale(1 + edit / 100)),
    "a type": lambda edit: THREE.map([int, float][edit]),
    "a source's items": lambda edit: Dataset.from_source(
        [["t0", "t1"], ["v0", "v1"]][edit]
    ),
    "a generator's length": lambda edit: Dataset.from_generator(
        lambda: range(3 + edit)
    ),
    "a predicate": lambda edit: THREE.filter(lambda n: n % 2 == edit),
    "an array in a dict": lambda edit: THREE.map(
        lambda n: {"x": np.full(4, n + edit, np.float32)}
    ),
    "an attribute": lambda edit: THREE.map(lambda n: Scale(n + edit)),
    "a Pillow image": lambda edit: THREE.map(
        lambda n: Image.new("L", (2, 2), n + edit)
    ),
    "a sample's pixels": lambda edit: THREE.map(lambda n: dot(n + edit)).decode(),
    "a sample's label": lambda edit: THREE.map(dot).map_label(lambda _: edit),
}


@pytest.mark.parametrize("pipeline", EDITS.values(), ids=EDITS)
def test_a_disk_cache_serves_nothing_that_other_code_made(pipeline, tmp_path):
    def through(edit, tag, **options):
        return len(list(pipeline(edit).cache_on_disk(tmp_path, tag, **options)))

    stored = through(0, "old")
    with pytest.raises(feedline.InvalidError, match=r"another tag.*check"):
        next(iter(pipeline(1).cache_on_disk(tmp_path, "old")))
    assert through(0, "old") == through(1, "old", check=False) == stored
    assert through(1, "new") == len(list(pipeline(1)))


UNSTEADY_PICKLES = """
import feedline, torch

def through_cache(folder, noise):
    def make(n):
        return set("abcdefg"), torch.full((2,), n + 1 + noise), float("nan"), object()

    return list(feedline.Dataset.range(3).map(make).cache_on_disk(folder, "tag"))
"""


def test_equal_values_with_other_pickles_are_served_in_another_run(tmp_path):
    # The other process orders the set in another way, and its floats differ a little.
    program = UNSTEADY_PICKLES + "through_cache('.', 0.0)"
    run_python("-c", program, cwd=tmp_path, PYTHONHASHSEED="1")
    names = {}
    exec(UNSTEADY_PICKLES, names)
    served = names["through_cache"](tmp_path, 1e-6)
    assert [tensor[0] for _, tensor, _, _ in served] == [1, 2, 3]


@dataclasses.dataclass(slots=True)
class Row:
    """Its `==` raises, since that of its array gives several answers."""

    values: np.ndarray


def test_a_disk_cache_sees_a_change_in_what_has_no_working_equality(tmp_path):
    def through_cache(edit):
        rows = THREE.map(lambda n: Row(np.full(2, n + edit)))
        return [row.values[0] for row in rows.cache_on_disk(tmp_path, "tag")]

    assert through_cache(0) == through_cache(0) == [0, 1, 2]
    with pytest.raises(feedline.InvalidError, match="another tag"):
        through_cache(1)


WHITE = feedline.ImageArray(np.full((2, 1, 1), 255, np.uint8)).unlabelled()
WITH_ONES = WHITE.map_label(lambda _: np.ones(1))


@pytest.mark.parametrize(
    ("cached", "array_of"),
    [
        (lambda: WHITE.batch(2).collate().cache(), lambda batch: batch.images),
        (
            lambda: WHITE.batch(2).collate().map(lambda batch: batch).cache(),
            lambda batch: batch.images,
        ),
        (
            lambda: (
                WHITE.batch(2)
                .collate()
                .map(lambda batch: {"x": [batch.images]})
                .cache()
            ),
            lambda got: got["x"][0],
        ),
        (lambda: WITH_ONES.cache(), lambda sample: sample.label),
        (lambda: WHITE.take(0).concat(WITH_ONES).cache(), lambda sample: sample.label),
        (lambda: WITH_ONES.decode().shuffle().cache(), lambda sample: sample.label),
        (
            lambda: WITH_ONES.map(lambda sample: sample).cache(1 << 20),
            lambda sample: sample.label,
        ),
        (
            lambda: WITH_ONES.cache_on(feedline.Device.cpu(), 1 << 20),
            lambda sample: sample.label,
        ),
        (lambda: WITH_ONES.batch(2).cache(), lambda samples: samples[0].label),
    ],
)
def test_a_change_in_place_shows_in_no_later_epoch(cached, array_of):
    dataset = cached()
    for _ in range(3):
        for element in dataset:
            array = array_of(element)
            assert array.mean() == 1
            array -= 0.5


def test_a_function_may_fill_one_buffer_again_and_again():
    buffer = np.zeros(1)

    def filled(number):
        buffer.fill(number)
        return buffer

    cached = THREE.map(filled).cache()
    for _ in range(2):
        assert [array[0] for array in cached] == [0, 1, 2]


def test_what_cannot_be_copied_may_be_shared():
    locks = Dataset.range(1).map(lambda _: threading.Lock())
    with pytest.raises(feedline.InvalidError, match="copy=False"):
        list(locks.cache().skip_errors(1))
    shared = locks.cache(copy=False)
    assert next(iter(shared)) is next(iter(shared))


def test_cache_on_keeps_its_limit_on_the_cpu():
    reads = []

    def read(number):
        reads.append(number)
        return Sample(str(number), np.zeros((100, 1000), np.uint8))

    cached = Dataset.range(10).map(read).cache_on(feedline.Device.cpu(), 350_000)
    assert [len(list(cached)) for _ in range(2)] == [10, 10]
    # Three fit, so the second epoch reads seven.
    assert len(reads) == 10 + 7
