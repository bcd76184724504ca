"""Finds a `datasets.Dataset`'s images in its Arrow table, and reads or copies none."""

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline import _native
from feedline._dataset import Dataset
from feedline._errors import DataError, InvalidError
from feedline._native import Sample
from feedline._sources.hub.cells import Fetch, TooLarge, bad_sample, is_url, shown
from feedline._sources.hub.fields import FieldReader
from feedline._sources.hub.labels import LabelKind, LabelReader


class _Span(NamedTuple):
    """Where an image file's bytes are in the table."""

    buffer: int
    start: int
    length: int


class TableRows:
    """A table's rows, which become samples once their labels are chosen."""

    def __init__(self, data: Any, image_column: str, byte_limit: int) -> None:
        if data.format["type"] == "custom":
            raise InvalidError(
                "the data set has a transform, which would not be run, since its "
                "images stay encoded: pass data.with_format(None), and give augment_on "
                "a recipe, such as one from Augment.from_transform"
            )
        self._data = data
        self._images = _image_rows(data, image_column, byte_limit)

    def labelled(
        self, reader: LabelReader, fields: list[FieldReader]
    ) -> Dataset[Sample]:
        labels = self._read_each_row(reader.read, reader.columns)
        images = self._images_with(fields)
        match reader.kind:
            case LabelKind.CLASS:
                return Dataset(images.labelled(labels))
            case LabelKind.CLASSES:
                return Dataset(images.multi_labelled(labels))
            case LabelKind.VALUES:
                return Dataset(images.valued(labels))

    def unlabelled(self, fields: list[FieldReader]) -> Dataset[Sample]:
        return Dataset(self._images_with(fields).unlabelled())

    def _images_with(self, fields: list[FieldReader]) -> _native.ImageRows:
        columns = [
            (field.column, self._read_each_row(field.read, [field.column]))
            for field in fields
        ]
        return self._images.with_fields(columns)

    def _read_each_row(self, read: Callable[..., Any], columns: list[str]) -> list[Any]:
        cells = [_values(self._data, column) for column in columns]
        results = []
        for index, values in enumerate(zip(*cells, strict=True)):
            try:
                results.append(read(*values))
            except DataError as error:
                raise bad_sample(DataError, f"data[{index}]", str(error)) from None
        return results


def _image_rows(data: Any, column: str, byte_limit: int) -> _native.ImageRows:
    buffers: list[NDArray[np.uint8]] = []
    spans: list[_Span | None] = []
    paths: list[str | None] = []
    for chunk in data.data.column(column).chunks:
        # Unlike `field`, `flatten` makes the members of a null row null.
        names = [member.name for member in chunk.type]
        members = dict(zip(names, chunk.flatten(), strict=True))
        spans += _spans_of(members["bytes"], len(buffers))
        _validity, _offsets, content = members["bytes"].buffers()
        buffers.append(np.frombuffer(content or b"", np.uint8))
        paths += members["path"].to_pylist()

    rows = [
        (name, _cell_of(name, spans[row], paths[row], byte_limit))
        for row, name in _named(_chosen(data), _names_of(paths))
    ]
    files = [file["filename"] for file in data.cache_files]
    mapped = (data._fingerprint, files) if files else None
    return _native.ImageRows(rows, buffers, mapped, byte_limit)


def _cell_of(name: str, span: _Span | None, path: str | None, limit: int) -> object:
    """Tells the native source where an image is: a span, a path or a function."""
    if span is not None:
        return span if span.length <= limit else TooLarge(name, limit)
    if path and not is_url(path):
        return os.path.abspath(path)
    return Fetch(name, path or None, limit)


def _values(data: Any, column: str) -> list[Any]:
    stored = data.data.column(column).to_pylist()
    return [stored[row] for row in _chosen(data)]


def _chosen(data: Any) -> Sequence[int]:
    """Returns the table's rows that the data set has, in its order."""
    # `shuffle`, `filter` and the like leave the table as it is, and list its rows.
    if data._indices is None:
        return range(len(data))
    return list(data._indices.column(0).to_pylist())


def _spans_of(files: Any, buffer: int) -> list[_Span | None]:
    """Takes an Arrow array of binary values, whose content is the `buffer`th."""
    if files.null_count == len(files):
        return [None] * len(files)
    # Arrow stores where each value starts, and then where the last one ends. A sliced
    # array shares those numbers with the whole, and skips the first `offset`.
    dtype = np.int64 if str(files.type) == "large_binary" else np.int32
    _validity, stored, _content = files.buffers()
    offsets = np.frombuffer(stored, dtype, files.offset + len(files) + 1)
    bounds = offsets[files.offset :].tolist()
    return [
        _Span(buffer, bounds[row], bounds[row + 1] - bounds[row]) if is_there else None
        for row, is_there in enumerate(files.is_valid().to_pylist())
    ]


def _names_of(paths: list[str | None]) -> list[str]:
    """Names each row of the table.

    Draws and splits follow the names. So those leave out the folder that the rows
    share, which differs between machines.
    """
    whole_paths = [shown(path) if path else "" for path in paths]
    shared = os.path.commonprefix([path for path in whole_paths if path])
    start = shared.rfind("/") + 1
    counts = Counter(whole_paths)

    def name_of(row: int, path: str) -> str:
        if not path:
            return f"row {row}"
        if counts[path] > 1:
            return f"{path[start:]} (row {row})"
        return path[start:]

    return [name_of(row, path) for row, path in enumerate(whole_paths)]


def _named(rows: Sequence[int], names: list[str]) -> Iterator[tuple[int, str]]:
    """Names the chosen rows. One that is chosen again has its own name and draws."""
    copies = [0] * len(names)
    for row in rows:
        copies[row] += 1
        if copies[row] == 1:
            yield row, names[row]
        else:
            yield row, f"{names[row]} (copy {copies[row]})"
