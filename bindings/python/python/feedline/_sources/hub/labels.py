"""Makes a label of a row's values.

A column of the wrong kind is refused at once, and a wrong value when it is met.
"""

import enum
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from feedline._errors import DataError, InvalidError
from feedline._sources import columns as table_columns

# These are the starts of Arrow's names for types.
INTEGERS = ("int", "uint", "bool")
NUMBERS = (*INTEGERS, "float", "double", "decimal")
TEXT = ("string", "large_string")

_STATE_THE_LENGTH = "cast_column to a datasets.List with a length"


class LabelKind(enum.Enum):
    """The values are stored, in the checkpoints and disk caches of streams."""

    CLASS = "labelled"
    CLASSES = "multi_labelled"
    VALUES = "valued"


@dataclass(frozen=True)
class LabelReader:
    """One way of labelling rows."""

    kind: LabelKind
    columns: list[str]
    read: Callable[..., Any]
    """Takes a row's value in each of `columns`. It may raise a `DataError`."""
    option: object
    """The classes or the missing value that the user gave, as plain values."""

    def identity(self) -> object:
        """Says what `read` does with its columns, in a form that JSON can hold."""
        return [self.kind.value, self.option]


def feature_of(features: Any, column: str) -> Any:
    if column not in features:
        raise InvalidError(f"there is no column {column!r}, only {list(features)}")
    return features[column]


def class_names(features: Any, column: str) -> list[str]:
    feature = feature_of(features, column)
    names = getattr(item_of(feature) or feature, "names", None)
    if names is None:
        raise InvalidError(
            f"the column {column!r} names no classes: make it a ClassLabel, with "
            "class_encode_column"
        )
    return list(names)


def one_class(features: Any, column: str, classes: Sequence[str] | None) -> LabelReader:
    feature = feature_of(features, column)
    if item_of(feature) is not None:
        raise InvalidError(
            f"the column {column!r} holds lists: use multi_labelled, or valued"
        )
    number_of = _numbering(feature, column, classes)
    names = table_columns.class_names(classes)
    return LabelReader(LabelKind.CLASS, [column], number_of, names)


def several_classes(
    features: Any, column: str, classes: Sequence[str] | None
) -> LabelReader:
    item = item_of(feature_of(features, column))
    if item is None:
        raise InvalidError(
            f"the column {column!r} holds no lists: use labelled, or valued"
        )
    number_of = _numbering(item, column, classes)

    def read(values: list[Any] | None) -> list[int]:
        if values is None:
            raise _no_class(column, None)
        return [number_of(value) for value in values]

    names = table_columns.class_names(classes)
    return LabelReader(LabelKind.CLASSES, [column], read, names)


def numbers(features: Any, columns: list[str], missing: float | None) -> LabelReader:
    if not columns:
        raise InvalidError("valued needs at least one column")
    described = [_NumberColumn.of(features, column) for column in columns]
    for column in described:
        if column.length is None and len(columns) > 1:
            raise InvalidError(
                f"a short list in {column.name!r} would move its neighbours: "
                f"{_STATE_THE_LENGTH}"
            )
    filler = None if missing is None else float(missing)

    def read(*cells: Any) -> list[float]:
        found = []
        for column, cell in zip(described, cells, strict=True):
            found += column.numbers_in(cell, filler)
        return found

    # In stored checkpoints, no option stands for NaN too.
    option = None if filler is None or math.isnan(filler) else filler
    return LabelReader(LabelKind.VALUES, columns, read, option)


class _NumberColumn(NamedTuple):
    name: str
    holds_lists: bool
    length: int | None
    """How many numbers a cell has, unless its lists may have any length."""

    @staticmethod
    def of(features: Any, name: str) -> "_NumberColumn":
        feature = feature_of(features, name)
        item = item_of(feature)
        if not holds(item or feature, NUMBERS):
            raise InvalidError(f"the column {name!r} holds no numbers, but {feature}")
        if item is None:
            return _NumberColumn(name, holds_lists=False, length=1)
        length = getattr(feature, "length", -1)
        return _NumberColumn(name, True, None if length < 0 else length)

    def numbers_in(self, cell: Any, missing: float | None) -> list[float]:
        if cell is not None:
            values = cell if self.holds_lists else [cell]
        elif self.length is not None:
            values = [None] * self.length
        else:
            raise DataError(
                f"its {self.name!r} is null, in place of an unknown count of numbers: "
                f"{_STATE_THE_LENGTH}"
            )
        return [self._number(value, missing) for value in values]

    def _number(self, value: Any, missing: float | None) -> float:
        if value is not None:
            return float(value)
        if missing is not None:
            return missing
        raise DataError(
            f"its {self.name!r} has a null: say what stands for one with missing=, "
            "which may be NaN, or filter such rows out of the data set"
        )


def item_of(feature: Any) -> Any:
    """Returns the feature of a list's items, or None if this is no list."""
    # Releases of `datasets` say that something is a list in these two ways.
    if isinstance(feature, list):
        return feature[0]
    return getattr(feature, "feature", None)


def holds(feature: Any, kinds: tuple[str, ...]) -> bool:
    if item_of(feature) is not None:
        return False
    return str(getattr(feature, "dtype", "")).startswith(kinds)


def _numbering(
    feature: Any, column: str, classes: Sequence[str] | None
) -> Callable[[Any], int]:
    """Returns the function from one of the feature's values to its label."""
    names = getattr(feature, "names", None)
    is_text = holds(feature, TEXT)
    if not is_text and not holds(feature, INTEGERS):
        raise InvalidError(
            f"the column {column!r} holds no classes, but {feature}: for numbers, use "
            "valued"
        )
    if is_text and classes is None:
        raise InvalidError(
            f"the column {column!r} holds text: pass classes, the list that numbers it"
        )
    if not is_text and names is None and classes is not None:
        raise InvalidError(
            f"the column {column!r} holds numbers with no names: leave out classes"
        )
    labels = None if classes is None else _labels_by_name(classes)

    def number_of(value: Any) -> int:
        if value is None or (not is_text and value < 0):
            raise _no_class(column, value)
        if names is not None and value >= len(names):
            raise DataError(
                f"its {column!r} is {value}, and the column has {len(names)} classes"
            )
        if labels is None:
            return int(value)
        name = value if names is None else names[value]
        if name not in labels:
            raise DataError(
                f"its class, {name!r}, is not in the list: add it to the classes, or "
                "filter such rows out"
            )
        return labels[name]

    return number_of


def _labels_by_name(classes: Sequence[str]) -> dict[str, int]:
    if isinstance(classes, str | Mapping | set | frozenset):
        raise TypeError(
            "classes is a list of names, not one name, a set or a mapping: for a "
            "label2id, pass sorted(it, key=it.get)"
        )
    labels: dict[str, int] = {}
    for name in classes:
        if name in labels:
            raise InvalidError(f"the list of classes has {name!r} twice")
        labels[name] = len(labels)
    return labels


def _no_class(column: str, value: int | None) -> DataError:
    return DataError(
        f"its {column!r} is {value}, which is no class, as in a test split whose "
        "labels are withheld: use unlabelled(), or filter such rows out of the data set"
    )
