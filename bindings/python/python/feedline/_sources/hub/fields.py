"""Makes the fields that go beside a label, of a row's values in other columns."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from feedline._errors import DataError, InvalidError
from feedline._fields import CLASS_KEY
from feedline._sources.hub import labels


class FieldReader(NamedTuple):
    """How one column becomes a field."""

    column: str
    holds_lists: bool
    convert: Callable[[Any], Any]
    """It is `int`, `float` or `str`."""

    def read(self, cell: Any) -> Any:
        """Returns a number, a text, or a list of either. It may raise a `DataError`."""
        if not self.holds_lists:
            return self._value(cell)
        return [self._value(item) for item in cell or []]

    def _value(self, value: Any) -> Any:
        if value is not None:
            return self.convert(value)
        if self.convert is int:
            raise DataError(
                f"its {self.column!r} has a null, which is no integer: cast_column to "
                "floats, where it is NaN, or filter such rows out of the data set"
            )
        return math.nan if self.convert is float else ""


def readers_of(features: Any, fields: Sequence[str]) -> list[FieldReader]:
    """Checks a `fields` argument, which may be one name."""
    columns = [fields] if isinstance(fields, str) else list(dict.fromkeys(fields))
    if CLASS_KEY in columns:
        raise InvalidError(
            f"fields: the key {CLASS_KEY!r} is the sample's own label: leave it out, "
            "or rename that column"
        )
    return [_reader_of(labels.feature_of(features, name), name) for name in columns]


def _reader_of(feature: Any, column: str) -> FieldReader:
    item = labels.item_of(feature)
    kinds = {labels.INTEGERS: int, labels.NUMBERS: float, labels.TEXT: str}
    for prefixes, convert in kinds.items():
        if labels.holds(item or feature, prefixes):
            return FieldReader(column, item is not None, convert)
    raise InvalidError(
        f"the column {column!r} holds {feature}, and a field is a number, a text or a "
        "list of either: flatten the data set, or cast the column"
    )
