"""`DataWarning`: what raises one, and that it comes once, at the user's line, and costs no element."""

import warnings

import pytest

import feedline
from feedline import Augment, Dataset, DataWarning


def said_by(action):
    with warnings.catch_warnings(record=True, action="always") as caught:
        action()
    assert all((warning.category, warning.filename) == (DataWarning, __file__) for warning in caught), caught
    return [str(warning.message) for warning in caught]


def test_trouble_in_a_pass_is_named_once_for_each_dataset(levels):
    for _ in range(2):
        samples = feedline.ImageFolder(levels).dataset().decode().skip_errors(1)
        (said,) = said_by(lambda samples=samples: [list(samples), list(samples.prefetch())])
        assert "99.png" in said


def test_a_warning_that_is_an_error_loses_no_element():
    elements, seen = iter(Dataset.range(5).map(lambda n: 6 // (n - 2)).skip_errors(1)), []
    with warnings.catch_warnings(action="error"):
        with pytest.raises(DataWarning, match="by zero"):
            seen.extend(elements)
        seen.extend(elements)
    assert seen == [-3, -6, 6, 3]


def test_mixing_a_sample_with_its_own_copy_is_named(noise):
    def said_after(stage):
        copies = feedline.ImageArray(noise).unlabelled().shuffle().repeat_each(3)
        return len(said_by(lambda: stage(copies).batch(4).augment_on(feedline.Device.cpu(), Augment().mixup(1.0))))

    assert [said_after(lambda copies, world=world: copies.shard(0, world, "pad")) for world in (1, 2, 3)] == [1, 1, 0]
    assert said_after(lambda copies: copies.shuffle_buffer(16)) == 0
