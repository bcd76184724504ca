"""Finds a `datasets.Dataset`'s rows in its Arrow table, with no image read or copied."""

import os
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline import _native
from feedline._hub.cells import Fetch, TooLarge, is_url, shown

# A buffer's number, and the start and length of the bytes in it.
Span = tuple[int, int, int]


def image_rows(data: Any, column: str, byte_limit: int) -> _native.ImageRows:
    buffers: list[NDArray[np.uint8]] = []
    spans: list[Span | None] = []
    paths: list[str | None] = []
    for chunk in data.data.column(column).chunks:
        # Unlike `field`, this makes the members of a null row null.
        members = dict(zip((member.name for member in chunk.type), chunk.flatten(), strict=True))
        spans += _spans_of(members["bytes"], len(buffers))
        buffers.append(np.frombuffer(members["bytes"].buffers()[2] or b"", np.uint8))
        paths += members["path"].to_pylist()

    def cell_of(name: str, span: Span | None, path: str | None) -> object:
        if span is not None:
            return span if span[2] <= byte_limit else TooLarge(name, byte_limit)
        return os.path.abspath(path) if path and not is_url(path) else Fetch(name, path or None, byte_limit)

    rows = [(name, cell_of(name, spans[row], paths[row])) for row, name in _named(_chosen(data), _names_of(paths))]
    files = [file["filename"] for file in data.cache_files]
    return _native.ImageRows(rows, buffers, (data._fingerprint, files) if files else None, byte_limit)


def values(data: Any, column: str) -> list[Any]:
    stored = data.data.column(column).to_pylist()
    return [stored[row] for row in _chosen(data)]


def _chosen(data: Any) -> list[int] | range:
    """`shuffle`, `filter` and the like leave the table as it is, and list its rows."""
    return range(len(data)) if data._indices is None else data._indices.column(0).to_pylist()


def _spans_of(files: Any, buffer: int) -> list[Span | None]:
    if files.null_count == len(files):
        return [None] * len(files)
    width = np.int64 if str(files.type) == "large_binary" else np.int32
    ends = np.frombuffer(files.buffers()[1], width, files.offset + len(files) + 1)[files.offset :].tolist()
    bounds = zip(ends[:-1], ends[1:], files.is_valid().to_pylist(), strict=True)
    return [(buffer, start, end - start) if is_there else None for start, end, is_there in bounds]


def _names_of(paths: list[str | None]) -> list[str]:
    """Draws and splits follow the names, so they leave out the folder, which differs between machines."""
    whole = [shown(path) if path else "" for path in paths]
    start = os.path.commonprefix([path for path in whole if path]).rfind("/") + 1
    counts = Counter(whole)
    return [
        f"row {row}" if not path else path[start:] if counts[path] == 1 else f"{path[start:]} (row {row})"
        for row, path in enumerate(whole)
    ]


def _named(rows: list[int] | range, names: list[str]) -> Iterator[tuple[int, str]]:
    """A row that is chosen again is another sample, with its own draws."""
    copies = [0] * len(names)
    for row in rows:
        copies[row] += 1
        yield row, names[row] if copies[row] == 1 else f"{names[row]} (copy {copies[row]})"
