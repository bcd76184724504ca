"""A table in memory as the text that a label list would have."""

import math
import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from feedline._errors import InvalidError

# As in the Rust library, between the items of a cell that is a list.
_ITEM_SEPARATOR = "\x1f"
_LONGEST_PATH = 4096


def columns_of(table: Any) -> dict[str, list[str]]:
    """For a mapping of names to sequences, or a table of pandas, Polars or Arrow."""
    if hasattr(table, "column_names"):
        names = table.column_names
    elif hasattr(table, "columns"):
        names = table.columns
    elif hasattr(table, "keys"):
        names = table.keys()
    else:
        example = '{"path": paths, "label": labels}'
        raise InvalidError(f"the columns must be a DataFrame or a dict such as {example}, not {type(table).__name__}")
    return {str(name): _cells_of(name, table[name]) for name in names}


def _cells_of(name: object, column: Any) -> list[str]:
    if isinstance(column, Mapping):
        cure = "list(it.values()) or, for a class_to_idx, sorted(it, key=it.get)"
        raise TypeError(f"{name!r} must be a sequence of values, not a mapping: pass {cure}")
    if isinstance(column, str | bytes | set) or not hasattr(column, "__iter__") or hasattr(column, "columns"):
        raise TypeError(f"{name!r} must be one sequence of values, such as a list, not {type(column).__name__}")
    if hasattr(column, "to_pylist"):
        column = column.to_pylist()
    elif hasattr(column, "tolist"):
        column = column.tolist()
    return [_text_of(value) for value in column]


def _text_of(value: Any) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    # A column that nobody names may hold whole images.
    if isinstance(value, bytes) and len(value) <= _LONGEST_PATH:
        return value.decode(errors="backslashreplace")
    if isinstance(value, bytes | Mapping):
        return f"<{type(value).__name__}>"
    if hasattr(value, "tolist") and not isinstance(value, np.datetime64):
        value = value.tolist()
    if value is None or type(value).__name__ in ("NAType", "NaTType") or isinstance(value, float) and math.isnan(value):
        return ""
    if isinstance(value, list | tuple | set):
        return _ITEM_SEPARATOR.join(map(_text_of, value))
    # pandas turns a column of integers into floats once it has a gap.
    if isinstance(value, int) or isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def class_names(classes: Any) -> list[str] | None:
    """So that a list of classes may be a range, an array or a column."""
    return None if classes is None else _cells_of("classes", classes)
