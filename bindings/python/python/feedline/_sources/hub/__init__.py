"""Hugging Face's `datasets` as a source.

Nothing here imports that package until it is given one of its objects.
"""

from collections.abc import Sequence
from typing import Any

from feedline._dataset import Dataset
from feedline._errors import InvalidError
from feedline._native import Sample
from feedline._replay import Replayable, replayable
from feedline._sources.columns import class_names
from feedline._sources.hub import labels
from feedline._sources.hub.fields import readers_of
from feedline._sources.hub.stream import StreamedRows
from feedline._sources.hub.table import TableRows

_BYTE_LIMIT = 1 << 30


class HuggingFaceImages(Replayable):
    """The images of a `datasets.Dataset` or `IterableDataset`, as they are encoded.

    A `Dataset` keeps its order and its random access. `image_column` chooses among
    several columns of `Image`. A row without an image, or with one of more than
    `byte_limit` (1 GiB), is a bad sample.

    With `fields`, a sample's label is a dict: the usual one under "label", and its
    value in each of these columns. They may hold numbers, text, or lists of either.
    """

    def __init__(
        self,
        data: Any,
        image_column: str | None = None,
        *,
        byte_limit: int | None = None,
    ) -> None:
        _check_is_one_split(data)
        import datasets

        column = _image_column(data.features, image_column)
        limit = _BYTE_LIMIT if byte_limit is None else byte_limit
        self._features = data.features
        self._rows: StreamedRows | TableRows
        if isinstance(data, datasets.IterableDataset):
            self._rows = StreamedRows(data, column, limit)
        else:
            self._rows = TableRows(data, column, limit)
        self._made_by(HuggingFaceImages, data, image_column, byte_limit=byte_limit)

    def classes(self, column: str = "label") -> list[str]:
        """Returns a `ClassLabel` column's names. A label is an index into these."""
        return labels.class_names(self._features, column)

    @replayable
    def labelled(
        self,
        column: str = "label",
        classes: Sequence[str] | None = None,
        *,
        fields: Sequence[str] = (),
    ) -> Dataset[Sample]:
        """The images, each with its one class in `column`.

        `classes` numbers the classes anew, by their names.
        """
        reader = labels.one_class(self._features, column, classes)
        samples = self._rows.labelled(reader, readers_of(self._features, fields))
        names = class_names(classes) or getattr(self._features[column], "names", [])
        return Dataset(samples._native.name_classes(names))

    @replayable
    def multi_labelled(
        self,
        column: str,
        classes: Sequence[str] | None = None,
        *,
        fields: Sequence[str] = (),
    ) -> Dataset[Sample]:
        """The images, each with a list of classes."""
        reader = labels.several_classes(self._features, column, classes)
        return self._rows.labelled(reader, readers_of(self._features, fields))

    @replayable
    def valued(
        self,
        columns: Sequence[str],
        *,
        missing: float | None = None,
        fields: Sequence[str] = (),
    ) -> Dataset[Sample]:
        """The images, each with an array of its numbers in `columns`.

        A column may hold lists. A null gives `missing`, which may be NaN. Without that
        it is an error.
        """
        several = [columns] if isinstance(columns, str) else list(columns)
        reader = labels.numbers(self._features, several, missing)
        return self._rows.labelled(reader, readers_of(self._features, fields))

    @replayable
    def unlabelled(self, *, fields: Sequence[str] = ()) -> Dataset[Sample]:
        """The images without labels."""
        return self._rows.unlabelled(readers_of(self._features, fields))


def _check_is_one_split(data: Any) -> None:
    got = type(data).__name__
    # This comes before the import, since the package may not be installed.
    if not any(base.__module__.startswith("datasets.") for base in type(data).__mro__):
        raise TypeError(
            f"pass what datasets.load_dataset returns for one split; got {got}"
        )
    import datasets

    if isinstance(data, datasets.DatasetDict | datasets.IterableDatasetDict):
        splits = [str(split) for split in data]
        example = splits[0] if splits else "train"
        raise TypeError(
            f"this has the splits {splits}: pass one, such as data[{example!r}]"
        )
    if not isinstance(data, datasets.Dataset | datasets.IterableDataset):
        raise TypeError(
            "pass a whole datasets.Dataset, and name its column with image_column; "
            f"got {got}"
        )
    if data.features is None:
        raise InvalidError(
            "the stream's features are unknown: pass features= to the call that made "
            "it, or to its map"
        )


def _image_column(features: Any, wanted: str | None) -> str:
    import datasets

    cure = "for paths or bytes, pass data.cast_column(column, datasets.Image())"
    if wanted is not None:
        if isinstance(labels.feature_of(features, wanted), datasets.Image):
            return wanted
        raise InvalidError(f"the column {wanted!r} is not one Image a row: {cure}")

    images = [name for name in features if isinstance(features[name], datasets.Image)]
    if not images:
        raise InvalidError(
            f"none of the columns {list(features)} is one Image a row: {cure}"
        )
    if len(images) > 1:
        raise InvalidError(
            f"the columns {images} all hold images: choose one with image_column"
        )
    return str(images[0])
