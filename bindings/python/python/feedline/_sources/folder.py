"""Images in a subfolder for each class."""

import operator
from collections.abc import Sequence
from typing import NamedTuple

from feedline import _native
from feedline._dataset import Dataset
from feedline._native import Sample
from feedline._replay import Call, Replayable, replayable
from feedline._sources.columns import class_names
from feedline._sources.location import Location, checked, recorded


class _Listing(NamedTuple):
    """The options that choose which files are samples."""

    any_extension: bool | None
    skip_litter: bool | None
    skip_unsupported: bool
    name_encoding: str | None
    byte_limit: int | None


class _Labelling(NamedTuple):
    """The options that choose each file's label."""

    classes: list[str] | None
    numeric: bool | None
    label_pattern: str | None


class ImageFolder(Replayable):
    """Images in one subfolder for each class, on disk, in an archive or at a URL.

    Opening decodes none of them. A layout that could be read in two ways is an error,
    which names the argument that chooses.

    `classes` numbers the labels, so that a validation folder that lacks a class keeps
    them. It may name nested folders. With `numeric=True` the folder 10 is class 10, and
    with `False` it is before 2, as in torchvision. `label_pattern` is a regular
    expression whose first group is the class in a file's name.

    Images are listed whatever their extension, unless `any_extension=False`. The
    thumbnails and copies that Windows, NAS boxes and notebooks make are left out,
    unless `skip_litter=False`. `True` for either goes further, as the manual says.
    `skip_unsupported` leaves out inner archives, and images of kinds that cannot be
    read. `name_encoding` is the code page of a zip's names, such as "cp932". A file of
    more than `byte_limit` (1 GiB) is a bad sample.
    """

    def __init__(
        self,
        root: Location,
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
        listing = _Listing(
            any_extension, skip_litter, skip_unsupported, name_encoding, byte_limit
        )
        labelling = _Labelling(class_names(classes), numeric, label_pattern)
        options = _native.FolderOptions(*listing).labelling(*labelling)
        self._native = options.open(checked(root))
        keywords = listing._asdict() | labelling._asdict()
        self._made_by(ImageFolder, recorded(root), **keywords)

    @staticmethod
    def splits(
        root: Location,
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
        """Opens train, val and test under `root`, with one list of classes."""
        listing = _Listing(
            any_extension, skip_litter, skip_unsupported, name_encoding, byte_limit
        )
        labelling = _Labelling(class_names(classes), numeric, label_pattern)
        options = _native.FolderOptions(*listing).labelling(*labelling)
        train, val, test = options.splits(checked(root))
        keywords = listing._asdict() | labelling._asdict()
        origin = Call(ImageFolder.splits, (recorded(root),), keywords)

        def wrap(opened: _native.ImageFolder, position: int) -> ImageFolder:
            folder = ImageFolder.__new__(ImageFolder)
            folder._native = opened
            folder._made_by(operator.getitem, origin, position)
            return folder

        return Splits(
            train=wrap(train, 0),
            val=None if val is None else wrap(val, 1),
            test=None if test is None else wrap(test, 2),
        )

    @staticmethod
    @replayable
    def unlabelled(
        root: Location,
        *,
        byte_limit: int | None = None,
        any_extension: bool | None = None,
        skip_litter: bool | None = None,
        skip_unsupported: bool = False,
        name_encoding: str | None = None,
    ) -> Dataset[Sample]:
        """The images under `root`, in subfolders or not, without labels: a test set."""
        listing = _Listing(
            any_extension, skip_litter, skip_unsupported, name_encoding, byte_limit
        )
        return Dataset(_native.FolderOptions(*listing).unlabelled(checked(root)))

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

    `val` or `test` is `None` if there is no such folder, or if its images are in no
    classes. Open those with `ImageFolder.unlabelled`, or with a `Manifest`.
    """

    train: ImageFolder
    val: ImageFolder | None
    test: ImageFolder | None
