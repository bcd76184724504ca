"""Checks for mistakes that would otherwise be explained in terms of the native module, or not at all."""

from typing import Any, TypeVar

T = TypeVar("T")


def expect(value: object, kind: type[T], advice: str) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"{advice}; got {type(value).__name__}")
    return value


def listed(values: Any) -> Any:
    """An array, a tensor on any device or a pandas column as plain Python values. Anything else as it is."""
    return values.tolist() if hasattr(values, "tolist") else values
