"""From a row's values to its label. A column of the wrong kind is refused at once, and a wrong value when it is met."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from feedline._errors import DataError, InvalidError

# Takes a row's value in each column.
LabelOf = Callable[..., Any]

_INTEGERS = ("int", "uint", "bool")
_NUMBERS = (*_INTEGERS, "float", "double", "decimal")
_TEXT = ("string", "large_string")
_STATE_THE_LENGTH = "cast_column to a datasets.List with a length"


def feature_of(features: Any, column: str) -> Any:
    if column not in features:
        raise InvalidError(f"there is no column {column!r}, only {list(features)}")
    return features[column]


def class_names(features: Any, column: str) -> list[str]:
    feature = feature_of(features, column)
    names = getattr(_item_of(feature) or feature, "names", None)
    if names is None:
        raise InvalidError(f"the column {column!r} names no classes: make it a ClassLabel, with class_encode_column")
    return list(names)


def one_class(features: Any, column: str, classes: Sequence[str] | None) -> LabelOf:
    feature = feature_of(features, column)
    if _item_of(feature) is not None:
        raise InvalidError(f"the column {column!r} holds lists: use multi_labelled, or valued")
    return _numbering(feature, column, classes)


def several_classes(features: Any, column: str, classes: Sequence[str] | None) -> LabelOf:
    item = _item_of(feature_of(features, column))
    if item is None:
        raise InvalidError(f"the column {column!r} holds no lists: use labelled, or valued")
    number_of = _numbering(item, column, classes)

    def label_of(values: list[Any] | None) -> list[int]:
        if values is None:
            raise _no_class(column, None)
        return [number_of(value) for value in values]

    return label_of


def numbers(features: Any, columns: list[str]) -> LabelOf:
    if not columns:
        raise InvalidError("valued needs at least one column")
    items = [_item_of(feature_of(features, column)) for column in columns]
    for column, item in zip(columns, items, strict=True):
        if not _holds(item or features[column], _NUMBERS):
            raise InvalidError(f"the column {column!r} holds no numbers, but {features[column]}")
    lengths = [
        1 if item is None else getattr(features[column], "length", -1)
        for column, item in zip(columns, items, strict=True)
    ]
    if len(columns) > 1 and -1 in lengths:
        raise InvalidError(
            f"a short list in {columns[lengths.index(-1)]!r} would move its neighbours: {_STATE_THE_LENGTH}"
        )

    def label_of(*values: Any) -> list[float]:
        found: list[Any] = []
        for column, item, length, value in zip(columns, items, lengths, values, strict=True):
            if value is not None:
                found += [value] if item is None else value
            elif length >= 0:
                found += [None] * length
            else:
                raise DataError(f"its {column!r} is null, in place of an unknown count of numbers: {_STATE_THE_LENGTH}")
        return [math.nan if value is None else float(value) for value in found]

    return label_of


def _item_of(feature: Any) -> Any:
    """`None` unless it is a list, in any of the ways that `datasets` has had of saying so."""
    return feature[0] if isinstance(feature, list) else getattr(feature, "feature", None)


def _holds(feature: Any, kinds: tuple[str, ...]) -> bool:
    return _item_of(feature) is None and str(getattr(feature, "dtype", "")).startswith(kinds)


def _numbering(feature: Any, column: str, classes: Sequence[str] | None) -> Callable[[Any], int]:
    names, is_text = getattr(feature, "names", None), _holds(feature, _TEXT)
    if not is_text and not _holds(feature, _INTEGERS):
        raise InvalidError(f"the column {column!r} holds no classes, but {feature}: for numbers, use valued")
    if is_text and classes is None:
        raise InvalidError(f"the column {column!r} holds text: pass classes, the list that numbers it")
    if not is_text and names is None and classes is not None:
        raise InvalidError(f"the column {column!r} holds numbers with no names: leave out classes")
    places = None if classes is None else _places_in(classes)

    def number_of(value: Any) -> int:
        if value is None or (not is_text and value < 0):
            raise _no_class(column, value)
        if names is not None and value >= len(names):
            raise DataError(f"its {column!r} is {value}, and the column has {len(names)} classes")
        if places is None:
            return int(value)
        name = value if names is None else names[value]
        if name not in places:
            raise DataError(f"its class, {name!r}, is not in the list: add it to the classes, or filter such rows out")
        return places[name]

    return number_of


def _places_in(classes: Sequence[str]) -> dict[str, int]:
    if isinstance(classes, str | Mapping | set | frozenset):
        cure = "for a label2id, pass sorted(it, key=it.get)"
        raise TypeError(f"classes is a list of names, not one name, a set or a mapping: {cure}")
    places: dict[str, int] = {}
    for name in classes:
        if name in places:
            raise InvalidError(f"the list of classes has {name!r} twice")
        places[name] = len(places)
    return places


def _no_class(column: str, value: int | None) -> DataError:
    return DataError(
        f"its {column!r} is {value}, which is no class, as in a test split whose labels are withheld: "
        "use unlabelled(), or filter such rows out of the data set"
    )
