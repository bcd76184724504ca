"""A loader that is given a state goes on as the one that made the state does."""

import json
import random
import warnings

import numpy as np
import pytest
import torch
from photos import COUNT, TRAINING, Made, assert_alike, seed_all, write_photos
from torch.utils.data import DistributedSampler, WeightedRandomSampler

import feedline
from feedline.torch import DataLoader, deferred

DEFERRED = deferred(TRAINING)


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return write_photos(tmp_path_factory.mktemp("photos"))


def numbered(paths):
    return Made(paths, lambda path, index: (DEFERRED(path), index))


class DrawsEachBatch:
    def __iter__(self):
        return (random.sample(range(COUNT), 3) for _ in range(4))


class DrawsAtOnce:
    def __init__(self):
        self.numbers = np.random.default_rng(3)

    def __len__(self):
        return COUNT

    def __iter__(self):
        return iter(self.numbers.permutation(COUNT).tolist())


def with_generator(**options):
    generator = torch.Generator().manual_seed(5)
    return {"batch_size": 3, "shuffle": True, "generator": generator, **options}


OPTIONS = {
    "shuffled": lambda: {"batch_size": 3, "shuffle": True},
    "workers": lambda: {"batch_size": 3, "shuffle": True, "num_workers": 1},
    "a generator": with_generator,
    "persistent": lambda: with_generator(num_workers=1, persistent_workers=True),
    "weighted": lambda: {
        "batch_size": 3,
        "sampler": WeightedRandomSampler([1] * 11, 12),
    },
    "distributed": lambda: {
        "batch_size": 2,
        "sampler": DistributedSampler(range(11), 1, 0),
    },
    "its own numbers": lambda: {"batch_size": 3, "sampler": DrawsAtOnce()},
}


def train(loader, epochs, saves=None):
    """Returns the batches. A save has the epoch to go on in, and the states."""
    batches = []
    for epoch in epochs:
        if isinstance(loader.sampler, DistributedSampler):
            loader.sampler.set_epoch(epoch)
        for number, batch in enumerate(loader, start=1):
            batches.append([*batch, torch.rand(1)])
            if saves is not None:
                state = json.loads(json.dumps(loader.state_dict()))
                saves.append(
                    (epoch + number // len(loader), state, torch.get_rng_state())
                )
    return batches


@pytest.mark.parametrize("case", OPTIONS)
def test_a_resumed_job_has_the_batches_and_draws_of_an_unbroken_one(paths, case):
    def new_loader():
        return DataLoader(numbered(paths), **OPTIONS[case]())

    seed_all(0)
    saves = []
    loader = new_loader()
    unbroken = train(loader, range(3), saves)
    for steps in (len(loader) + 1, 2 * len(loader) - 1, 2 * len(loader)):
        epoch, state, program_s_state = saves[steps - 1]
        resumed = new_loader()
        resumed.load_state_dict(state)
        assert resumed.state_dict() == state
        torch.set_rng_state(program_s_state)
        with warnings.catch_warnings(action="error", category=feedline.DataWarning):
            assert_alike(train(resumed, range(epoch, 3)), unbroken[steps:], levels=0)


def broken_off(loader, steps):
    """Returns the state after some steps, and the rest of the epoch."""
    batches = iter(loader)
    for _ in range(steps):
        next(batches)
    return loader.state_dict(), list(batches)


@pytest.mark.parametrize(
    "options", [{"batch_size": 3, "shuffle": True}, {"batch_sampler": DrawsEachBatch()}]
)
def test_the_rest_of_an_epoch_needs_no_seed_and_fetches_nothing_else(paths, options):
    state, rest = broken_off(DataLoader(numbered(paths), **options), 2)
    seed_all(99)
    resumed = DataLoader(numbered(paths), **options)
    resumed.load_state_dict(state)
    assert_alike(list(resumed), rest, levels=0)
    assert resumed.dataset.asked == torch.cat([indices for _, indices in rest]).tolist()
    assert len(list(resumed)) == 4


def test_one_rank_s_state_serves_for_all(paths):
    def loader_of(rank, epoch):
        sampler = DistributedSampler(paths, 2, rank)
        sampler.set_epoch(epoch)
        seed_all(0)
        return DataLoader(numbered(paths), 2, sampler=sampler)

    state, _ = broken_off(loader_of(0, epoch=4), 1)
    _, rest = broken_off(loader_of(1, epoch=4), 1)
    resumed = loader_of(1, epoch=0)
    resumed.load_state_dict(state)
    assert_alike(list(resumed), rest, levels=0)


def test_a_stream_is_read_up_to_its_place_without_decoding(paths):
    class Stream(torch.utils.data.IterableDataset):
        def __init__(self, spoiled):
            self.spoiled = spoiled

        def __iter__(self):
            for nth, path in enumerate(random.sample(paths, COUNT)):
                yield DEFERRED(b"no image" if nth < self.spoiled else path)

    state, rest = broken_off(DataLoader(Stream(spoiled=0), 3), 2)
    resumed = DataLoader(Stream(spoiled=6), 3)
    resumed.load_state_dict(state)
    assert_alike(list(resumed), rest, levels=0)


@pytest.mark.parametrize("workers", [0, 2])
def test_an_order_that_cannot_be_had_again_is_refused(paths, workers):
    state, _ = broken_off(DataLoader(numbered(paths), 3), 2)
    resumed = DataLoader(numbered(paths), 4, num_workers=workers)
    resumed.load_state_dict(state)
    with pytest.raises(feedline.CheckpointError, match="would repeat or lack some"):
        list(resumed)
    assert len(list(resumed)) == len(resumed)
    with pytest.raises(feedline.CheckpointError, match="not the state_dict"):
        resumed.load_state_dict(feedline.Dataset.range(3).state_dict())
