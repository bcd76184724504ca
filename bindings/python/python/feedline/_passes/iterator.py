"""The iterator over one pass."""

import atexit
import weakref
from dataclasses import dataclass
from typing import Any, Generic, Self, TypeVar

from feedline import _native
from feedline._passes.progress import Progress
from feedline._warnings import show_new

T_co = TypeVar("T_co", covariant=True)

# A worker that entered Python while it is being torn down would hang or be killed.
atexit.register(_native.shut_down)


@dataclass
class Usage:
    """How a pass has been used. It outlives the iterator, and keeps no thread alive."""

    given: int = 0
    """How many elements and errors the pass has given."""
    is_open: bool = True


def _stop(native: _native.Pass, usage: Usage) -> None:
    usage.is_open = False
    native.close()


class Iter(Generic[T_co]):
    """One running pass. After it has raised for a bad sample, it can go on.

    Its threads stop at its end, when it is closed or collected, and when a `with`
    block on it ends.
    """

    def __init__(
        self, native: _native.Pass, progress: Progress, pipeline: _native.Pipeline
    ) -> None:
        self._native = native
        self._progress = progress
        self._pipeline = pipeline
        self._usage = Usage()
        # The native pass puts the next item here and does not return it, since a
        # signal handler that raises on the return would lose it.
        self._inbox: list[tuple[Any, BaseException | None, bool, str, list[str]]] = []
        # The marks of the rows of the last element, even if a `map` has changed it.
        self._marks: list[str] = []
        self._is_closed = False
        self._stop = weakref.finalize(self, _stop, native, self._usage)
        progress.checkpoint = native.checkpoint()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T_co:
        if self._is_closed:
            raise StopIteration
        if not self._inbox:
            self._native.fetch(self._inbox)
        show_new(self._pipeline)
        if not self._inbox:
            # Another thread may have closed the pass while this one waited.
            self._progress.is_finished = not self._is_closed
            self.close()
            raise StopIteration
        value, error, ends_pass, checkpoint, marks = self._inbox[0]
        if ends_pass:
            self._stop()

        # A signal handler, or a warning that is an error, can raise only at a call.
        # Until here the item stays for the next try, and from here on there is no call.
        del self._inbox[0]
        self._usage.given += 1
        self._progress.checkpoint = checkpoint
        self._marks = marks
        self._is_closed = ends_pass
        if error is not None:
            try:
                raise error
            finally:
                # Its traceback has this frame, so the two would keep each other alive,
                # and the pass with them.
                del error
        element: T_co = value
        return element

    def close(self) -> None:
        """Stops the pass, and joins its threads."""
        self._is_closed = True
        self._inbox.clear()
        self._stop()
        show_new(self._pipeline)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
