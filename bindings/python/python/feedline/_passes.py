"""Running passes, and where a dataset has got to."""

import atexit
import json
import weakref
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Generic, Self, TypeVar, cast

from feedline import _native
from feedline._batch import Batch
from feedline._cuda import CudaBatch
from feedline._errors import CheckpointError
from feedline._views import Views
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


def for_any_world(checkpoint: str) -> str:
    """The checkpoint without its rank and world, to see whether the rest of it fits a pipeline."""
    try:
        return json.dumps(json.loads(checkpoint) | {"sharding": None})
    except (ValueError, TypeError):
        # The pipeline then says what is wrong with it.
        return checkpoint


class Iter(Generic[T_co]):
    """One running pass. After raising for a bad sample it can go on.

    Its threads stop at its end, when it is closed or collected, and when a `with` block on it ends.
    """

    _pipeline: _native.Pipeline
    _said: set[str]

    def __init__(self, native: _native.Pass, progress: Progress) -> None:
        self._native, self._progress = native, progress
        self._inbox: list[tuple[Any, BaseException | None, bool, str]] = []
        self._is_closed = False
        progress.checkpoint = native.checkpoint()
        self._stop = weakref.finalize(self, native.close)

    def _warning_for(self, pipeline: _native.Pipeline, said: set[str]) -> Self:
        self._pipeline, self._said = pipeline, said
        return self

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
        for view in value if isinstance(value, Views) else [value]:
            batch = view._rest if isinstance(view, CudaBatch) else view
            if isinstance(batch, Batch):
                batch._said = self._said
        if ends_pass:
            self._stop()
        # A signal handler, or a warning that is an error, can raise only at a call. So until here the
        # element stays for the next try, and from here on there is no call.
        del self._inbox[0]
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
