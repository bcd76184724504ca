"""Epochs, states and pickles."""

import json
import os
import pickle

import numpy as np
import pytest

import feedline
from feedline import Augment, Dataset


def numbers():
    return Dataset.range(20).seed(3).shuffle().prefetch()


def test_each_loop_is_the_next_epoch():
    dataset = numbers()
    assert [list(dataset), list(dataset)] == [
        list(numbers().epoch(0)),
        list(numbers().epoch(1)),
    ]
    next(dataset.epoch(7))
    assert list(dataset) == list(numbers().epoch(8))


@pytest.mark.parametrize("taken", [0, 1, 19, 20, 21])
def test_a_state_goes_on_at_the_next_element(taken):
    dataset = numbers()
    elements = dataset.epoch(4)
    before = [element for _, element in zip(range(taken), elements, strict=False)]
    resumed = numbers()
    resumed.load_state_dict(json.loads(json.dumps(dataset.state_dict())))
    after = [element for _ in range(resumed.next_epoch, 6) for element in resumed]
    assert before + after == [*numbers().epoch(4), *numbers().epoch(5)]


def test_a_state_from_elsewhere_is_refused():
    dataset = numbers()
    next(iter(dataset))
    for other, state in [
        (numbers().seed(4), dataset.state_dict()),
        (numbers(), {"step": 3}),
        (numbers(), dataset.state_dict() | {"version": 2}),
    ]:
        with pytest.raises(feedline.CheckpointError):
            other.load_state_dict(state)


def test_a_pipeline_pickles_with_its_place(pets, records, noise):
    recipe = Augment().hue((-0.5, 0.5)).resize((8, 8), "bilinear")
    for samples in [
        feedline.ImageFolder(pets).dataset().stratified_split(0.4)[0].repeat(2),
        feedline.Shards.tfrecord(records / "tensorflow.tfrecord")
        .indexed()
        .label("image/class/label"),
        feedline.ImageArray(noise).unlabelled(),
    ]:
        batches = (
            samples.seed(5)
            .shuffle()
            .decode()
            .batch(2)
            .augment_on(feedline.Device.cpu(), recipe)
            .prefetch()
        )
        first = list(batches)
        copy = pickle.loads(pickle.dumps(batches))
        second = list(batches)
        assert not np.array_equal(first[0].images, second[0].images)
        for ours, theirs in zip(second, copy, strict=True):
            np.testing.assert_array_equal(ours.images, theirs.images)


def test_a_loaded_state_is_not_lost_to_a_later_stage():
    dataset = numbers()
    resumed = numbers()
    next(iter(dataset))
    resumed.load_state_dict(dataset.state_dict())
    with pytest.raises(feedline.InvalidError, match="after the last stage"):
        resumed.batch(2)


def resumed_from(state, dataset=None):
    dataset = numbers() if dataset is None else dataset
    dataset.load_state_dict(state)
    return dataset


@pytest.mark.parametrize(("looked_at", "steps_later"), [(1, 0), (1, 3), (3, 1)])
def test_a_look_in_the_middle_of_an_epoch_leaves_the_state_to_the_loop(
    looked_at, steps_later
):
    dataset = numbers()
    seen = []
    for step, number in enumerate(dataset):
        seen.append(number)
        if step == 5:
            assert len(list(zip(range(looked_at), dataset, strict=False))) == looked_at
        if step == 5 + steps_later:
            state = dataset.state_dict()
            rest = list(resumed_from(state))
            assert seen + rest == list(numbers().epoch(0))
    assert list(dataset) == list(numbers().epoch(1))


def test_an_iterator_that_is_kept_for_pictures_does_not_hold_the_epochs_back():
    dataset = numbers()
    pictures = iter(dataset)
    for epoch in (1, 2, 3):
        next(pictures)
        assert list(dataset) == list(numbers().epoch(epoch))


def test_a_look_does_not_use_up_a_loaded_state():
    dataset = numbers()
    elements = dataset.epoch(3)
    next(elements)
    looked_at = resumed_from(dataset.state_dict())
    stepped = resumed_from(dataset.state_dict())
    rest = list(elements)
    next(iter(looked_at))
    assert looked_at.next_epoch == 3
    assert list(looked_at) == rest
    assert looked_at.next_epoch == 4
    assert [next(iter(stepped)) for _ in range(3)] == [
        rest[0],
        rest[0],
        next(numbers().epoch(4)),
    ]


