"""A `DataWarning` comes once, at the user's line, and costs no element."""

import warnings

import pytest

import feedline
from feedline import Dataset, DataWarning


def test_trouble_in_a_pass_is_named_once_for_each_dataset(levels):
    for _ in range(2):
        samples = feedline.ImageFolder(levels).dataset().decode().skip_errors(1)
        with warnings.catch_warnings(record=True, action="always") as caught:
            list(samples)
            list(samples.prefetch())
        (warning,) = caught
        assert warning.category is DataWarning
        assert warning.filename == __file__
        assert "99.png" in str(warning.message)


def test_a_warning_that_is_an_error_loses_no_element():
    elements = iter(Dataset.range(5).map(lambda n: 6 // (n - 2)).skip_errors(1))
    seen = []
    with warnings.catch_warnings(action="error"):
        with pytest.raises(DataWarning, match="by zero"):
            seen.extend(elements)
        seen.extend(elements)
    assert seen == [-3, -6, 6, 3]
