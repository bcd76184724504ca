"""The exceptions, and how the native module makes them of its errors."""

import traceback
from pathlib import Path
from types import TracebackType

from feedline._native import printable


class Error(Exception):
    """What went wrong, in which `stage`, and with which `file` and `record`.

    Unless it `ends_pass` it is one bad sample, and the iterator can go on.
    """

    stage: str | None = None
    file: Path | None = None
    record: str | None = None
    ends_pass: bool = True

    def __init__(self, *arguments: object) -> None:
        # A message may quote a name from the user's data, and that may be a URL with a
        # secret, or have characters that a terminal acts on.
        shown = [
            printable(part) if isinstance(part, str) else part for part in arguments
        ]
        super().__init__(*shown)


class ReadError(Error, OSError):
    """A file could not be read or written."""


class DataError(Error):
    """The bytes are damaged, or are of a kind that feedline does not read."""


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


class WorkerError(Error):
    """A worker of `distribute` is unlike the trainer, or its executor has failed."""


# The keys are the variants of Rust's `ErrorKind`.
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
    """Returns the exception for a native error.

    `place` is its stage, file and record. If the error carries an exception that a
    Python function `raised`, that very one is returned, with the place in a note.
    """
    # A StopIteration would end the caller's loop as if the epoch were over.
    if raised is not None and not isinstance(raised, StopIteration):
        _note_place(raised, [str(part) for part in place if part])
        return raised
    error = _KINDS.get(kind, Error)()
    # The library has made the message printable, and has kept the line breaks it means.
    error.args = (message,)
    error.stage, error.file, error.record = place
    error.ends_pass = ends_pass
    error.__cause__ = raised
    return error


def _note_place(raised: BaseException, place: list[str]) -> None:
    note = printable("in feedline: " + ": ".join(place))
    # `bad_samples` gives the same exception at each call.
    if place and note not in getattr(raised, "__notes__", ()):
        raised.add_note(note)


def forget_frames(raised: BaseException, frames: TracebackType | None) -> None:
    """Frees the variables that an exception and its causes keep alive.

    Its own traceback still prints.
    """
    traceback.clear_frames(frames)
    unvisited: list[BaseException | None] = [raised]
    visited = set()
    while unvisited:
        error = unvisited.pop()
        if error is None or id(error) in visited:
            continue
        visited.add(id(error))
        if error is not raised:
            # Clearing these frames would close a generator that has caught the error.
            error.__traceback__ = None
        if isinstance(error, AttributeError):
            error.obj = None
        if isinstance(error, BaseExceptionGroup):
            unvisited += error.exceptions
        unvisited += [error.__cause__, error.__context__]
