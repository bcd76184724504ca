"""Running passes, and where a dataset has got to."""

import atexit
import json
import weakref
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Generic, Self, TypeVar, cast

from feedline import _native
from feedline._errors import CheckpointError, Error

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

    def __init__(self, native: _native.Pass, progress: Progress) -> None:
        self._native, self._progress, self._is_closed = native, progress, False
        progress.checkpoint = native.checkpoint()
        self._stop = weakref.finalize(self, native.close)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T_co:
        try:
            item = None if self._is_closed else self._native.advance()
        except Exception as error:
            self._progress.checkpoint = self._native.checkpoint()
            if isinstance(error, Error) and error.ends_pass:
                self.close()
            raise
        if item is None:
            self._progress.is_finished |= not self._is_closed
            self.close()
            raise StopIteration
        self._progress.checkpoint = self._native.checkpoint()
        return cast("T_co", item[0])

    def close(self) -> None:
        """Stops the pass, and joins its threads."""
        self._is_closed = True
        self._stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


atexit.register(_native.shut_down)
