"""The exceptions."""

import traceback
from pathlib import Path
from types import TracebackType


class Error(Exception):
    """What went wrong, in which `stage`, and with which `file` and `record`.

    Unless it `ends_pass` it is one bad sample, and the iterator that raised it can go on.
    """

    stage: str | None = None
    file: Path | None = None
    record: str | None = None
    ends_pass: bool = True


class ReadError(Error, OSError):
    """A file could not be read or written."""


class DataError(Error):
    """The bytes are not what they should be, or are of a kind that feedline does not read."""


class InvalidError(Error, ValueError):
    """An argument, or the order of the stages, is wrong."""


class TooManyErrors(Error):
    """More samples were bad than `skip_errors` or `replace_errors` allows."""


class DeviceError(Error):
    """There is no such device, or it failed."""


class CheckpointError(Error):
    """A state does not fit this pipeline."""


class ForkedError(Error):
    """Something from before a `fork` was used in the child."""


_KINDS: dict[str, type[Error]] = {
    "Io": ReadError,
    "Data": DataError,
    "Invalid": InvalidError,
    "TooManyErrors": TooManyErrors,
    "Device": DeviceError,
    "Checkpoint": CheckpointError,
    "Forked": ForkedError,
}


def exception(
    kind: str,
    message: str,
    place: tuple[str | None, Path | None, str | None],
    ends_pass: bool,
    raised: BaseException | None,
) -> BaseException:
    """The exception for a native error, which may carry one that a Python function `raised`."""
    # A StopIteration would end the caller's loop as if the epoch were over.
    if raised is not None and not isinstance(raised, StopIteration):
        note = "in feedline: " + ": ".join(str(part) for part in place if part is not None)
        if any(place) and note not in getattr(raised, "__notes__", ()):
            raised.add_note(note)
        return raised
    error = _KINDS.get(kind, Error)(message)
    error.stage, error.file, error.record = place
    error.ends_pass, error.__cause__ = ends_pass, raised
    return error


def forget_frames(raised: BaseException, frames: TracebackType | None) -> None:
    """Frees the variables that an exception and its causes keep alive. Its own traceback still prints."""
    traceback.clear_frames(frames)
    unvisited: list[BaseException | None] = [raised]
    visited = set()
    while unvisited:
        error = unvisited.pop()
        if error is None or id(error) in visited:
            continue
        visited.add(id(error))
        if error is not raised:
            # Not cleared, since that would close a generator that has caught it.
            error.__traceback__ = None
        if isinstance(error, AttributeError):
            error.obj = None
        if isinstance(error, BaseExceptionGroup):
            unvisited += error.exceptions
        unvisited += [error.__cause__, error.__context__]
