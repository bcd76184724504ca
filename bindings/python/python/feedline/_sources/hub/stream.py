"""Reads a `datasets.IterableDataset`, a row at a time, in Python."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np

from feedline import _native
from feedline._dataset import Dataset
from feedline._errors import DataError, InvalidError
from feedline._fields import CLASS_KEY
from feedline._native import Sample
from feedline._sources.hub import cells
from feedline._sources.hub.fields import FieldReader
from feedline._sources.hub.labels import LabelKind, LabelReader

_NumberedRow = tuple[int, dict[str, Any]]


class StreamedRows:
    """A stream's rows, which become samples once their labels are chosen."""

    def __init__(self, data: Any, image_column: str, byte_limit: int) -> None:
        self._data = data
        self._image_column = image_column
        self._byte_limit = byte_limit
        self._is_reshuffled = _is_reshuffled(data)

    def labelled(
        self, reader: LabelReader, fields: list[FieldReader]
    ) -> Dataset[Sample]:
        return self._samples(reader, fields)

    def unlabelled(self, fields: list[FieldReader]) -> Dataset[Sample]:
        return self._samples(None, fields)

    def _samples(
        self, reader: LabelReader | None, fields: list[FieldReader]
    ) -> Dataset[Sample]:
        import datasets

        image = self._image_column
        columns = [] if reader is None else reader.columns
        field_columns = [field.column for field in fields]
        wanted = [image, *dict.fromkeys(columns + field_columns)]
        rows = self._data.with_format(None).select_columns(wanted)
        rows = rows.cast_column(image, datasets.Image(decode=False))

        def numbered(epoch: int = 0) -> Iterator[_NumberedRow]:
            # An epoch that the user has set on the stream comes first.
            rows.set_epoch(self._data.epoch or epoch)
            return enumerate(rows)

        # Checkpoints and disk caches compare this, so its form is a stored format.
        labelling = None if reader is None else reader.identity()
        identity = json.dumps([image, columns, labelling, *field_columns])
        if self._is_reshuffled:
            source = _native.from_reshuffled_generator(numbered, identity)
        else:
            source = _native.from_generator(numbered, identity)

        # Fetching is a stage of its own, since an exception in the generator would end
        # the pass.
        def fetch(row: _NumberedRow) -> Sample:
            return self._sample_of(row, reader, fields)

        return Dataset[_NumberedRow](source).par_map(fetch).named("fetch")

    def _sample_of(
        self,
        numbered: _NumberedRow,
        reader: LabelReader | None,
        fields: list[FieldReader],
    ) -> Sample:
        number, row = numbered
        path, content = cells.path_and_content(row[self._image_column])
        name = cells.shown(path) if path else f"row {number}"
        try:
            label = _label_of(row, reader, fields)
        except DataError as error:
            raise cells.bad_sample(DataError, name, str(error)) from None
        if content is None or isinstance(content, bytes):
            content = cells.Fetch(name, content or path or None, self._byte_limit)()
        return Sample(name, content, label)


def _label_of(
    row: dict[str, Any], reader: LabelReader | None, fields: list[FieldReader]
) -> Any:
    """The label that a table's row would have."""
    parts = {}
    if reader is not None:
        label = reader.read(*(row[column] for column in reader.columns))
        parts[CLASS_KEY] = np.array(label) if reader.kind is LabelKind.VALUES else label
    if not fields:
        return parts.get(CLASS_KEY)
    for field in fields:
        value = field.read(row[field.column])
        is_array = field.holds_lists and field.convert is not str
        parts[field.column] = np.array(value) if is_array else value
    return parts


def _is_reshuffled(data: Any) -> bool:
    """Whether the stream has a shuffle that is meant to give each epoch another order.

    A shuffle before a `take` or a `skip` chooses rows, as for a validation set. It must
    stay as it is, or the sides would mix.
    """
    are_choosing = set(_shuffles_in(data._ex_iterable, is_cut=False))
    if are_choosing == {True, False}:
        raise InvalidError(
            "the stream is shuffled both before and after a take or a skip, so a new "
            "order each epoch would also choose other rows: leave out its last "
            "shuffle, and add feedline's shuffle_buffer"
        )
    return are_choosing == {False}


def _shuffles_in(step: Any, *, is_cut: bool) -> Iterator[bool]:
    """Yields, for each shuffle up to this step, whether a take or a skip follows it.

    `datasets` has no public way to tell, so this alone reads a stream's private steps.
    """
    kind = type(step).__name__
    if kind == "BufferShuffledExamplesIterable":
        yield is_cut
    is_cut = is_cut or kind in ("SkipExamplesIterable", "TakeExamplesIterable")
    if hasattr(step, "ex_iterable"):
        yield from _shuffles_in(step.ex_iterable, is_cut=is_cut)
    for earlier in getattr(step, "ex_iterables", ()):
        yield from _shuffles_in(earlier, is_cut=is_cut)
