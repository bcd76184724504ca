"""Labels of any kind as rows of numbers, which can be mixed and smoothed."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline._errors import InvalidError


def unmixed_targets(labels: Sequence[Any], names: Sequence[str], classes: int | None) -> NDArray[Any]:
    rows = [_row_of(label, name, classes) for label, name in zip(labels, names, strict=True)]
    for row, name in zip(rows, names, strict=True):
        if row.shape != rows[0].shape:
            raise InvalidError(f"{name}: its label has the shape {row.shape}, and {names[0]}'s has {rows[0].shape}")
    return np.array(rows)


def _row_of(label: Any, name: str, classes: int | None) -> NDArray[Any]:
    if isinstance(label, int | np.integer):
        return _with_ones_at([label], label, name, classes)
    if isinstance(label, list | tuple | set) and all(isinstance(index, int | np.integer) for index in label):
        return _with_ones_at(list(label), label, name, classes)
    row = np.asarray(label)
    if row.dtype.kind in "biu" and row.ndim == 1 and np.isin(row, (0, 1)).all():
        row = row.astype(np.float32)
    if row.dtype.kind != "f":
        kinds = "a class index, a list of them, an array of zeros and ones, or floats"
        raise InvalidError(f"{name}: its label, {label!r}, is not {kinds}")
    if classes is not None and row.shape != (classes,):
        raise InvalidError(f"{name}: its label has the shape {row.shape}, not a number for each of {classes} classes")
    return row


def _with_ones_at(indices: list[Any], label: Any, name: str, classes: int | None) -> NDArray[np.float32]:
    if classes is None:
        raise InvalidError(f"{name}: its label, {label!r}, names classes, so soft_targets needs their number")
    if not all(0 <= index < classes for index in indices):
        raise InvalidError(f"{name}: its label, {label!r}, is not one of {classes} class indices")
    if len(set(indices)) != len(indices):
        raise InvalidError(f"{name}: its label, {label!r}, names a class twice: give a multi-hot label as an array")
    row = np.zeros(classes, np.float32)
    row[np.array(indices, np.intp)] = 1
    return row
