"""Images in folders and in arrays."""

import os
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from feedline import _native
from feedline._dataset import Dataset
from feedline._errors import InvalidError
from feedline._native import Sample
from feedline._replay import Replayable, replayable

PathLike = str | os.PathLike[str]


class ImageFolder(Replayable):
    """Images in one subfolder for each class, on disk or in a zip. Opening reads none of them.

    `classes` numbers the labels, so that a validation folder that lacks a class keeps them.
    A file of more than `byte_limit` (1 GiB) is a bad sample.
    """

    def __init__(self, root: PathLike, classes: Sequence[str] | None = None, *, byte_limit: int | None = None) -> None:
        self._native = _native.ImageFolder(root, classes, byte_limit)
        self._made_by(ImageFolder, os.path.abspath(root), classes, byte_limit=byte_limit)

    @staticmethod
    @replayable
    def unlabelled(root: PathLike, *, byte_limit: int | None = None) -> Dataset[Sample]:
        """The images under `root`, in subfolders or not, without labels: a test set."""
        return Dataset(_native.unlabelled_folder(root, byte_limit))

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
    """A CSV file whose `id_column` names images under `folder`, with or without their extensions.

    `classes` numbers the labels, and `label_separator` splits a cell into several.
    """

    def __init__(
        self,
        csv: PathLike,
        folder: PathLike,
        id_column: str,
        *,
        classes: Sequence[str] | None = None,
        label_separator: str | None = None,
        byte_limit: int | None = None,
    ) -> None:
        self._native = _native.Manifest(csv, folder, id_column, classes, label_separator, byte_limit)
        places = os.path.abspath(csv), os.path.abspath(folder), id_column
        self._made_by(Manifest, *places, classes=classes, label_separator=label_separator, byte_limit=byte_limit)

    @property
    def names(self) -> list[str]:
        """Each image's path relative to the folder, in the datasets' order."""
        return self._native.names()

    @property
    def columns(self) -> list[str]:
        """The columns' names."""
        return self._native.columns()

    def classes(self, column: str) -> list[str]:
        """The names of a column's classes. A label is an index into these."""
        return self._native.classes(column)

    def labels(self, column: str) -> list[list[int]]:
        """Each image's class indices in a column."""
        return self._native.labels(column)

    @replayable
    def labelled(self, column: str) -> Dataset[Sample]:
        """The images, each with its one class in `column`."""
        return Dataset(self._native.labelled(column))

    @replayable
    def multi_labelled(self, column: str) -> Dataset[Sample]:
        """The images, each with a list of classes."""
        return Dataset(self._native.multi_labelled(column))

    @replayable
    def valued(self, columns: Sequence[str]) -> Dataset[Sample]:
        """The images, each with an array of its numbers in `columns`."""
        return Dataset(self._native.valued([columns] if isinstance(columns, str) else columns))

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
