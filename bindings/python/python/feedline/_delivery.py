"""A pass that is read ahead of a training step, while its dataset's state stays with the step."""

import itertools
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Self

from feedline._errors import Error
from feedline._passes import Iter, sharding_of


class _Outcome(NamedTuple):
    value: Any
    error: Exception | None
    checkpoint: str | None


class Delivery:
    """Has `ahead` elements prepared beyond the one that it gives. Its consumer keeps another `lag` before using them.

    An exception comes out in its element's place, and after one for a bad sample the pass can go on.
    """

    def __init__(self, elements: Iter[Any], prepare: Callable[[Any], Any], ahead: int, lag: int = 0) -> None:
        self._elements, self._prepare, self._ahead, self._lag = elements, prepare, ahead, lag
        self._state, elements._progress = elements._progress, replace(elements._progress)
        self._unprepared: list[Any] = []
        self._ready: deque[_Outcome] = deque()
        self._checkpoints = deque([self._state.checkpoint], maxlen=max(lag, 1) + 1)
        self._has_ended = False
        self.epoch, self.given = self._state.epoch, 0
        self.sharding = sharding_of(elements._native.checkpoint())

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        while len(self._ready) <= self._ahead and not self._has_ended:
            self._fetch()
        if not self._ready:
            self._state.checkpoint = self._checkpoints[-1]
            self._state.is_finished = self._elements._progress.is_finished
            raise StopIteration
        value, error, checkpoint = self._ready.popleft()
        self._checkpoints.append(checkpoint)
        self.given += 1
        self._update_state()
        if error is not None:
            raise error
        return value

    @property
    def is_at_end(self) -> bool:
        """Whether nothing follows what it has given. Only reading ahead tells that before the end is asked for."""
        return self._has_ended and not self._ready

    def lag_by_one(self) -> None:
        self._lag = 1
        self._update_state()

    def close(self) -> None:
        self._elements.close()
        self._unprepared.clear()
        self._ready.clear()

    def _fetch(self) -> None:
        try:
            if not self._unprepared:
                self._unprepared.extend(itertools.islice(self._elements, 1))
        except Exception as error:
            if not self._unprepared:
                self._ready.append(_Outcome(None, error, self._elements._progress.checkpoint))
                return
            raise
        if not self._unprepared:
            self._has_ended = True
            return
        # Preparing may wait for a device. If a signal handler raises meanwhile, the element stays for the next try.
        try:
            outcome = _Outcome(self._prepare(self._unprepared[0]), None, self._elements._progress.checkpoint)
        except Error as error:
            outcome = _Outcome(None, error, self._elements._progress.checkpoint)
        del self._unprepared[0]
        self._ready.append(outcome)

    def _update_state(self) -> None:
        self._state.checkpoint = self._checkpoints[max(len(self._checkpoints) - 1 - self._lag, 0)]
        self._state.is_finished = self._lag == 0 and self.is_at_end and self._elements._progress.is_finished
