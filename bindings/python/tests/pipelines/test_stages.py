"""The stages, on Python's own objects."""

import collections
import json
import pickle
import threading
import time
import traceback
import weakref
import xml.etree.ElementTree as ET

import numpy as np
import pytest

import feedline
from feedline import Dataset

TEN = Dataset.range(10)
DOTS = feedline.ImageArray(np.zeros((2, 1, 1), np.uint8)).labelled([0, 1])


def repeated(value):
    return Dataset.from_source([value] * value)


@pytest.mark.parametrize(
    ("dataset", "expected"),
    [
        (TEN.map(str).take(2), ["0", "1"]),
        (TEN.par_map(lambda x: -x, 4).skip(7), [-7, -8, -9]),
        (TEN.filter(lambda x: x % 4 == 0), [0, 4, 8]),
        (TEN.select(np.array([9, 0, 9])), [9, 0, 9]),
        (TEN.batch(4), [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9]]),
        (TEN.batch(4, drop_remainder=True).unbatch(), list(range(8))),
        (
            TEN.map_batched(3, lambda xs: np.square(xs).tolist()),
            [x * x for x in range(10)],
        ),
        (
            Dataset.range(2).repeat(2).concat(Dataset.from_source("ab")),
            [0, 1, 0, 1, "a", "b"],
        ),
        (Dataset.range(2).repeat().take(5).prefetch(), [0, 1, 0, 1, 0]),
        (TEN.zip(Dataset.from_source("ab")), [(0, "a"), (1, "b")]),
        (Dataset.range(4).flat_map(repeated), [1, 2, 2, 3, 3, 3]),
        (
            Dataset.range(1, 6).interleave(repeated, 2, 2),
            [1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 4, 4, 5, 5, 5],
        ),
        (
            Dataset.range(1, 6).par_interleave(repeated, 2, 2),
            [1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 4, 4, 5, 5, 5],
        ),
        (TEN.shard(2, 4, "pad"), [2, 6, 0]),
        (TEN.shard(1, 4, "drop"), [1, 5]),
        (TEN.shard(1, 4, "uneven"), [1, 5, 9]),
        (TEN.sample_weighted([0] * 9 + [1], 3), [9, 9, 9]),
        (Dataset.from_generator(lambda: (None, False)), [None, False]),
        (Dataset.from_source([]).batch(3).prefetch(), []),
    ],
)
def test_a_stage_gives_the_expected_elements(dataset, expected):
    assert list(dataset) == list(dataset) == expected


def test_shuffles_and_draws_follow_the_seed_and_the_epoch():
    for order in (Dataset.range(50).shuffle(), Dataset.range(50).shuffle_buffer(20)):
        draws = order.map_random(lambda x, rng: (x, rng.random()), calls=3)
        first = list(draws.epoch(0))
        assert sorted(x for x, _ in first) == list(range(50))
        assert len({draw for _, draw in first}) == 50
        assert first == list(draws.threads(1).epoch(0))
        assert list(draws.epoch(1)) != first != list(draws.seed(1).epoch(0))


def test_splits_divide_the_elements():
    numbers = Dataset.range(40).assign_classes([x % 4 == 0 for x in range(40)])
    for kept, held_out in [
        numbers.split(0.3),
        numbers.stratified_split(0.2),
        *numbers.k_folds(5),
    ]:
        assert sorted([*kept, *held_out]) == list(range(40))
    assert (
        sorted(x % 4 == 0 for x in numbers.stratified_split(0.2)[1])
        == [False] * 6 + [True] * 2
    )
    assert 450 < sum(x % 4 == 0 for x in numbers.sample_balanced(1000)) < 550


def test_caches_spare_the_function(tmp_path):
    calls = collections.Counter()

    def counted(number):
        calls[number] += 1
        return {"x": number}

    dicts = TEN.map(counted)
    in_memory = dicts.cache()
    on_disk = [dicts.cache_on_disk(tmp_path, "dicts", check=False) for _ in range(2)]
    for dataset in (in_memory, in_memory, *on_disk):
        assert list(dataset) == [{"x": x} for x in range(10)]
    # Each cache called it once.
    assert set(calls.values()) == {2}


