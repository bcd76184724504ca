"""Tensors inside tuples, lists and dicts, and their rows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch


def each_tensor(function: Callable[[torch.Tensor], Any], nested: Any) -> Any:
    """A copy of `nested`, with what `function` makes of each tensor in its place."""
    if isinstance(nested, torch.Tensor):
        return function(nested)
    return _each_part(lambda part: each_tensor(function, part), nested)


def each_column(function: Callable[[Any], Any], nested: Any) -> Any:
    """As `each_tensor`, for all that has rows: tensors, and lists such as of names."""
    if _is_column(nested):
        return function(nested)
    return _each_part(lambda part: each_column(function, part), nested)


def column_lengths(nested: Any) -> list[int]:
    """The number of rows of each tensor or list in `nested`."""
    lengths: list[int] = []
    each_column(lambda column: lengths.append(len(column)), nested)
    return lengths


def take_rows(nested: Any, rows: Sequence[int], count: int) -> Any:
    """Picks these rows of each column that has `count`, and leaves other columns."""

    def take(column: Any) -> Any:
        if len(column) != count:
            return column
        if isinstance(column, list):
            return [column[row] for row in rows]
        return column[list(rows)]

    return each_column(take, nested)


def overwrite(held: Any, batch: Any) -> None:
    """Turns a batch that was given out, but is not used yet, into another."""
    if isinstance(held, torch.Tensor):
        held.data = batch
    elif isinstance(held, dict):
        held.update(batch)
    elif isinstance(held, list):
        held[:] = batch
    elif isinstance(held, tuple):
        for held_part, part in zip(held, batch, strict=True):
            overwrite(held_part, part)


def _is_column(value: Any) -> bool:
    if isinstance(value, torch.Tensor | np.ndarray):
        return bool(value.ndim > 0)
    if not isinstance(value, list):
        return False
    # A list that holds tensors has views, or the parts of a batch. Any other has rows.
    tensors: list[torch.Tensor] = []
    each_tensor(tensors.append, value)
    return not any(tensor.ndim > 0 for tensor in tensors)


def _each_part(function: Callable[[Any], Any], nested: Any) -> Any:
    if isinstance(nested, Mapping):
        return {key: function(part) for key, part in nested.items()}
    if not isinstance(nested, tuple | list):
        return nested
    parts = [function(part) for part in nested]
    if hasattr(nested, "_fields"):
        # A named tuple takes its parts one by one.
        return type(nested)(*parts)
    return type(nested)(parts)
