"""Images that a list labels."""

import operator
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from feedline import _native
from feedline._arguments import PathLike
from feedline._dataset import Dataset
from feedline._errors import InvalidError
from feedline._native import Sample
from feedline._replay import Replayable, anchored, replayable
from feedline._sources.columns import class_names, columns_of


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


class Manifest(Replayable):
    """A list whose `id_column` names images under `folder`, with or without extensions.

    It is CSV, text with spaces between the cells, JSON Lines or a JSON array. The list
    and the folder may be in a zip or a tar. A str is a column's name, and an int is its
    position from 0. Without a header, `id_column` must be an int.

    `classes` numbers the labels, `label_separator` splits a cell into several, and
    `label_pattern` is a regular expression whose first group is the class in a cell.
    An id that has lost its zeros, or begins with another machine's folders, is repaired
    unless `exact_ids`.
    """

    def __init__(
        self,
        csv: PathLike,
        folder: PathLike,
        id_column: str | int,
        *,
        classes: Sequence[str] | Sequence[int] | None = None,
        label_separator: str | None = None,
        byte_limit: int | None = None,
        label_pattern: str | None = None,
        exact_ids: bool = False,
    ) -> None:
        if not isinstance(csv, str | bytes | os.PathLike):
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
        root = anchored(folder) if folder else folder
        self._made_by(Manifest, anchored(csv), root, id_column, **options._asdict())

    @staticmethod
    def from_columns(
        columns: Any,
        folder: PathLike | None,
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
        root = os.path.abspath(os.path.expanduser(folder)) if folder else ""
        id_column = _name_or_position(id_column)
        options = _Options(
            class_names(classes), label_separator, label_pattern, byte_limit, exact_ids
        )
        opened = _native.Manifest.from_columns(list(texts.items()), root, id_column)

        manifest = Manifest.__new__(Manifest)
        manifest._native = opened.with_options(*options)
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
    def labelled(self, column: str | int) -> Dataset[Sample]:
        """The images, each with its one class in `column`."""
        return Dataset(self._native.labelled(_name_or_position(column)))

    @replayable
    def multi_labelled(self, column: str | int) -> Dataset[Sample]:
        """The images, each with a list of classes."""
        return Dataset(self._native.multi_labelled(_name_or_position(column)))

    @replayable
    def valued(
        self, columns: Sequence[str | int], *, missing: float | None = None
    ) -> Dataset[Sample]:
        """The images, each with an array of its numbers in `columns`.

        A blank cell gives `missing`, which may be NaN. Without that it is an error.
        """
        is_one = isinstance(columns, str | int | np.integer)
        several: Sequence[Any] = [columns] if is_one else columns
        checked = [_name_or_position(column) for column in several]
        return Dataset(self._native.valued(checked, missing))

    @replayable
    def unlabelled(self) -> Dataset[Sample]:
        """The images without labels."""
        return Dataset(self._native.unlabelled())
