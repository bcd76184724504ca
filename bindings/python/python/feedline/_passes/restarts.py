"""Refuses a loop that builds a new dataset for each epoch, and so repeats epoch 0."""

from types import CodeType
from typing import NamedTuple

from feedline._errors import InvalidError
from feedline._warnings import calling_frame

# Two may be a trial and the real run, or two models.
_MOST_RESTARTS = 2


class _Streak(NamedTuple):
    """A line of the user's code, and how many new datasets in a row it has started."""

    code: CodeType
    line: int
    length: int


class RestartGuard:
    """Counts the starts of new datasets. All the datasets of one source share it."""

    def __init__(self) -> None:
        # The key is a hash of the pipeline's seed and its first shuffle or draw.
        self._streaks: dict[int, _Streak] = {}

    def note_start(self, randomness: int | None, is_unused: bool) -> None:
        """Counts a pass. It raises if one line has started epoch 0 too often."""
        if randomness is None:
            return
        streak = self._streaks.pop(randomness, None)
        frame = calling_frame()
        if not is_unused or frame is None:
            return

        length = 1
        # Compared by identity, since a notebook's cell that is run again is no loop.
        if streak and streak.code is frame.f_code and streak.line == frame.f_lineno:
            length = streak.length + 1
        self._streaks[randomness] = _Streak(frame.f_code, frame.f_lineno, length)
        if length > _MOST_RESTARTS:
            raise InvalidError(
                f"{length} new datasets in a row start at epoch 0 here, with the same "
                "order and draws: add the stages before the loop over epochs, or say "
                "which epoch it is, with epoch(number) or a loader's set_epoch. If "
                "each is another model's first epoch, that is epoch(0) or set_epoch(0)"
            )
