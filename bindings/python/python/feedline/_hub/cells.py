"""Images that only Python can get: in an archive, at a URL, or in a stream's row."""

import functools
import os
import threading
import zipfile
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from feedline._errors import DataError, Error, ReadError


def bad_sample(kind: type[Error], name: str, reason: str) -> Error:
    error = kind(f"{name}: {reason}")
    error.record, error.ends_pass = name, False
    return error


def is_url(path: str) -> bool:
    return "://" in path


def shown(path: str) -> str:
    """With slashes, and without a URL's user, password or query. `zip://inner::outer` is `outer/inner`."""
    if not is_url(path):
        return path.replace(os.sep, "/")
    *members, place = path.split("::")
    outer = urlsplit(place).path.partition(";")[0] if is_url(place) else shown(place)
    return "/".join([outer, *(member.partition("://")[2] for member in reversed(members))])


def path_and_content(cell: Any) -> tuple[str | None, Any]:
    """What a stream's `map` returns is not encoded again, so the content may be pixels."""
    if isinstance(cell, dict):
        return cell.get("path"), cell.get("bytes")
    return (os.fspath(cell), None) if isinstance(cell, str | os.PathLike) else (None, cell)


def _too_large(name: str, limit: int) -> Error:
    return bad_sample(DataError, name, f"it has over {limit} bytes: see byte_limit")


@dataclass(slots=True)
class TooLarge:
    name: str
    limit: int
    file: None = None

    def __call__(self) -> bytes:
        raise _too_large(self.name, self.limit)


@dataclass(repr=False, slots=True)
class Fetch:
    """Gives an image file's bytes. It has no repr, since a URL may hold a secret."""

    name: str
    source: bytes | str | None
    limit: int

    @property
    def file(self) -> str | None:
        """The local archive that it is in."""
        _, is_inside, archive = self.source.rpartition("::") if isinstance(self.source, str) else ("", "", "")
        return os.path.abspath(archive) if is_inside and not is_url(archive) else None

    def __call__(self) -> bytes:
        if self.source is None:
            raise bad_sample(DataError, self.name, "it has no image: its bytes and its path are null")
        try:
            found = self._read(self.source) if isinstance(self.source, str) else self.source
        except Exception as error:
            # Each file system has exceptions of its own, which may quote the URL.
            cause = type(error).__name__ if is_url(str(self.source)) and self.file is None else error
            raise bad_sample(ReadError, self.name, f"it cannot be read: {cause}") from None
        if len(found) > self.limit:
            raise _too_large(self.name, self.limit)
        return found

    def _read(self, path: str) -> bytes:
        from datasets.utils.file_utils import xopen

        if path.startswith("zip://") and path.count("::") == 1 and self.file is not None:
            state = os.stat(self.file)
            archive, lock = _opened(self.file, os.getpid(), state.st_size, state.st_mtime_ns, state.st_ctime_ns)
            with lock, archive.open(path.removeprefix("zip://").partition("::")[0]) as member:
                return member.read(self.limit + 1)
        with xopen(path, "rb") as file:
            # In pieces, since some files set aside all that is asked for.
            found = bytearray()
            while len(found) <= self.limit and (piece := file.read(1 << 20)):
                found += piece
            return bytes(found)


@functools.lru_cache(maxsize=64)
def _opened(path: str, *_: int) -> tuple[zipfile.ZipFile, threading.Lock]:
    """`datasets` would read the zip's directory again for each image. A fork or a change opens it anew."""
    return zipfile.ZipFile(path), threading.Lock()
