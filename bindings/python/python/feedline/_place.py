"""Which pass a dataset's state is of, and which epoch comes next."""

import inspect
import os
from dataclasses import dataclass
from types import CodeType
from typing import Any

from feedline import _native
from feedline._errors import InvalidError
from feedline._passes import Iter, Progress, Usage, is_at_end

_PACKAGE = os.path.dirname(__file__) + os.sep
# Two may be a trial and the real run, or two models.
_MOST_RESTARTS = 2


@dataclass
class Turn:
    """A pass or, without `usage`, a state that waits for one."""

    progress: Progress
    usage: Usage | None = None

    @property
    def next_epoch(self) -> int:
        is_unfinished = self.usage is None and not self.progress.is_finished
        return self.progress.epoch + (0 if is_unfinished else 1)

    @property
    def given(self) -> int:
        return 0 if self.usage is None else self.usage.given

    @property
    def is_open(self) -> bool:
        return self.usage is not None and self.usage.is_open

    @property
    def is_a_look(self) -> bool:
        """Whether it has given no more than `next(iter(dataset))` takes."""
        return self.given <= 1 and not self.progress.is_finished and not is_at_end(self.progress.checkpoint)


class Place:
    """The latest pass has the place, unless it was only a look in the middle of another."""

    def __init__(self, progress: Progress | None = None, *, has_started: bool = False) -> None:
        self._latest = Turn(progress or Progress(), Usage(is_open=False) if has_started else None)
        # The pass that was open when the latest began, and how much it had given by then.
        self._interrupted: tuple[Turn, int] | None = None
        # What to go back to if the latest pass proves to be a look.
        self._before_look: Turn | None = None
        self.is_numbered = progress is not None and progress != Progress()
        """Whether the user has said which epoch it is."""

    @property
    def is_unused(self) -> bool:
        """Whether the next pass is epoch 0 only because the dataset is new."""
        return self._latest.usage is None and not self.is_numbered

    def current(self) -> Turn:
        if self._interrupted is None:
            return self._latest
        earlier, given_then = self._interrupted
        # An iterator that is kept for a picture now and then goes on too, but stays behind the training loop.
        has_gone_on = earlier.given > max(given_then, self._latest.given)
        was_a_look = not self._latest.is_open and self._latest.is_a_look
        return earlier if has_gone_on or was_a_look else self._latest

    def before_next_pass(self) -> Turn:
        if self._before_look is not None and self._latest.is_a_look:
            return self._before_look
        return self.current()

    def start(self, pipeline: _native.Pipeline, epoch: int, *, has_other_ranks: bool) -> Iter[Any]:
        before = self.before_next_pass()
        waiting = before.progress if before.usage is None else None
        if waiting is not None and epoch < waiting.epoch:
            raise InvalidError(
                f"epoch {epoch} goes back from the loaded state, which is in epoch {waiting.epoch}, and would discard "
                "it: start the loop at next_epoch, or to start again do not load the state"
            )
        if waiting is not None and waiting.checkpoint and waiting.epoch == epoch and not waiting.is_finished:
            native = pipeline.resume(waiting.checkpoint)
        else:
            native = pipeline.epoch(epoch)
        progress = Progress(epoch)
        elements = Iter[Any](native, progress, pipeline)

        current = self.current()
        self._interrupted = (current, current.given) if current.is_open else None
        # A look uses up no loaded state, nor an epoch that the other ranks have yet to run. That holds only once, or
        # a loop that takes one element of each pass would never get on.
        is_kept = has_other_ranks or (waiting is not None and waiting.checkpoint is not None)
        self._before_look = before if is_kept and before is not self._before_look else None
        self._latest = Turn(progress, elements._usage)
        return elements


class Restarts:
    """Notices a line that runs epoch 0 of one new dataset after another. All that have one source share it."""

    def __init__(self) -> None:
        # By the pipelines' randomness: where in the user's code the last one began, and how many in a row did.
        self._streaks: dict[int, tuple[CodeType, int, int]] = {}

    def note(self, randomness: int | None, is_unused: bool) -> None:
        if randomness is None:
            return
        streak = self._streaks.pop(randomness, None)
        frame = inspect.currentframe()
        while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
            frame = frame.f_back
        if not is_unused or frame is None:
            return
        # A notebook's cell that is run again has other code, though it is equal.
        count = streak[2] + 1 if streak and streak[0] is frame.f_code and streak[1] == frame.f_lineno else 1
        self._streaks[randomness] = frame.f_code, frame.f_lineno, count
        if count > _MOST_RESTARTS:
            raise InvalidError(
                f"{count} new datasets in a row start at epoch 0 here, with the same order and draws: add the stages "
                "before the loop over epochs, or say which epoch it is, with epoch(number) or a loader's set_epoch"
            )
