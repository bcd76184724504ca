"""Labels of any kind as rows of numbers, which the native module mixes and smooths."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline._errors import InvalidError


def unmixed_targets(
    labels: Sequence[Any], names: Sequence[str], classes: int | None
) -> NDArray[Any]:
    """Stacks a row for each label. An error names the sample whose label is wrong."""
    rows: list[NDArray[Any]] = []
    for label, name in zip(labels, names, strict=True):
        row = _row_of(label, name, classes)
        if rows and row.shape != rows[0].shape:
            raise InvalidError(
                f"{name}: its label has the shape {row.shape}, and {names[0]}'s has "
                f"{rows[0].shape}"
            )
        rows.append(row)
    return np.array(rows)


def _row_of(label: Any, name: str, classes: int | None) -> NDArray[Any]:
    if _is_index(label):
        return _with_ones_at([label], label, name, classes)
    if isinstance(label, list | tuple | set) and all(map(_is_index, label)):
        return _with_ones_at(list(label), label, name, classes)

    row = np.asarray(label)
    is_multi_hot = (
        row.dtype.kind in "biu" and row.ndim == 1 and np.isin(row, (0, 1)).all()
    )
    if is_multi_hot:
        row = row.astype(np.float32)
    if row.dtype.kind != "f":
        raise InvalidError(
            f"{name}: its label, {label!r}, is not a class index, a list of them, an "
            "array of zeros and ones, or floats"
        )
    if classes is not None and row.shape != (classes,):
        raise InvalidError(
            f"{name}: its label has the shape {row.shape}, not a number for each of "
            f"{classes} classes"
        )
    return row


def _is_index(value: object) -> bool:
    return isinstance(value, int | np.integer)


def _with_ones_at(
    indices: list[Any], label: Any, name: str, classes: int | None
) -> NDArray[np.float32]:
    """The one-hot or multi-hot row of a label that names these classes."""
    if classes is None:
        raise InvalidError(
            f"{name}: its label, {label!r}, names classes, so soft_targets needs their "
            "number"
        )
    if not all(0 <= index < classes for index in indices):
        raise InvalidError(
            f"{name}: its label, {label!r}, is not one of {classes} class indices"
        )
    if len(set(indices)) != len(indices):
        # It is most likely a list of zeros and ones.
        raise InvalidError(
            f"{name}: its label, {label!r}, names a class twice: give a multi-hot "
            "label as an array"
        )
    row = np.zeros(classes, np.float32)
    row[np.array(indices, np.intp)] = 1
    return row
