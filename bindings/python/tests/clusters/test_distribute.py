"""`distribute` gives what the local pipeline does, whatever its stages are."""

import collections
import random
import shutil
import warnings

import numpy as np
import pytest
from image_files import encoded, picture
from PIL import Image
from traces import FOR_SMALL_TASKS, MIXING, Watched, contents, trace, training

import feedline
from feedline import Augment, Dataset, Device, ImageFolder, Shards

pytestmark = pytest.mark.filterwarnings("ignore::feedline.DataWarning")

CPU = Device.cpu()
SMALL = Augment().resize((4, 4), filter="bilinear")


@pytest.fixture
def executor():
    with Watched() as watched:
        yield watched


def failing_at(*bad):
    def check(number):
        if number in bad:
            raise ValueError(f"{number} is bad")
        return number

    return check


def random_pipeline(seed):
    """Numbers, some of them bad, through stages that each move positions otherwise."""
    rng = random.Random(seed)

    def maybe(share, dataset, stage):
        return stage(dataset) if rng.random() < share else dataset

    def batches():
        count = rng.randrange(1, 40)
        check = failing_at(*rng.sample(range(40), rng.choice([0, 2, 6])))
        limit = rng.choice([1, 3, 99, 99])
        it = maybe(0.7, Dataset.range(count), Dataset.shuffle)
        it = maybe(0.2, it, lambda it: it.repeat_each(2))
        it = maybe(0.5, it, lambda it: it.shard(1, 3, "uneven"))
        it = it.par_map(check) if rng.random() < 0.5 else it.map(check)
        it = maybe(0.2, it, Dataset.cache)
        it = maybe(0.2, it, Dataset.prefetch)
        handling = rng.choice(["replace_errors"] * 3 + ["skip_errors", None])
        it = getattr(it, handling)(limit) if handling else it
        it = maybe(0.3, it, lambda it: it.repeat(2))
        it = maybe(0.2, it, lambda it: it.shard(1, 2, "pad"))
        it = maybe(0.2, it, lambda it: it.skip(2, intended=True))
        it = it.map_random(lambda number, draws: (number, int(draws.integers(999))))
        it = it.batch(rng.randrange(1, 6), drop_remainder=rng.random() < 0.5)
        it = maybe(0.3, it, lambda it: it.repeat(2))
        return maybe(0.3, it, lambda it: it.take(7))

    it = maybe(0.2, batches(), lambda it: it.concat(batches()))
    it = maybe(0.2, it, lambda it: it.zip(batches(), intended=True))
    it = maybe(0.3, it, Dataset.prefetch)
    return it.memory_budget(rng.choice([1, 4_000, 12_000, 1 << 20]))


