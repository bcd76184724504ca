"""Turns a table in memory into the text that a label list would have."""

import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from feedline._errors import InvalidError

# The Rust library splits a cell that is a list at this character.
_ITEM_SEPARATOR = "\x1f"
_LONGEST_PATH = 4096
# The types of pandas's missing values, which are known without importing it.
_MISSING_TYPES = ("NAType", "NaTType")


class Cells(list[str]):
    """A column as text."""

    type_name: str | None = None
    """Its values' type, if the text might not show that: 3.0 is written as "3"."""


def columns_of(table: Any) -> dict[str, Cells]:
    """Takes a mapping of names to sequences, or a table of pandas, Polars or Arrow."""
    return {str(name): _cells_of(name, table[name]) for name in _names_in(table)}


def class_names(classes: Any) -> list[str] | None:
    """Lets a list of classes be a range, an array or a column too."""
    return None if classes is None else list(_cells_of("classes", classes))


def _names_in(table: Any) -> Any:
    if hasattr(table, "column_names"):
        return table.column_names
    if hasattr(table, "columns"):
        return table.columns
    if hasattr(table, "keys"):
        return table.keys()
    example = '{"path": paths, "label": labels}'
    raise InvalidError(
        f"the columns must be a DataFrame or a dict such as {example}, not "
        f"{type(table).__name__}"
    )


def _cells_of(name: object, column: Any) -> Cells:
    if isinstance(column, Mapping):
        raise TypeError(
            f"{name!r} must be a sequence of values, not a mapping: pass "
            "list(it.values()) or, for a class_to_idx, sorted(it, key=it.get)"
        )
    if not _is_one_sequence(column):
        raise TypeError(
            f"{name!r} must be one sequence of values, such as a list, not "
            f"{type(column).__name__}"
        )
    # A manifest that is unpickled gives the text again.
    if isinstance(column, Cells):
        return column
    if hasattr(column, "to_pylist"):
        column = column.to_pylist()
    elif hasattr(column, "tolist"):
        column = column.tolist()
    values = list(column)
    cells = Cells(_text_of(value) for value in values)
    cells.type_name = _type_name_of(values)
    return cells


def _type_name_of(values: list[Any]) -> str | None:
    types = set(map(type, values)) - {type(None)}
    # This comes first, since pandas has NaN for a missing string.
    if str in types:
        return "str"
    are_numbers = all(issubclass(kind, int | float | np.number) for kind in types)
    if are_numbers and any(issubclass(kind, float | np.floating) for kind in types):
        return "float"
    return None


def _is_one_sequence(column: Any) -> bool:
    # pandas gives a whole table for a name that two of its columns have.
    if isinstance(column, str | bytes | set) or hasattr(column, "columns"):
        return False
    return hasattr(column, "__iter__")


def _text_of(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, bytes) and len(value) <= _LONGEST_PATH:
        return value.decode(errors="backslashreplace")
    if isinstance(value, bytes | Mapping):
        # A column that nobody names may hold whole images, which are not worth copying.
        return f"<{type(value).__name__}>"

    # NumPy's `tolist` would turn a precise date into a count of nanoseconds.
    if hasattr(value, "tolist") and not isinstance(value, np.datetime64):
        value = value.tolist()
    if _is_missing(value):
        return ""
    if isinstance(value, list | tuple | set):
        return _ITEM_SEPARATOR.join(map(_text_of, value))
    if _is_whole_number(value):
        return str(int(value))
    return str(value)


def _is_missing(value: Any) -> bool:
    if isinstance(value, float):
        return math.isnan(value)
    return value is None or type(value).__name__ in _MISSING_TYPES


def _is_whole_number(value: Any) -> bool:
    # pandas turns a column of integers into floats once it has a gap.
    if isinstance(value, float):
        return value.is_integer()
    return isinstance(value, int)
