"""Images in folders, in label lists and in arrays."""

import operator
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from feedline import _native
from feedline._columns import class_names, columns_of
from feedline._dataset import Dataset
from feedline._errors import InvalidError
from feedline._native import Sample
from feedline._replay import Replayable, replayable
from feedline._warnings import show_new

PathLike = str | os.PathLike[str]


class ImageFolder(Replayable):
    """Images in one subfolder for each class, on disk or in a zip or a tar. Opening reads none of them.

    `classes` numbers the labels, so that a validation folder that lacks a class keeps them; it may name nested folders.
    With `numeric`, the folder 10 is class 10. `label_pattern` is a regular expression whose first group is the class in
    a file's name. `any_extension` also lists other files that begin as an image does, and `skip_litter` leaves out the
    thumbnails and copies that Windows, NAS boxes and notebooks make. A file of more than `byte_limit` (1 GiB) is a bad
    sample. A layout that looks like a mistake gives a `DataWarning`.
    """

    def __init__(
        self,
        root: PathLike,
        classes: Sequence[str] | Sequence[int] | None = None,
        *,
        byte_limit: int | None = None,
        numeric: bool = False,
        label_pattern: str | None = None,
        any_extension: bool = False,
        skip_litter: bool = False,
    ) -> None:
        names = class_names(classes)
        options = _native.FolderOptions(any_extension, skip_litter, byte_limit)
        self._native = options.open(root, names, numeric, label_pattern)
        listing = {"byte_limit": byte_limit, "any_extension": any_extension, "skip_litter": skip_litter}
        self._made_by(
            ImageFolder, os.path.abspath(root), names, numeric=numeric, label_pattern=label_pattern, **listing
        )
        show_new(self._native.dataset())

    @staticmethod
    @replayable
    def unlabelled(
        root: PathLike, *, byte_limit: int | None = None, any_extension: bool = False, skip_litter: bool = False
    ) -> Dataset[Sample]:
        """The images under `root`, in subfolders or not, without labels: a test set."""
        return Dataset(_native.FolderOptions(any_extension, skip_litter, byte_limit).unlabelled(root))

    @property
    def classes(self) -> list[str]:
        """The classes' names. A label is an index into these."""
        return self._native.classes()

    @property
    def names(self) -> list[str]:
        """Each file's path relative to the folder, in the dataset's order."""
        return self._native.names()

    @property
    def labels(self) -> list[int]:
        """Each file's label, in the dataset's order."""
        return self._native.labels()

    @replayable
    def dataset(self) -> Dataset[Sample]:
        """The files as encoded samples, in the order of their names."""
        return Dataset(self._native.dataset())


class Manifest(Replayable):
    """A list whose `id_column` names images under `folder`, with or without their extensions.

    It is CSV, text with spaces between the cells, or JSON Lines. The list and the folder may be in a zip or a tar.
    A column is a name, or a position from 0. For a list without a header, `id_column` must be an int.

    `classes` numbers the labels, `label_separator` splits a cell into several, and `label_pattern` is a regular
    expression whose first group is the class in a cell.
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
    ) -> None:
        if not isinstance(csv, str | bytes | os.PathLike):
            raise TypeError(f"csv must be a path: for a {type(csv).__name__} in memory, use Manifest.from_columns")
        if isinstance(id_column, str):
            opened = _native.Manifest.open(csv, folder, id_column)
        elif operator.index(id_column) >= 0:
            opened = _native.Manifest.open_by_position(csv, folder, id_column)
        else:
            raise InvalidError(f"a column's position counts from 0, so it cannot be {id_column}")
        options = self._take(opened, classes, label_separator, label_pattern, byte_limit)
        self._made_by(Manifest, os.path.abspath(csv), folder and os.path.abspath(folder), id_column, **options)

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
    ) -> "Manifest":
        """A DataFrame, or a dict of lists such as `{"path": paths, "label": labels}`.

        Each row is a sample, in order, even if an earlier row has the same image, so scikit-learn's indices fit
        `select`. With no `folder`, the ids are paths as they are.
        """
        texts, root = columns_of(columns), os.path.abspath(folder) if folder else ""
        manifest = Manifest.__new__(Manifest)
        opened = _native.Manifest.from_columns(list(texts.items()), root, str(id_column))
        options = manifest._take(opened, classes, label_separator, label_pattern, byte_limit)
        manifest._made_by(Manifest.from_columns, texts, root, id_column, **options)
        return manifest

    def _take(
        self, opened: _native.Manifest, classes: object, separator: str | None, pattern: str | None, limit: int | None
    ) -> dict[str, Any]:
        """Returns the options, as keywords."""
        names = class_names(classes)
        self._native = opened.with_options(names, separator, pattern, limit)
        return {"classes": names, "label_separator": separator, "label_pattern": pattern, "byte_limit": limit}

    @property
    def names(self) -> list[str]:
        """Each image's path relative to the folder, in the datasets' order."""
        return self._native.names()

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return self._native.columns()

    def classes(self, column: str | int) -> list[str]:
        """The names of a column's classes. A label is an index into these."""
        return self._native.classes(str(column))

    def labels(self, column: str | int) -> list[list[int]]:
        """Each image's class indices in a column."""
        return self._native.labels(str(column))

    @replayable
    def labelled(self, column: str | int) -> Dataset[Sample]:
        """The images, each with its one class in `column`."""
        return Dataset(self._native.labelled(str(column)))

    @replayable
    def multi_labelled(self, column: str | int) -> Dataset[Sample]:
        """The images, each with a list of classes."""
        return Dataset(self._native.multi_labelled(str(column)))

    @replayable
    def valued(self, columns: Sequence[str | int], *, missing: float | None = None) -> Dataset[Sample]:
        """The images, each with an array of its numbers in `columns`.

        A blank cell gives `missing` or, without that, NaN and a warning.
        """
        several = [columns] if isinstance(columns, str | int) else columns
        return Dataset(self._native.valued([str(column) for column in several], missing))

    @replayable
    def unlabelled(self) -> Dataset[Sample]:
        """The images without labels."""
        return Dataset(self._native.unlabelled())


class ImageArray:
    """Images in one array or memory map of uint8 or uint16, N×H×W or N×H×W×C.

    A contiguous array is not copied, and is read without the GIL. An image that is written to meanwhile may be torn.
    """

    def __init__(self, images: ArrayLike) -> None:
        array = np.asarray(images)
        self._images: NDArray[Any] = np.require(array, array.dtype.newbyteorder("="), ["C", "A"])

    @replayable
    def labelled(self, labels: ArrayLike) -> Dataset[Sample]:
        """The images as decoded samples with these class indices, one an image."""
        classes = np.asarray(labels)
        if classes.dtype.kind not in "iu" or classes.shape[1:] not in [(), (1,)] or np.any(classes < 0):
            raise InvalidError("the labels must be class indices, one an image: for others, use map_label")
        return Dataset(_native.from_array(self._images, classes.ravel().tolist()))

    @replayable
    def unlabelled(self) -> Dataset[Sample]:
        """The images as decoded samples without labels."""
        return Dataset(_native.from_array(self._images, None))