@pytest.mark.parametrize("seed", range(40))
def test_any_pipeline_has_the_local_elements_errors_and_states(seed, executor):
    local = random_pipeline(seed)
    distributed = random_pipeline(seed).distribute(executor)
    expected = trace(local)
    assert trace(distributed) == expected

    _, state = expected[len(expected) // 2]
    local.load_state_dict(state)
    distributed.load_state_dict(state)
    assert trace(distributed) == trace(local)


def test_later_stages_run_here_and_pass_their_seed_and_rounds_on(textures, executor):
    def finished(batches):
        names = batches.map(lambda batch: (batch.names, batch.images))
        return names.repeat(2).take(20).prefetch().seed(8)

    distributed = finished(training(textures).distribute(executor))
    assert len(distributed) == 20
    assert trace(distributed) == trace(finished(training(textures)))


def test_views_a_switch_and_a_disk_cache(textures, executor, device, tmp_path):
    def batches():
        files = ImageFolder(textures).dataset().shuffle().decode().augment(SMALL)
        lists = files.cache_on_disk(tmp_path, "small").replace_errors(3).batch(16)
        early = lists.augment_views_on(device, [MIXING, SMALL.dtype("f16")])
        return early.switch_at_epoch(1, lists.augment_views_on(device, [SMALL]))

    local = batches()
    distributed = batches().distribute(executor)
    for _ in range(2):
        assert trace(distributed) == trace(local)


def test_indexed_shards(records, executor):
    def batches():
        samples = Shards.webdataset(records / "webdataset.tar").indexed().label("cls")
        return samples.for_training(MIXING, 2, device=CPU)

    assert trace(batches().distribute(executor)) == trace(batches())


def test_each_sample_is_computed_once_though_some_are_replaced(executor, tmp_path):
    log = tmp_path / "log"
    check = failing_at(*range(5, 200, 20))

    def noted(number):
        with log.open("a") as file:
            print(number, file=file)
        return check(number)

    def calls_of(finish):
        log.write_text("")
        batches = Dataset.range(203).par_map(noted).replace_errors(10).batch(4)
        list(finish(batches.prefetch().take(50).memory_budget(4_000)))
        return collections.Counter(map(int, log.read_text().split()))

    calls = calls_of(lambda batches: batches.distribute(executor))
    assert len(executor.futures) > 10
    # Each bad sample draws a substitute, and a few substitutes are bad too.
    assert 210 <= calls.total() <= 220
    assert set(calls) >= set(range(200))


def test_the_allowance_is_for_all_workers_together(textures, executor):
    local = training(textures, bad_files=2)
    distributed = training(textures, bad_files=2).distribute(executor)
    steps = trace(distributed)
    assert steps == trace(local)
    (kind, message, _), _ = steps[-2]
    assert kind == "TooManyErrors"
    assert "more than 2 bad samples in one pass" in message


def test_bad_and_damaged_samples_are_listed_and_warned_of_once(
    textures, executor, tmp_path
):
    root = shutil.copytree(textures, tmp_path / "copy")
    whole = encoded(Image.fromarray(picture(70, 90)), "JPEG")
    for name in ["0/cut.jpg", "2/cut.jpg"]:
        (root / name).write_bytes(whole[:-400])
    samples = ImageFolder(root).dataset().decode(lenient=True).replace_errors(3)
    batches = samples.batch(3).augment_on(CPU, MIXING).memory_budget(FOR_SMALL_TASKS)
    batches = batches.distribute(executor)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        list(batches)
        list(batches)

    def names_in(errors):
        return [error.file.relative_to(root).as_posix() for error in errors]

    assert names_in(batches.bad_samples()) == ["0/18.jpg", "1/07.png", "2/32.jpg"]
    assert names_in(batches.damaged_samples()) == ["0/cut.jpg", "2/cut.jpg"]
    texts = [str(warning.message) for warning in caught]
    assert len(texts) == 2
    assert sum("bad_samples lists them" in text for text in texts) == 1
    assert sum("damaged_samples lists them" in text for text in texts) == 1


def test_a_function_s_exception_keeps_its_class_and_tells_its_line(executor):
    class Picky(Exception):
        def __init__(self, first, second):
            super().__init__(f"{first} and {second}")

    def fragile(number):
        raise KeyError(number) if number == 0 else Picky(1, 2)

    running = iter(Dataset.range(2).map(fragile).batch(1).distribute(executor))
    with pytest.raises(KeyError) as raised:
        next(running)
    assert "in fragile" in "".join(raised.value.__notes__)
    # This one would not unpickle.
    with pytest.raises(RuntimeError, match="Picky: 1 and 2"):
        next(running)
    assert list(running) == []


def test_a_change_between_epochs_reaches_the_workers(executor):
    setting = {"factor": 1}
    numbers = Dataset.range(3).map(lambda number: number * setting["factor"])
    batches = numbers.batch(3).distribute(executor)
    assert list(batches) == [[0, 1, 2]]
    setting["factor"] = 10
    assert list(batches) == [[0, 10, 20]]


def test_a_rank_that_is_told_late_is_the_one_that_is_sent(executor, monkeypatch):
    batches = Dataset.range(7).shard_by_environment().batch(2).distribute(executor)
    monkeypatch.setenv("WORLD_SIZE", "3")
    monkeypatch.setenv("RANK", "1")
    assert list(batches) == [[1, 4], [0]]
    monkeypatch.setenv("RANK", "2")
    assert list(batches) == [[1, 4], [0]]


def test_a_state_goes_on_in_another_world(executor):
    def batches(rank, world):
        return Dataset.range(12).shard(rank, world, "pad").batch(2).distribute(executor)

    before = batches(1, 2)
    assert next(iter(before)) == [1, 3]
    after = batches(0, 1)
    after.load_state_dict(before.state_dict())
    assert list(after) == [[4, 5], [6, 7], [8, 9], [10, 11]]


def test_ranks_without_a_shard_are_refused_as_they_are_locally(executor, monkeypatch):
    batches = Dataset.range(4).shuffle().batch(2).distribute(executor)
    monkeypatch.setenv("WORLD_SIZE", "2")
    with pytest.raises(feedline.InvalidError, match="shuffles and has no shard"):
        list(batches)
    assert not executor.futures


def test_mean_and_std_still_reads_all_ranks(noise, executor):
    lists = Dataset.from_source(noise).shard(0, 2, "pad").batch(2)
    mean, _ = lists.distribute(executor).unbatch().mean_and_std()
    assert mean == pytest.approx(noise.mean((0, 1, 2)) / 255, abs=1e-5)


def test_a_batch_is_the_worker_s_buffer_and_not_a_copy(textures, executor):
    batch = next(iter(training(textures).distribute(executor)))
    _, buffers = executor.futures[0].result()
    assert any(np.shares_memory(batch.images, buffer) for buffer in buffers)
    assert contents(batch) == contents(next(iter(training(textures))))


def test_what_cannot_be_distributed_is_refused_with_its_cure(records, executor, noise):
    numbers = Dataset.range(9)
    samples = feedline.ImageArray(noise).unlabelled()
    shards = Shards.webdataset(records / "webdataset.tar")
    handle = (number for number in range(3))
    for dataset, reason in [
        (numbers, "put it after augment_on or collate"),
        (samples, "put it after augment_on or collate"),
        (samples.batch(2), "put it after augment_on or collate"),
        (numbers.filter(bool).batch(2), "with filter .* select"),
        (numbers.shuffle_buffer(2).batch(2), "with shuffle_buffer .* use shuffle"),
        (numbers.map_batched(2, list).batch(2), "for map_batched use map"),
        (numbers.flat_map(Dataset.range).batch(2), "with flat_map"),
        (numbers.interleave(Dataset.range, 2).batch(2), "with interleave"),
        (numbers.batch(2).cache(), "with a cache of a stream"),
        (Dataset.from_generator(list).batch(2), "with a generator"),
        (shards.stream().decode().batch(2).collate(), r"read them with indexed\(\)"),
        (numbers.batch(2).distribute(executor), "distributed already"),
        (numbers.map(lambda _: next(handle)).batch(2), "cannot be pickled"),
    ]:
        with pytest.raises(feedline.InvalidError, match=f"^distribute: .*{reason}"):
            dataset.distribute(executor)
    with pytest.raises(TypeError, match="get_executor"):
        numbers.batch(2).distribute("tcp://127.0.0.1:8786")