def test_the_length_is_known_where_it_can_be():
    assert len(TEN.batch(4)) == 3
    assert not bool(TEN.take(0))
    with pytest.raises(TypeError, match="unknown"):
        len(TEN.filter(bool))


def test_waiting_releases_the_gil():
    # Four calls and this thread can only all arrive if none of them holds it.
    barrier = threading.Barrier(4, timeout=30)
    assert sorted(Dataset.range(4).par_map(lambda _: barrier.wait(), 4)) == [0, 1, 2, 3]


def test_an_exception_comes_back_with_its_traceback_and_the_pass_goes_on():
    def reciprocal(x):
        return 1 / x

    elements = iter(Dataset.range(3).par_map(reciprocal))
    with pytest.raises(ZeroDivisionError) as raised:
        next(elements)
    assert "reciprocal" in [
        frame.name for frame in traceback.extract_tb(raised.value.__traceback__)
    ]
    assert list(elements) == [1, 0.5]
    skipping = Dataset.range(3).map(reciprocal).skip_errors(1)
    assert list(skipping) == [1, 0.5]
    assert [type(error) for error in skipping.bad_samples()] == [ZeroDivisionError]


def test_stop_iteration_in_a_function_does_not_end_the_epoch_quietly():
    with pytest.raises(feedline.Error):
        list(TEN.map(lambda _: next(iter(()))))


def test_a_generator_that_raises_is_not_skipped():
    def failing():
        yield 1
        raise KeyError("lost")

    with pytest.raises(KeyError, match="lost"):
        list(Dataset.from_generator(failing).skip_errors(5))


@pytest.mark.parametrize(
    ("mistake", "cure"),
    [
        (lambda: TEN.batch(0), "at least 1"),
        (lambda: TEN.select([True, False]), "mask"),
        (lambda: TEN.shuffle().split(0.5), "shuffle"),
        (lambda: TEN.map_random(lambda x, _: x).cache(), "cache"),
        (lambda: TEN.shard(0, 2, "pad").skip_errors(1), "replace_errors"),
        (lambda: TEN.batch(2).replace_errors(1), "before the batch"),
        (lambda: Dataset.from_source([1], calls=0), "at least 1"),
        (lambda: TEN.shard(0, 2, "even"), "pad, drop or uneven"),
    ],
)
def test_a_mistake_is_raised_where_it_is_made(mistake, cure):
    with pytest.raises(feedline.InvalidError, match=cure):
        mistake()


def test_the_profiler_counts_each_stage_and_draws_it(tmp_path):
    profiler = feedline.Profiler()
    for _ in TEN.par_map(str).named("<text>").prefetch(2).profile(profiler):
        with profiler.span("step"):
            pass
    assert {stage.name: stage.elements for stage in profiler.report().stages}[
        "<text>"
    ] == 10
    profiler.save_timeline(tmp_path / "timeline.svg")
    assert {"<text>", "step"} <= set(
        ET.parse(tmp_path / "timeline.svg").getroot().itertext()
    )
    profiler.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert sum(event["name"] == "step" and event["ph"] == "X" for event in events) == 10


@pytest.mark.parametrize(
    ("mistake", "cure"),
    [
        (lambda: Dataset([1, 2]), "from_source"),
        (lambda: TEN.concat([1, 2]), r"feedline\.Dataset"),
        (lambda: feedline.Device("cpu"), r"Device\.cpu"),
        (lambda: TEN.batch(2).augment_on("cpu", feedline.Augment()), r"Device\.cpu"),
        (lambda: feedline.Shards.tfrecord(["a", "b"]), "pattern"),
    ],
)
def test_a_wrong_type_names_the_right_one(mistake, cure):
    with pytest.raises(TypeError, match=cure):
        mistake()


def test_a_disk_cache_tells_ranges_apart(tmp_path):
    assert [
        list(Dataset.range(n, n + 2).cache_on_disk(tmp_path, "")) for n in (0, 5)
    ] == [[0, 1], [5, 6]]


