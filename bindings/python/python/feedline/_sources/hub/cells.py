"""Images that only Python can get: in an archive, at a URL, or in a stream's row.

`datasets` writes a file inside an archive as `zip://inner::outer`.
"""

import functools
import os
import threading
import zipfile
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from feedline._errors import DataError, Error, ReadError
from feedline._native import printable

_PIECE_BYTES = 1 << 20


def bad_sample(kind: type[Error], name: str, reason: str) -> Error:
    error = kind(f"{name}: {reason}")
    error.record = printable(name)
    error.ends_pass = False
    return error


def is_url(path: str) -> bool:
    return "://" in path


def shown(path: str) -> str:
    """Returns a path with slashes, and without a URL's user, password or query.

    `zip://inner::outer` becomes `outer/inner`.
    """
    if not is_url(path):
        return path.replace(os.sep, "/")
    *members, outer = path.split("::")
    if is_url(outer):
        outer, _, _parameters = urlsplit(outer).path.partition(";")
    else:
        outer = shown(outer)
    inner = [member.partition("://")[2] for member in reversed(members)]
    return "/".join([outer, *inner])


def path_and_content(cell: Any) -> tuple[str | None, Any]:
    """Takes a stream's image cell apart.

    The content may be pixels, since what a stream's `map` returns is not encoded again.
    """
    if isinstance(cell, dict):
        return cell.get("path"), cell.get("bytes")
    if isinstance(cell, str | os.PathLike):
        return os.fspath(cell), None
    return None, cell


def _too_large(name: str, limit: int) -> Error:
    return bad_sample(DataError, name, f"it has over {limit} bytes: see byte_limit")


@dataclass(slots=True)
class TooLarge:
    """Stands for the `Fetch` of an image that is known to be over the limit."""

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
        """The local archive that the image is in, by which a change is seen."""
        if not isinstance(self.source, str):
            return None
        _, is_inside, archive = self.source.rpartition("::")
        if not is_inside or is_url(archive):
            return None
        return os.path.abspath(archive)

    def __call__(self) -> bytes:
        if self.source is None:
            reason = "it has no image: its bytes and its path are null"
            raise bad_sample(DataError, self.name, reason)
        found = self._read(self.source) if isinstance(self.source, str) else self.source
        if len(found) > self.limit:
            raise _too_large(self.name, self.limit)
        return found

    def _read(self, path: str) -> bytes:
        """Stops soon after the limit, so that a longer file shows but is not held."""
        archive = self.file
        try:
            if archive and path.startswith("zip://") and path.count("::") == 1:
                member, _, _ = path.removeprefix("zip://").partition("::")
                return _read_from_zip(archive, member, self.limit)
            return _read_through_datasets(path, self.limit)
        except Exception as error:
            # Each file system has exceptions of its own, which may quote the URL.
            is_remote = is_url(path) and archive is None
            cause = type(error).__name__ if is_remote else error
            reason = f"it cannot be read: {cause}"
            raise bad_sample(ReadError, self.name, reason) from None


def _read_through_datasets(path: str, limit: int) -> bytes:
    from datasets.utils.file_utils import xopen

    found = bytearray()
    with xopen(path, "rb") as file:
        # It is read in pieces, since some files set aside all that is asked for.
        while len(found) <= limit:
            piece = file.read(_PIECE_BYTES)
            if not piece:
                break
            found += piece
    return bytes(found)


class _OpenZip(NamedTuple):
    archive: zipfile.ZipFile
    lock: threading.Lock


def _read_from_zip(path: str, member: str, limit: int) -> bytes:
    """Keeps the zip open, where `datasets` would read its directory for each image."""
    state = os.stat(path)
    # After a fork or a change to the file, this key differs and the zip is opened anew.
    key = (os.getpid(), state.st_size, state.st_mtime_ns, state.st_ctime_ns)
    opened = _open_zip(path, key)
    with opened.lock, opened.archive.open(member) as file:
        return file.read(limit + 1)


@functools.lru_cache(maxsize=64)
def _open_zip(path: str, _key: tuple[int, ...]) -> _OpenZip:
    return _OpenZip(zipfile.ZipFile(path), threading.Lock())
