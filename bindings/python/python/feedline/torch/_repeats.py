"""Keeps padded and replaced rows out of an evaluation, and the ranks in step."""

import enum
from dataclasses import replace

import numpy as np

from feedline._errors import InvalidError
from feedline.torch._steps import Step


class Lockstep(enum.Enum):
    """What the ranks' loops must have in common, or a collective call would hang."""

    NOTHING = enum.auto()
    STEPS_IF_POSSIBLE = enum.auto()
    """They are known to meet only at the end, unless the user has arranged more."""
    STEPS = enum.auto()
    ROWS = enum.auto()
    """Each batch keeps its size, so only `gather_for_metrics` can drop the repeats."""


class RepeatFilter:
    """Leaves out the repeats of one pass, as far as the `Lockstep` allows.

    A batch may have nothing but repeats, as the last one of a padded rank often does.
    To keep the steps equal, the batch before it then holds one of its rows back.

    Where a repeat must be given all the same, the loop must drop it with
    `gather_for_metrics`. If it does not, the next step raises.
    """

    def __init__(self, lockstep: Lockstep, world: int) -> None:
        self._lockstep = lockstep
        self._world = world
        self._held_back: Step | None = None
        self._has_given = False
        self._has_gathered = False
        self._owes_a_gather = False

    def filtered(self, step: Step, upcoming: Step | None) -> Step | None:
        """What the loop gets in the place of `step`, or None if it is to be skipped."""
        if step.hides_repeats:
            raise InvalidError(
                "a batch has padded or replaced rows, which a metric must not count, "
                "but a Python function's result does not have a row for each of the "
                "batch's: leave them out in the function, by batch.marks, or give the "
                "DataLoader originals_only=False to keep them"
            )
        given = self._choose(step, upcoming)
        if given is not None:
            self._has_given = True
            self._owes_a_gather = given.has_repeats
        return given

    def note_gather(self) -> None:
        """Says that the last step's results go through `gather_for_metrics`."""
        if self._lockstep is Lockstep.NOTHING and self._world > 1:
            raise InvalidError(
                "gather_for_metrics: it needs a group of ranks that take equal steps: "
                "give the DataLoader originals_only=False, since gathering drops the "
                "padded and replaced rows itself"
            )
        self._has_gathered = True
        self._owes_a_gather = False

    def check_last_step(self) -> None:
        """Raises if the loop may have counted a repeat in the last step."""
        if not self._owes_a_gather:
            return
        self._owes_a_gather = False
        raise InvalidError(
            "the last batch had padded or replaced rows, to keep the ranks in step, "
            "and a metric must not count them: pass the results of each step through "
            "gather_for_metrics. Or give the DataLoader originals_only=True if the "
            "ranks meet only after the loop, or False if the loop trains"
        )

    def _choose(self, step: Step, upcoming: Step | None) -> Step | None:
        if self._lockstep is Lockstep.ROWS:
            return step
        if self._held_back is not None:
            return self._give_held_back(self._held_back, step)
        if not step.counted.any():
            return None if self._may_skip() else step
        if self._should_hold_back(step, upcoming):
            return self._hold_back_last_row(step)
        return step.only(step.counted)

    def _may_skip(self) -> bool:
        if self._lockstep is Lockstep.STEPS_IF_POSSIBLE:
            return not self._has_gathered
        return self._lockstep is Lockstep.NOTHING

    def _should_hold_back(self, step: Step, upcoming: Step | None) -> bool:
        if self._lockstep is Lockstep.NOTHING or upcoming is None:
            return False
        # A loop that gathers drops the repeats there, and would get a row that was held
        # back out of order. Whether it does is not known before its first step.
        if self._has_gathered or not self._has_given:
            return False
        return bool(step.counted.sum() > 1 and not upcoming.is_original.any())

    def _hold_back_last_row(self, step: Step) -> Step:
        last = np.zeros_like(step.counted)
        last[np.flatnonzero(step.counted)[-1]] = True
        self._held_back = step.only(last)
        return step.only(step.counted & ~last)

    def _give_held_back(self, held_back: Step, empty: Step) -> Step:
        """The row takes the place of the first repeat in the `empty` step."""
        self._held_back = None
        first = np.zeros_like(empty.is_original)
        first[:1] = True
        return replace(empty, batch=held_back.batch, is_original=first, present=first)