def test_an_earlier_epoch_does_not_discard_a_loaded_state():
    from feedline.torch import DataLoader

    dataset = numbers()
    elements = dataset.epoch(3)
    next(elements)
    resumed = resumed_from(dataset.state_dict())
    loader = DataLoader(resumed)
    loader.set_epoch(0)
    for start in (lambda: resumed.epoch(2), lambda: list(loader)):
        with pytest.raises(feedline.InvalidError, match=r"in epoch 3.*next_epoch"):
            start()
    loader.set_epoch(3)
    assert list(loader) == list(elements)


def test_an_epoch_s_last_state_fits_other_files_and_another_batch_size():
    batches = numbers().batch(8)
    for step, _ in enumerate(batches.epoch(2)):
        other = Dataset.range(30).shuffle().batch(5)
        if step < 2:
            with pytest.raises(feedline.CheckpointError, match="its seed was 3"):
                other.load_state_dict(batches.state_dict())
            continue
        other.load_state_dict(batches.state_dict())
        assert [len(list(other)) for _ in range(other.next_epoch, 4)] == [0, 6]


@pytest.mark.parametrize(
    "stages",
    [
        lambda base, size: base.shuffle().batch(size),
        lambda base, _: base.map_random(divmod),
    ],
)
def test_stages_added_in_the_loop_do_not_replay_epoch_0(stages):
    base = Dataset.range(20)
    with pytest.raises(feedline.InvalidError, match=r"3 new datasets.*epoch\(number\)"):
        [iter(stages(base, size)).close() for size in (2, 4, 8)]


def test_a_pipeline_may_be_built_anew_for_each_model():
    from feedline.torch import DataLoader

    base = numbers()
    expected = [list(numbers().epoch(epoch)) for epoch in range(2)]
    for _ in range(4):
        rebuilt = base.map(int)
        assert [list(rebuilt) for _ in range(2)] == expected
    assert (
        [list(numbers()) for _ in range(4)]
        == [list(base.map(int).epoch(0)) for _ in range(4)]
        == [expected[0]] * 4
    )
    for _ in range(4):
        loader = DataLoader(base.map(int))
        loader.set_epoch(0)
        assert list(loader) == expected[0]
    in_order = Dataset.range(3)
    assert [list(in_order.batch(3)) for _ in range(4)] == [[[0, 1, 2]]] * 4


def test_a_pickle_holds_the_arguments_as_they_were(
    pets, records, tmp_path, monkeypatch
):
    indices = np.arange(6)
    weights = [1, 0, 0]
    groups = [0, 0, 1, 1]
    monkeypatch.chdir(records)
    datasets = [
        Dataset.range(6).select(indices[:3]),
        Dataset.range(3).sample_weighted(weights=weights, count=4),
        Dataset.range(4).k_folds(2, groups=groups)[0][1],
        feedline.Shards.tfrecord("tensorflow.tfrecor?").stream().map(repr),
        feedline.ImageFolder.unlabelled(os.path.relpath(pets)).map(repr),
    ]
    expected = [list(dataset.epoch(0)) for dataset in datasets]
    indices += 3
    weights.reverse()
    groups.reverse()
    monkeypatch.chdir(tmp_path)
    assert [
        list(pickle.loads(pickle.dumps(dataset)).epoch(0)) for dataset in datasets
    ] == expected


def test_a_sweep_of_one_epoch_models_is_told_its_cure_which_works():
    from feedline.torch import DataLoader

    base = numbers()
    expected = list(numbers())
    with pytest.raises(feedline.InvalidError, match=r"epoch\(0\) or set_epoch\(0\)"):
        [list(base.map(int)) for _ in range(3)]
    for _ in range(5):
        assert list(base.map(int).epoch(0)) == expected
    for _ in range(5):
        loader = DataLoader(base.map(int))
        loader.set_epoch(0)
        assert list(loader) == expected
