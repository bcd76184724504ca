"""Checks of users' arguments, whose messages name the public API and not `_native`."""

import os
from typing import Any, TypeVar

T = TypeVar("T")

PathLike = str | os.PathLike[str]


def expect(value: object, kind: type[T], advice: str) -> T:
    """Returns `value` if it is a `kind`, and otherwise raises with the `advice`."""
    if not isinstance(value, kind):
        raise TypeError(f"{advice}; got {type(value).__name__}")
    return value


def listed(values: Any) -> Any:
    """Turns an array, a tensor on any device or a pandas column into plain values.

    Anything else is returned as it is.
    """
    return values.tolist() if hasattr(values, "tolist") else values
