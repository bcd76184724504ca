"""Checks for mistakes that would otherwise be explained in terms of the native module, or not at all."""

from typing import TypeVar

T = TypeVar("T")


def expect(value: object, kind: type[T], advice: str) -> T:
    if not isinstance(value, kind):
        raise TypeError(f"{advice}; got {type(value).__name__}")
    return value
