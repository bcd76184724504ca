"""Finds and replaces values inside a sample's or a batch's tuples, lists and dicts."""

import copy
from collections.abc import Callable, Iterable, Mapping, MutableMapping
from typing import Any, TypeVar

T = TypeVar("T")

_PLAIN = frozenset({int, float, bool, str, bytes, type(None)})


def find_all(kind: type[T], nested: Any, found: list[T]) -> None:
    """Appends each value of exactly this type to `found`, in order."""
    if type(nested) is kind:
        found.append(nested)
        return
    for part in _parts_of(nested):
        find_all(kind, part, found)


def replaced(kind: Any, function: Callable[[Any], Any], nested: Any) -> Any:
    """Returns `nested` with what `function` makes of each instance of `kind`.

    Containers keep their types. One with no such value is not copied.
    """
    if issubclass(type(nested), kind):
        return function(nested)
    old_parts = list(_parts_of(nested))
    parts = [replaced(kind, function, part) for part in old_parts]
    if all(new is old for new, old in zip(parts, old_parts, strict=True)):
        return nested
    return _with_parts(nested, parts)


def _parts_of(value: Any) -> Iterable[Any]:
    kind = type(value)
    if kind in _PLAIN:
        return ()
    if issubclass(kind, tuple | list):
        # A long list of numbers, such as tokens, is passed over at native speed.
        return () if _PLAIN.issuperset(map(type, value)) else value
    if issubclass(kind, Mapping):
        return list(value.values())
    return ()


def _with_parts(container: Any, parts: list[Any]) -> Any:
    if isinstance(container, MutableMapping):
        # A copy keeps what a subclass has besides its items.
        twin = copy.copy(container)
        for key, part in zip(list(container), parts, strict=True):
            twin[key] = part
        return twin
    if isinstance(container, Mapping):
        return dict(zip(container, parts, strict=True))
    if hasattr(container, "_fields"):
        # A named tuple takes its parts one by one.
        return type(container)(*parts)
    return type(container)(parts)
