"""`Dataset.mix`. The Rust tests have its statistics."""

import pickle

import pytest

import feedline
from feedline import Dataset


def mixed():
    return Dataset.mix([Dataset.range(36), Dataset.range(100, 104)], [3, 1]).seed(2)


def test_it_has_a_length_resumes_and_pickles():
    whole = list(mixed())
    assert len(mixed()) == len(whole) == 40
    assert sum(number >= 100 for number in whole) == 10
    assert list(pickle.loads(pickle.dumps(mixed()))) == whole

    stopped = mixed()
    elements = iter(stopped)
    first = [next(elements) for _ in range(7)]
    resumed = mixed()
    resumed.load_state_dict(stopped.state_dict())
    assert first + list(resumed) == whole


def test_samples_are_mixed_by_their_classes_names(levels, pets):
    ours = feedline.ImageFolder(levels).dataset().take(20)
    twice = Dataset.mix([ours.take(2), ours.skip(2)], [1, 1])
    (batch,) = twice.for_training(feedline.Augment(), 20)
    assert sum(name in ours.names[:2] for name in batch.names) == 10

    others = feedline.ImageFolder(pets).dataset()
    with pytest.raises(feedline.InvalidError, match="Cat"):
        Dataset.mix([ours, others], [1, 1])
    assert len(Dataset.mix([ours, others], [1, 1], intended=True)) == 23


def test_wrong_arguments_are_explained():
    numbers = Dataset.range(3)
    with pytest.raises(TypeError, match="list of datasets"):
        numbers.mix(numbers, [1, 1])
    for datasets, weights, cause in [
        ([], [], "at least one"),
        ([numbers], [1, 2], "2 weights for 1"),
        ([numbers, numbers.filter(bool)], [1, 1], "random access"),
    ]:
        with pytest.raises(feedline.InvalidError, match=cause):
            Dataset.mix(datasets, weights)