@pytest.mark.parametrize(
    "part_of", [lambda n: Dataset.from_source([n]), lambda n: DOTS.select([n % 2])]
)
def test_ten_thousand_parts_are_joined_read_and_pickled(part_of):
    whole = part_of(0)
    for number in range(1, 10_000):
        whole = whole.concat(part_of(number))
    for dataset in (whole, pickle.loads(pickle.dumps(whole))):
        parities = [
            getattr(element, "label", element) % 2 for element in dataset.prefetch()
        ]
        assert parities == [0, 1] * 5000


@pytest.mark.filterwarnings("ignore:.*bad sample")
@pytest.mark.parametrize("stage", [Dataset.skip_errors, Dataset.replace_errors])
def test_a_skipped_exception_keeps_no_variables(stage):
    images = []

    def inspect(number):
        image = np.ones(3)
        images.append(weakref.ref(image))
        return number if number % 2 else image.colour

    def explained(number):
        try:
            return inspect(number)
        except AttributeError as error:
            raise ValueError("no colour") from error

    for function in (inspect, explained):
        checked = stage(TEN.map(function), 5)
        assert set(checked) <= {1, 3, 5, 7, 9}
        assert [image() for image in images] == [None] * len(images)
        assert len(checked.bad_samples()) == 5
        assert function.__name__ in "".join(
            traceback.format_tb(checked.bad_samples()[0].__traceback__)
        )


class Records:
    """Shares one position between its calls, as a file does."""

    def __init__(self, wait):
        self.wait = wait
        self.position = None

    def __len__(self):
        return 12

    def __getitem__(self, index):
        self.position = index
        self.wait()
        return self.position


def test_a_source_is_called_one_at_a_time_by_all_its_passes():
    source = Dataset.from_source(Records(lambda: time.sleep(0.002)))
    forwards, backwards = (
        source.select(order).par_map(int, 6).prefetch(12)
        for order in (range(12), range(12)[::-1])
    )
    assert list(zip(forwards, backwards, strict=True)) == [
        (n, 11 - n) for n in range(12)
    ]


@pytest.mark.parametrize("calls", [3, None])
def test_a_source_may_allow_more_calls(calls):
    all_are_in = threading.Barrier(3, timeout=30)
    assert (
        len(
            list(
                Dataset.from_source(Records(all_are_in.wait), calls=calls).par_map(
                    int, 3
                )
            )
        )
        == 12
    )


def test_a_generator_that_was_read_before_is_refused():
    rows = (n for n in range(5))
    wrapped = iter(range(5))
    partly_read = Dataset.from_generator(lambda: rows)
    used_up = Dataset.from_generator(lambda: map(abs, wrapped))
    assert next(iter(partly_read)) == 0
    assert len(list(used_up)) == 5
    for numbers in (partly_read, used_up):
        with pytest.raises(feedline.InvalidError, match="must make a new"):
            list(numbers)


def test_tensors_are_taken_for_arrays():
    import torch

    weights = torch.tensor([0.0] * 9 + [1.0], requires_grad=True)
    assert list(TEN.sample_weighted(weights, 2)) == [9, 9]
    assert list(TEN.select(torch.tensor([3, 0]))) == [3, 0]
    halves = torch.arange(10) // 5
    assert sorted(
        n // 5 for n in TEN.assign_classes(halves).stratified_split(0.2)[1]
    ) == [0, 1]
    assert sorted(list(side) for _, side in TEN.k_folds(2, groups=halves)) == [
        [0, 1, 2, 3, 4],
        [5, 6, 7, 8, 9],
    ]
    with pytest.raises(feedline.InvalidError, match="mask"):
        TEN.select(halves == 0)

    images = torch.full((2, 1, 1, 3), 255, dtype=torch.uint8)
    labels = torch.tensor([1, 0])
    recipe = feedline.Augment().normalize(torch.full((3,), 0.5), torch.full((3,), 0.25))
    pairs = torch.utils.data.TensorDataset(images, labels)
    for samples in (
        Dataset.from_source(pairs),
        feedline.ImageArray(images).labelled(labels),
    ):
        [batch] = samples.batch(2).augment_on(feedline.Device.cpu(), recipe)
        np.testing.assert_array_equal(
            batch.labels, np.array([1, 0], np.int64), strict=True
        )
        assert batch.soft_targets(2).tolist() == [[0, 1], [1, 0]]
        np.testing.assert_allclose(batch.images, 2, atol=1e-5)
