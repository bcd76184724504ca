"""Reads a `datasets.IterableDataset`, a row at a time, in Python."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from feedline import _native
from feedline._dataset import Dataset
from feedline._errors import DataError
from feedline._native import Sample
from feedline._sources.hub import cells
from feedline._sources.hub.labels import LabelKind, LabelReader

_NumberedRow = tuple[int, dict[str, Any]]


class StreamedRows:
    """A stream's rows, which become samples once their labels are chosen."""

    def __init__(self, data: Any, image_column: str, byte_limit: int) -> None:
        self._data = data
        self._image_column = image_column
        self._byte_limit = byte_limit

    def labelled(self, reader: LabelReader) -> Dataset[Sample]:
        return self._samples(reader.columns, reader, reader.identity())

    def unlabelled(self) -> Dataset[Sample]:
        return self._samples([], None, None)

    def _samples(
        self, columns: list[str], reader: LabelReader | None, labelling: object
    ) -> Dataset[Sample]:
        import datasets

        image = self._image_column
        wanted = [image, *dict.fromkeys(columns)]
        rows = self._data.with_format(None).select_columns(wanted)
        rows = rows.cast_column(image, datasets.Image(decode=False))

        def numbered() -> Iterator[_NumberedRow]:
            rows.set_epoch(self._data.epoch)
            return enumerate(rows)

        # Checkpoints and disk caches compare this, so its form is a stored format.
        identity = json.dumps([image, columns, labelling])
        source = _native.from_generator(numbered, identity)

        # Fetching is a stage of its own, since an exception in the generator would end
        # the pass.
        def fetch(row: _NumberedRow) -> Sample:
            return self._sample_of(row, reader)

        return Dataset[_NumberedRow](source).par_map(fetch).named("fetch")

    def _sample_of(self, numbered: _NumberedRow, reader: LabelReader | None) -> Sample:
        number, row = numbered
        path, content = cells.path_and_content(row[self._image_column])
        name = cells.shown(path) if path else f"row {number}"
        label = None if reader is None else _label_of(row, reader, name)
        if content is None or isinstance(content, bytes):
            content = cells.Fetch(name, content or path or None, self._byte_limit)()
        return Sample(name, content, label)


def _label_of(row: dict[str, Any], reader: LabelReader, name: str) -> Any:
    try:
        label = reader.read(*(row[column] for column in reader.columns))
    except DataError as error:
        raise cells.bad_sample(DataError, name, str(error)) from None
    return np.array(label) if reader.kind is LabelKind.VALUES else label
