"""Checks for the scenarios, which start faster without importing pytest."""

import contextlib
import warnings


@contextlib.contextmanager
def raises(kind, text):
    """The block must raise a `kind` whose message has this text."""
    try:
        yield
    except kind as error:
        message = str(error)
    else:
        raise AssertionError(f"no {kind.__name__} was raised")
    assert text in message, message


@contextlib.contextmanager
def recorded_warnings():
    """Gives a list that has the block's warnings, as text, once it has ended."""
    texts = []
    with warnings.catch_warnings(record=True, action="always") as caught:
        yield texts
    texts.extend(str(warning.message) for warning in caught)
