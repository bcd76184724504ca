"""A pass that is read ahead of a training step, while the state stays with the step."""

import itertools
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple, Self

from feedline._errors import Error
from feedline._passes.iterator import Iter
from feedline._passes.progress import sharding_of


class _Outcome(NamedTuple):
    """A prepared element or its exception, and the checkpoint after it."""

    value: Any
    error: Exception | None
    checkpoint: str | None


class Delivery:
    """An iterator that gives what `prepare` makes of each element.

    It keeps `ahead` elements prepared beyond the one that it gives. Its consumer keeps
    another `lag` of them before it uses them. The dataset's state counts neither.

    An exception comes out in its element's place, and after one for a bad sample the
    pass can go on.
    """

    def __init__(
        self,
        elements: Iter[Any],
        prepare: Callable[[Any], Any],
        ahead: int,
        lag: int = 0,
    ) -> None:
        self._elements = elements
        self._prepare = prepare
        self._ahead = ahead
        self._lag = lag

        # This takes over the dataset's state, and the pass moves a copy of it.
        self._state = elements._progress
        elements._progress = replace(self._state)

        self._unprepared: list[Any] = []
        self._ready: deque[_Outcome] = deque()
        # The latest checkpoints given, with room for a later `lag_by_one`.
        self._checkpoints = deque([self._state.checkpoint], maxlen=max(lag, 1) + 1)
        self._has_ended = False

        self.epoch = self._state.epoch
        self.given = 0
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
        outcome = self._ready.popleft()
        self._checkpoints.append(outcome.checkpoint)
        self.given += 1
        self._update_state()
        if outcome.error is not None:
            raise outcome.error
        return outcome.value

    @property
    def is_at_end(self) -> bool:
        """Whether nothing follows what it has given.

        Only reading ahead tells that before the end is asked for.
        """
        return self._has_ended and not self._ready

    @property
    def upcoming(self) -> Any:
        """What it gives next, if that is prepared already and no exception. Or None."""
        return self._ready[0].value if self._ready else None

    def lag_by_one(self) -> None:
        """Says that the consumer has proved to keep one element before it uses it."""
        self._lag = 1
        self._update_state()

    def close(self) -> None:
        self._elements.close()
        self._unprepared.clear()
        self._ready.clear()

    def _fetch(self) -> None:
        """Adds the next element's outcome to those that are ready, or notes the end."""
        try:
            if not self._unprepared:
                # One native call takes the element and stores it, so that no signal
                # handler can raise in between.
                self._unprepared.extend(itertools.islice(self._elements, 1))
        except Exception as error:
            if self._unprepared:
                # The element has come, so this is a signal handler's exception.
                raise
            self._ready.append(self._outcome(None, error))
            return
        if not self._unprepared:
            self._has_ended = True
            return

        # Preparing may wait for a device. If a signal handler raises meanwhile, the
        # element stays for the next try.
        try:
            outcome = self._outcome(self._prepare(self._unprepared[0]), None)
        except Error as error:
            outcome = self._outcome(None, error)
        del self._unprepared[0]
        self._ready.append(outcome)

    def _outcome(self, value: Any, error: Exception | None) -> _Outcome:
        return _Outcome(value, error, self._elements._progress.checkpoint)

    def _update_state(self) -> None:
        last_used = max(len(self._checkpoints) - 1 - self._lag, 0)
        self._state.checkpoint = self._checkpoints[last_used]
        is_all_used = self._lag == 0 and self.is_at_end
        self._state.is_finished = is_all_used and self._elements._progress.is_finished
