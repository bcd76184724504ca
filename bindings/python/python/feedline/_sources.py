"""Images in folders, in label lists and in arrays."""

import operator
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from feedline import _native
from feedline._columns import class_names, columns_of
from feedline._dataset import Dataset
from feedline._errors import InvalidError
from feedline._native import Sample
from feedline._replay import Call, Replayable, replayable

PathLike = str | os.PathLike[str]


class _Listing(NamedTuple):
    any_extension: bool | None
    skip_litter: bool | None
    skip_unsupported: bool
    name_encoding: str | None
    byte_limit: int | None


class _Labelling(NamedTuple):
    classes: list[str] | None
    numeric: bool | None
    label_pattern: str | None


class ImageFolder(Replayable):
    """Images in one subfolder for each class, on disk or in a zip or a tar. Opening decodes none of them.

    A layout that could be read in two ways is an error, which names the argument that chooses.

    `classes` numbers the labels, so that a validation folder that lacks a class keeps them; it may name nested folders.
    With `numeric=True` the folder 10 is class 10, and with `False` it is before 2, as in torchvision. `label_pattern`
    is a regular expression whose first group is the class in a file's name.

    Images are listed whatever their extension, unless `any_extension=False`. The thumbnails and copies that Windows,
    NAS boxes and notebooks make are left out, unless `skip_litter=False`; `True` for either goes further, as the manual
    says. `skip_unsupported` leaves out inner archives and images of kinds that cannot be read. `name_encoding` is the
    code page of a zip's names, such as "cp932". A file of more than `byte_limit` (1 GiB) is a bad sample.
    """

    def __init__(
        self,
        root: PathLike,
        classes: Sequence[str] | Sequence[int] | None = None,
        *,
        byte_limit: int | None = None,
        numeric: bool | None = None,
        label_pattern: str | None = None,
        any_extension: bool | None = None,
        skip_litter: bool | None = None,
        skip_unsupported: bool = False,
        name_encoding: str | None = None,
    ) -> None:
        listing = _Listing(any_extension, skip_litter, skip_unsupported, name_encoding, byte_limit)
        labelling = _Labelling(class_names(classes), numeric, label_pattern)
        self._native = _native.FolderOptions(*listing).labelling(*labelling).open(root)
        self._made_by(ImageFolder, os.path.abspath(root), **listing._asdict(), **labelling._asdict())

    @staticmethod
    def splits(
        root: PathLike,
        classes: Sequence[str] | Sequence[int] | None = None,
        *,
        byte_limit: int | None = None,
        numeric: bool | None = None,
        label_pattern: str | None = None,
        any_extension: bool | None = None,
        skip_litter: bool | None = None,
        skip_unsupported: bool = False,
        name_encoding: str | None = None,
    ) -> "Splits":
        """The folders train, val and test under `root`, with one list of classes."""
        listing = _Listing(any_extension, skip_litter, skip_unsupported, name_encoding, byte_limit)
        labelling = _Labelling(class_names(classes), numeric, label_pattern)
        origin = Call(ImageFolder.splits, (os.path.abspath(root),), listing._asdict() | labelling._asdict())
        folders: list[Any] = [None, None, None]
        for index, opened in enumerate(_native.FolderOptions(*listing).labelling(*labelling).splits(root)):
            if opened is not None:
                folders[index] = ImageFolder.__new__(ImageFolder)
                folders[index]._native = opened
                folders[index]._made_by(operator.getitem, origin, index)
        return Splits(*folders)

    @staticmethod
    def unlabelled(
        root: PathLike,
        *,
        byte_limit: int | None = None,
        any_extension: bool | None = None,
        skip_litter: bool | None = None,
        skip_unsupported: bool = False,
        name_encoding: str | None = None,
    ) -> Dataset[Sample]:
        """The images under `root`, in subfolders or not, without labels: a test set."""
        listing = _Listing(any_extension, skip_litter, skip_unsupported, name_encoding, byte_limit)
        samples: Dataset[Sample] = Dataset(_native.FolderOptions(*listing).unlabelled(root))
        samples._made_by(ImageFolder.unlabelled, os.path.abspath(root), **listing._asdict())
        return samples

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


class Splits(NamedTuple):
    """A data set's splits, from `ImageFolder.splits`. They have the same classes.

    `val` or `test` is `None` if there is no such folder, or its images are in no classes. Those are for
    `ImageFolder.unlabelled`, or for a `Manifest`.
    """

    train: ImageFolder
    val: ImageFolder | None
    test: ImageFolder | None


def _name_or_position(column: str | int) -> str | int:
    if isinstance(column, str):
        return column
    if operator.index(column) < 0:
        raise InvalidError(f"a column's position counts from 0, so it cannot be {column}")
    return operator.index(column)


class Manifest(Replayable):
    """A list whose `id_column` names images under `folder`, with or without their extensions.

    It is CSV, text with spaces between the cells, JSON Lines or a JSON array. The list and the folder may be in a zip
    or a tar. A str is a column's name, and an int its position from 0. Without a header, `id_column` must be an int.

    `classes` numbers the labels, `label_separator` splits a cell into several, and `label_pattern` is a regular
    expression whose first group is the class in a cell. An id that has lost its zeros, or begins with another
    machine's folders, is repaired unless `exact_ids`.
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
            raise TypeError(f"csv must be a path: for a {type(csv).__name__} in memory, use Manifest.from_columns")
        id_column = _name_or_position(id_column)
        if isinstance(id_column, str):
            opened = _native.Manifest.open(csv, folder, id_column)
        else:
            opened = _native.Manifest.open_by_position(csv, folder, id_column)
        options = self._take(opened, classes, label_separator, label_pattern, byte_limit, exact_ids)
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
        exact_ids: bool = False,
    ) -> "Manifest":
        """A DataFrame, or a dict of lists such as `{"path": paths, "label": labels}`.

        Each row is a sample, in order, even if an earlier row has the same image, so scikit-learn's indices fit
        `select`. With no `folder`, the ids are paths as they are.
        """
        texts, root = columns_of(columns), os.path.abspath(folder) if folder else ""
        manifest = Manifest.__new__(Manifest)
        opened = _native.Manifest.from_columns(list(texts.items()), root, _name_or_position(id_column))
        options = manifest._take(opened, classes, label_separator, label_pattern, byte_limit, exact_ids)
        manifest._made_by(Manifest.from_columns, texts, root, id_column, **options)
        return manifest

    def _take(
        self,
        opened: _native.Manifest,
        classes: object,
        separator: str | None,
        pattern: str | None,
        limit: int | None,
        exact_ids: bool,
    ) -> dict[str, Any]:
        """Returns the options, as keywords."""
        names = class_names(classes)
        self._native = opened.with_options(names, separator, pattern, limit, exact_ids)
        return {
            "classes": names,
            "label_separator": separator,
            "label_pattern": pattern,
            "byte_limit": limit,
            "exact_ids": exact_ids,
        }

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
        return self._native.classes(_name_or_position(column))

    def labels(self, column: str | int) -> list[list[int]]:
        """Each image's class indices in a column."""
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
    def valued(self, columns: Sequence[str | int], *, missing: float | None = None) -> Dataset[Sample]:
        """The images, each with an array of its numbers in `columns`.

        A blank cell gives `missing`, which may be NaN. Without that it is an error.
        """
        several = [columns] if isinstance(columns, str | int | np.integer) else columns
        return Dataset(self._native.valued([_name_or_position(column) for column in several], missing))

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
