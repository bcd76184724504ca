"""Epochs, states and pickles."""

import json
import pickle

import numpy as np
import pytest

import feedline
from feedline import Augment, Dataset


def numbers():
    return Dataset.range(20).seed(3).shuffle().prefetch()


def test_each_loop_is_the_next_epoch():
    dataset = numbers()
    assert [list(dataset), list(dataset)] == [list(numbers().epoch(0)), list(numbers().epoch(1))]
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
        feedline.ImageFolder(pets).dataset().stratified_split(0.1)[0].repeat(2),
        feedline.Shards.tfrecord(records / "tensorflow.tfrecord").indexed().label("image/class/label"),
        feedline.ImageArray(noise).unlabelled(),
    ]:
        batches = samples.seed(5).shuffle().decode().batch(2).augment_on(feedline.Device.cpu(), recipe).prefetch()
        first, copy = list(batches), pickle.loads(pickle.dumps(batches))
        second = list(batches)
        assert not np.array_equal(first[0].images, second[0].images)
        for ours, theirs in zip(second, copy, strict=True):
            np.testing.assert_array_equal(ours.images, theirs.images)


def test_a_loaded_state_is_not_lost_to_a_later_stage():
    dataset, resumed = numbers(), numbers()
    next(iter(dataset))
    resumed.load_state_dict(dataset.state_dict())
    with pytest.raises(feedline.InvalidError, match="after the last stage"):
        resumed.batch(2)
