"""Images that a list labels."""

import operator
import os
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from feedline import _native
from feedline._dataset import Dataset
from feedline._errors import InvalidError
from feedline._native import Sample
from feedline._replay import Replayable, replayable
from feedline._sources.columns import class_names, columns_of
from feedline._sources.location import Location, Remote, recorded

FieldColumns = Sequence[str | int] | Mapping[Any, type]


class _Options(NamedTuple):
    classes: list[str] | None
    label_separator: str | None
    label_pattern: str | None
    byte_limit: int | None
    exact_ids: bool


def _name_or_position(column: str | int) -> str | int:
    if isinstance(column, str):
        return column
    position = operator.index(column)
    if position < 0:
        raise InvalidError(
            f"a column's position counts from 0, so it cannot be {position}"
        )
    return position


def _several(columns: Any) -> list[str | int]:
    """Takes a list of columns, or one."""
    is_one = isinstance(columns, str | int | np.integer)
    return [_name_or_position(column) for column in ([columns] if is_one else columns)]


class Manifest(Replayable):
    """A list whose `id_column` names images under `folder`, with or without extensions.

    It is CSV, text with spaces between the cells, JSON Lines or a JSON array. The list
    and the folder may be in a zip or a tar, or at a URL. A str is a column's name, and
    an int is its position from 0. Without a header, `id_column` must be an int.

    `classes` numbers the labels, `label_separator` splits a cell into several, and
    `label_pattern` is a regular expression whose first group is the class in a cell.
    An id that has lost its zeros, or begins with another machine's folders, is repaired
    unless `exact_ids`.

    With `fields`, a sample's label is a dict: the usual one under "label", and its cell
    in each of these columns. A column is of integers, floats or text, whichever fits
    all its cells, and a blank number is NaN. To choose, pass a dict such as
    `{"age": float, "patient": str}`.
    """

    # The types that the columns of a table in memory had.
    _type_names: Mapping[str | int, str | None] = {}

    def __init__(
        self,
        csv: Location,
        folder: Location,
        id_column: str | int,
        *,
        classes: Sequence[str] | Sequence[int] | None = None,
        label_separator: str | None = None,
        byte_limit: int | None = None,
        label_pattern: str | None = None,
        exact_ids: bool = False,
    ) -> None:
        if not isinstance(csv, str | bytes | os.PathLike | Remote):
            raise TypeError(
                f"csv must be a path: for a {type(csv).__name__} in memory, use "
                "Manifest.from_columns"
            )
        id_column = _name_or_position(id_column)
        options = _Options(
            class_names(classes), label_separator, label_pattern, byte_limit, exact_ids
        )
        opened = _native.Manifest.open(csv, folder, id_column)
        self._native = opened.with_options(*options)
        # An empty folder means that the ids are paths as they are.
        root = recorded(folder) if folder else folder
        self._made_by(Manifest, recorded(csv), root, id_column, **options._asdict())

    @staticmethod
    def from_columns(
        columns: Any,
        folder: Location | None,
        id_column: str | int,
        *,
        classes: Sequence[str] | Sequence[int] | None = None,
        label_separator: str | None = None,
        byte_limit: int | None = None,
        label_pattern: str | None = None,
        exact_ids: bool = False,
    ) -> "Manifest":
        """Takes a DataFrame, or a dict of lists such as `{"path": paths, "y": labels}`.

        Each row is a sample, in order, even if an earlier row has the same image. So
        scikit-learn's indices fit `select`. With no `folder`, the ids are paths as they
        are.
        """
        texts = columns_of(columns)
        root = recorded(folder) if folder else ""
        id_column = _name_or_position(id_column)
        options = _Options(
            class_names(classes), label_separator, label_pattern, byte_limit, exact_ids
        )
        opened = _native.Manifest.from_columns(list(texts.items()), root, id_column)

        manifest = Manifest.__new__(Manifest)
        manifest._native = opened.with_options(*options)
        manifest._type_names = {
            key: texts[name].type_name
            for position, name in enumerate(texts)
            for key in (name, position)
        }
        manifest._made_by(
            Manifest.from_columns, texts, root, id_column, **options._asdict()
        )
        return manifest

    @property
    def names(self) -> list[str]:
        """Each image's path relative to the folder, in the datasets' order."""
        return self._native.names()

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return self._native.columns()

    def classes(self, column: str | int) -> list[str]:
        """Returns the names of a column's classes. A label is an index into these."""
        return self._native.classes(_name_or_position(column))

    def labels(self, column: str | int) -> list[list[int]]:
        """Returns each image's class indices in a column."""
        return self._native.labels(_name_or_position(column))

    @replayable
    def cropped(
        self, columns: Sequence[str | int], format: Literal["xyxy", "xywh", "cxcywh"]
    ) -> "Manifest":
        """Crops each image to a box, which is in four columns, or in one of lists.

        The numbers are pixels, and the `format` is as in torchvision's `box_convert`.
        Of an ordinary JPEG, `decode` then decodes only the box. Each box of a file is a
        sample, and a split keeps them on one side. A blank box is the whole image.
        """
        manifest = Manifest.__new__(Manifest)
        manifest._native = self._native.cropped(_several(columns), format)
        manifest._type_names = self._type_names
        return manifest

    @replayable
    def labelled(
        self, column: str | int, *, fields: FieldColumns = ()
    ) -> Dataset[Sample]:
        """The images, each with its one class in `column`."""
        column = _name_or_position(column)
        return Dataset(self._native.labelled(column, self._typed(fields)))

    @replayable
    def multi_labelled(
        self, column: str | int, *, fields: FieldColumns = ()
    ) -> Dataset[Sample]:
        """The images, each with a list of classes."""
        column = _name_or_position(column)
        return Dataset(self._native.multi_labelled(column, self._typed(fields)))

    @replayable
    def valued(
        self,
        columns: Sequence[str | int],
        *,
        missing: float | None = None,
        fields: FieldColumns = (),
    ) -> Dataset[Sample]:
        """The images, each with an array of its numbers in `columns`.

        A blank cell gives `missing`, which may be NaN. Without that it is an error.
        """
        typed = self._typed(fields)
        return Dataset(self._native.valued(_several(columns), missing, typed))

    @replayable
    def unlabelled(self, *, fields: FieldColumns = ()) -> Dataset[Sample]:
        """The images without labels."""
        return Dataset(self._native.unlabelled(self._typed(fields)))

    def _typed(self, fields: FieldColumns) -> list[tuple[str | int, str | None]]:
        """Each field's column, and the name of its type if that is known."""
        if isinstance(fields, Mapping):
            return [
                (_name_or_position(column), getattr(kind, "__name__", repr(kind)))
                for column, kind in fields.items()
            ]
        return [(column, self._type_names.get(column)) for column in _several(fields)]
