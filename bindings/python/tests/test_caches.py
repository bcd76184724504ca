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
    "a source's items": lambda edit: Dataset.from_source([["t0", "t1"], ["v0", "v1"]][edit]),
    "a generator's length": lambda edit: Dataset.from_generator(lambda: range(3 + edit)),
    "a predicate": lambda edit: THREE.filter(lambda n: n % 2 == edit),
    "an array in a dict": lambda edit: THREE.map(lambda n: {"x": np.full(4, n + edit, np.float32)}),
    "an attribute": lambda edit: THREE.map(lambda n: Scale(n + edit)),
    "a Pillow image": lambda edit: THREE.map(lambda n: Image.new("L", (2, 2), n + edit)),
    "a sample's pixels": lambda edit: THREE.map(lambda n: dot(n + edit)).decode(),
    "a sample's label": lambda edit: THREE.map(dot).map_label(lambda _: edit),
}


@pytest.mark.parametrize("pipeline", EDITS.values(), ids=EDITS)
def test_a_disk_cache_serves_nothing_that_other_code_made(pipeline, tmp_path):
    def through(edit, tag, **options):
        return len(list(pipeline(edit).cache_on_disk(tmp_path, tag, **options)))

    stored = through(0, "old")
    with pytest.raises(feedline.InvalidError, match=r"another tag.*check=False"):
        next(iter(pipeline(1).cache_on_disk(tmp_path, "old")))
    assert through(0, "old") == through(1, "old", check=False) == stored
    assert through(1, "new") == len(list(pipeline(1)))


def test_equal_values_with_other_pickles_are_served_in_another_run(tmp_path):
    program = "\n".join(
        [
            "import feedline, os, torch",
            "noise = 1e-6 * int(os.environ['PYTHONHASHSEED'])",
            "def make(n): return set('abcdefg'), torch.full((2,), n + 1 + noise), float('nan'), object()",
            "print(len(list(feedline.Dataset.range(3).map(make).cache_on_disk('cache', 'tag'))))",
        ]
    )
    assert [run_python("-c", program, cwd=tmp_path, PYTHONHASHSEED=seed) for seed in "12"] == ["3\n"] * 2


WHITE = feedline.ImageArray(np.full((2, 1, 1), 255, np.uint8)).unlabelled()
WITH_ONES = WHITE.map_label(lambda _: np.ones(1))


@pytest.mark.parametrize(
    ("cached", "array_of"),
    [
        (lambda: WHITE.batch(2).collate().cache(), lambda batch: batch.images),
        (lambda: WHITE.batch(2).collate().map(lambda batch: batch).cache(), lambda batch: batch.images),
        (lambda: WHITE.batch(2).collate().map(lambda batch: {"x": [batch.images]}).cache(), lambda got: got["x"][0]),
        (lambda: WITH_ONES.cache(), lambda sample: sample.label),
        (lambda: WITH_ONES.map(lambda sample: sample).cache(1 << 20), lambda sample: sample.label),
        (lambda: WITH_ONES.cache_on(feedline.Device.cpu(), 1 << 20), lambda sample: sample.label),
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
    cached = THREE.map(lambda n: buffer.fill(n) or buffer).cache()
    assert [[array[0] for array in cached] for _ in range(2)] == [[0, 1, 2]] * 2


def test_what_cannot_be_copied_may_be_shared():
    locks = Dataset.range(1).map(lambda _: threading.Lock())
    with pytest.raises(feedline.InvalidError, match="copy=False"):
        list(locks.cache().skip_errors(1))
    shared = locks.cache(copy=False)
    assert next(iter(shared)) is next(iter(shared))


def test_cache_on_keeps_its_limit_on_the_cpu():
    reads = []
    large = Dataset.range(10).map(lambda n: reads.append(n) or Sample(str(n), np.zeros((100, 1000), np.uint8)))
    cached = large.cache_on(feedline.Device.cpu(), 350_000)
    assert [len(list(cached)) for _ in range(2)] == [10, 10]
    assert len(reads) == 10 + 7
