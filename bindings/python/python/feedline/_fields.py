"""Labels that are dicts: a class under the key "label", and other fields beside it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from feedline._errors import InvalidError

CLASS_KEY = "label"
"""The one field that MixUp and CutMix mix."""

# Losses take these types. Any other kind of value keeps its own.
_TYPE_OF_KIND = {"i": np.int64, "u": np.int64, "f": np.float32}
_NUMERIC = (int, float, np.number, np.bool_, np.ndarray)


def are_dicts(labels: Sequence[Any]) -> bool:
    return all(isinstance(label, Mapping) for label in labels)


def collated(
    labels: Sequence[Mapping[Any, Any]], names: Sequence[str]
) -> dict[Any, Any]:
    """Turns a dict for each row into one dict, with a column for each key."""
    for label, name in zip(labels, names, strict=True):
        if label.keys() != labels[0].keys():
            raise InvalidError(
                f"{name}: its label has the keys {list(label)}, and {names[0]}'s has "
                f"{list(labels[0])}: give all the same keys"
            )
    return {key: _column([label[key] for label in labels], names) for key in labels[0]}


def classes_in(labels: Sequence[Mapping[Any, Any]], names: Sequence[str]) -> list[Any]:
    """Each row's class, or whatever else it has in the place of one."""
    for label, name in zip(labels, names, strict=True):
        if CLASS_KEY not in label:
            raise InvalidError(
                f"{name}: its label has the keys {list(label)}, so it is unknown which "
                f"one to mix: call that one {CLASS_KEY!r}"
            )
    return [plain(label[CLASS_KEY]) for label in labels]


def class_of(targets: Any) -> Any:
    """The classes of a batch's targets, whether or not they have other fields."""
    return targets.get(CLASS_KEY) if isinstance(targets, dict) else targets


def each_field(function: Callable[[Any], Any], targets: Any) -> Any:
    """Applies `function` to a batch's targets or, if they are a dict, to each
    column."""
    if isinstance(targets, dict):
        return {key: each_field(function, column) for key, column in targets.items()}
    return function(targets)


def plain(value: Any) -> Any:
    """Turns a framework's tensor into NumPy's array, or into a number."""
    # Indexing by () turns an array with no dimensions into a number.
    return np.asarray(value)[()] if hasattr(value, "__dlpack__") else value


def _column(values: list[Any], names: Sequence[str]) -> Any:
    """Numbers, and arrays of one shape, become an array. Other values stay a list."""
    if are_dicts(values):
        return collated(values, names)
    values = [plain(value) for value in values]
    if not all(isinstance(value, _NUMERIC) for value in values):
        return values
    if len({np.shape(value) for value in values}) > 1:
        return values
    column = np.array(values)
    # NumPy makes text and huge integers into arrays too, which no framework takes.
    if column.dtype.kind not in "biuf":
        return values
    return column.astype(_TYPE_OF_KIND.get(column.dtype.kind, column.dtype), copy=False)
