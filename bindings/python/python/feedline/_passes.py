"""Running passes, and how far they have come."""

import atexit
import json
import weakref
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Generic, Self, TypeVar, cast

from feedline import _native
from feedline._errors import CheckpointError
from feedline._warnings import show_new

T_co = TypeVar("T_co", covariant=True)

_STATE_VERSION = 1


@dataclass
class Progress:
    """How far a dataset's latest pass has come."""

    epoch: int = 0
    checkpoint: str | None = None
    is_finished: bool = False

    def state_dict(self) -> dict[str, Any]:
        return {"version": _STATE_VERSION, **asdict(self)}

    @staticmethod
    def of(state: Mapping[str, Any]) -> "Progress":
        if state.get("version", _STATE_VERSION) != _STATE_VERSION:
            raise CheckpointError(f"the state is of version {state['version']}, not {_STATE_VERSION}: upgrade feedline")
        if set(state) != set(Progress().state_dict()):
            raise CheckpointError(f"this is not the state of a feedline dataset: its keys are {list(state)}")
        return Progress(state["epoch"], state["checkpoint"], state["is_finished"])


def sharding_of(checkpoint: str) -> dict[str, Any] | None:
    """The `rank` and `world` of the pass that made a checkpoint, and whether every rank `is_equal` in length."""
    return cast("dict[str, Any] | None", json.loads(checkpoint)["sharding"])


def is_at_end(checkpoint: str | None) -> bool:
    """Whether it is known that nothing follows it in its epoch."""
    return checkpoint is not None and "left=0" in json.loads(checkpoint)["fingerprint"].split()


def for_any_world(checkpoint: str) -> str:
    """The checkpoint without its rank and world, to see whether the rest of it fits a pipeline."""
    try:
        return json.dumps(json.loads(checkpoint) | {"sharding": None})
    except (ValueError, TypeError):
        # The pipeline then says what is wrong with it.
        return checkpoint


@dataclass
class Usage:
    """What has become of a pass. It outlives the iterator."""

    given: int = 0
    is_open: bool = True


def _stop(native: _native.Pass, usage: Usage) -> None:
    usage.is_open = False
    native.close()


class Iter(Generic[T_co]):
    """One running pass. After raising for a bad sample it can go on.

    Its threads stop at its end, when it is closed or collected, and when a `with` block on it ends.
    """

    def __init__(self, native: _native.Pass, progress: Progress, pipeline: _native.Pipeline) -> None:
        self._native = native
        self._progress = progress
        self._pipeline = pipeline
        self._usage = Usage()
        self._inbox: list[tuple[Any, BaseException | None, bool, str]] = []
        self._is_closed = False
        progress.checkpoint = native.checkpoint()
        self._stop = weakref.finalize(self, _stop, native, self._usage)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T_co:
        if self._is_closed:
            raise StopIteration
        if not self._inbox:
            self._native.fetch(self._inbox)
        show_new(self._pipeline)
        if not self._inbox:
            self._progress.is_finished = not self._is_closed
            self.close()
            raise StopIteration
        value, error, ends_pass, checkpoint = self._inbox[0]
        if ends_pass:
            self._stop()
        # A signal handler, or a warning that is an error, can raise only at a call. So until here the
        # element stays for the next try, and from here on there is no call.
        del self._inbox[0]
        self._usage.given += 1
        self._progress.checkpoint, self._is_closed = checkpoint, ends_pass
        if error is not None:
            try:
                raise error
            finally:
                # Its traceback has this frame, so the two would keep each other, and the pass, alive.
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


atexit.register(_native.shut_down)
