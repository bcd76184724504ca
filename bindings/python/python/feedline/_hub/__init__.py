"""Hugging Face's `datasets` as a source. Nothing here imports that package until it is given one of its objects."""

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from feedline import _native
from feedline._columns import class_names
from feedline._dataset import Dataset
from feedline._errors import DataError, InvalidError
from feedline._hub import cells, labels, table
from feedline._native import Sample
from feedline._replay import Replayable, replayable
from feedline._warnings import warn

_BYTE_LIMIT = 1 << 30


class HuggingFaceImages(Replayable):
    """A `datasets.Dataset` or `IterableDataset` of images, whose files are passed on as they are encoded.

    A `Dataset` keeps its order and its random access. `image_column` chooses among several columns of `Image`.
    A row without an image, or with one of more than `byte_limit` (1 GiB), is a bad sample.
    """

    def __init__(self, data: Any, image_column: str | None = None, *, byte_limit: int | None = None) -> None:
        self._is_stream = _is_stream(data)
        if not self._is_stream and data.format["type"] == "custom":
            warn(
                "the data set's transform is not run, since its images stay encoded: give augment_on a recipe, such "
                "as one from Augment.from_transform, and pass data.with_format(None)"
            )
            data = data.with_format(None)
        self._data, self._image_column = data, _image_column(data.features, image_column)
        self._byte_limit = _BYTE_LIMIT if byte_limit is None else byte_limit
        if not self._is_stream:
            self._rows = table.image_rows(data, self._image_column, self._byte_limit)
        self._made_by(HuggingFaceImages, data, image_column, byte_limit=byte_limit)

    def classes(self, column: str = "label") -> list[str]:
        """The names of a `ClassLabel` column's classes. A label is an index into these."""
        return labels.class_names(self._data.features, column)

    @replayable
    def labelled(self, column: str = "label", classes: Sequence[str] | None = None) -> Dataset[Sample]:
        """The images, each with its one class in `column`. `classes` numbers them anew, by their names."""
        label_of = labels.one_class(self._data.features, column, classes)
        samples = self._samples(_native.ImageRows.labelled, [column], label_of, classes)
        names = class_names(classes) or getattr(self._data.features[column], "names", [])
        return Dataset(samples._native.name_classes(names))

    @replayable
    def multi_labelled(self, column: str, classes: Sequence[str] | None = None) -> Dataset[Sample]:
        """The images, each with a list of classes."""
        label_of = labels.several_classes(self._data.features, column, classes)
        return self._samples(_native.ImageRows.multi_labelled, [column], label_of, classes)

    @replayable
    def valued(self, columns: Sequence[str]) -> Dataset[Sample]:
        """The images, each with an array of its numbers in `columns`, which may hold lists. A null is NaN."""
        columns = [columns] if isinstance(columns, str) else list(columns)
        label_of = labels.numbers(self._data.features, columns)
        as_array = (lambda *values: np.array(label_of(*values))) if self._is_stream else label_of
        return self._samples(_native.ImageRows.valued, columns, as_array, None)

    @replayable
    def unlabelled(self) -> Dataset[Sample]:
        """The images without labels."""
        return self._stream([], lambda: None, None) if self._is_stream else Dataset(self._rows.unlabelled())

    def _samples(
        self,
        source: Callable[[_native.ImageRows, Any], _native.Pipeline],
        columns: list[str],
        label_of: labels.LabelOf,
        classes: Sequence[str] | None,
    ) -> Dataset[Sample]:
        if self._is_stream:
            return self._stream(columns, label_of, [source.__name__, class_names(classes)])
        found = []
        for index, values in enumerate(zip(*(table.values(self._data, column) for column in columns), strict=True)):
            try:
                found.append(label_of(*values))
            except DataError as error:
                raise cells.bad_sample(DataError, f"data[{index}]", str(error)) from None
        return Dataset(source(self._rows, found))

    def _stream(self, columns: list[str], label_of: labels.LabelOf, labelling: object) -> Dataset[Sample]:
        """`labelling` says what `label_of` does, for checkpoints and disk caches."""
        import datasets

        image, limit = self._image_column, self._byte_limit
        wanted = self._data.with_format(None).select_columns([image, *dict.fromkeys(columns)])
        rows = wanted.cast_column(image, datasets.Image(decode=False))

        def numbered() -> Iterator[tuple[int, dict[str, Any]]]:
            rows.set_epoch(self._data.epoch)
            return enumerate(rows)

        def sample_of(numbered_row: tuple[int, dict[str, Any]]) -> Sample:
            number, row = numbered_row
            path, content = cells.path_and_content(row[image])
            name = cells.shown(path) if path else f"row {number}"
            try:
                label = label_of(*(row[column] for column in columns))
            except DataError as error:
                raise cells.bad_sample(DataError, name, str(error)) from None
            if content is None or isinstance(content, bytes):
                content = cells.Fetch(name, content or path or None, limit)()
            return Sample(name, content, label)

        numbered_rows: Dataset[Any] = Dataset(_native.from_generator(numbered, json.dumps([image, columns, labelling])))
        # A step of its own, since an exception in the generator would end the pass.
        return numbered_rows.par_map(sample_of).named("fetch")


def _is_stream(data: Any) -> bool:
    if not any(kind.__module__.startswith("datasets.") for kind in type(data).__mro__):
        raise TypeError(f"pass what datasets.load_dataset returns for one split; got {type(data).__name__}")
    import datasets

    if isinstance(data, datasets.DatasetDict | datasets.IterableDatasetDict):
        raise TypeError(
            f"this has the splits {[*map(str, data)]}: pass one, such as data[{str(next(iter(data), 'train'))!r}]"
        )
    if not isinstance(data, datasets.Dataset | datasets.IterableDataset):
        raise TypeError(
            f"pass a whole datasets.Dataset, and name its column with image_column; got {type(data).__name__}"
        )
    if data.features is None:
        raise InvalidError("the stream's features are unknown: pass features= to the call that made it, or to its map")
    return isinstance(data, datasets.IterableDataset)


def _image_column(features: Any, wanted: str | None) -> str:
    import datasets

    images = [column for column, feature in features.items() if isinstance(feature, datasets.Image)]
    if wanted is not None and wanted in images:
        return wanted
    if wanted is None and len(images) == 1:
        return str(images[0])
    if wanted is None and images:
        raise InvalidError(f"the columns {images} all hold images: choose one with image_column")
    if wanted is not None:
        labels.feature_of(features, wanted)
    found = f"none of the columns {list(features)} is" if wanted is None else f"the column {wanted!r} is not"
    raise InvalidError(f"{found} one Image a row: for paths or bytes, pass data.cast_column(column, datasets.Image())")
