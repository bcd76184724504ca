"""A dataset's place: which pass its state is of, and which epoch comes next.

That is usually the latest pass. The exception is a *look*, such as
`next(iter(dataset))`, which must not take the place from a training loop.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

from feedline import _native
from feedline._errors import InvalidError
from feedline._passes.iterator import Iter, Usage
from feedline._passes.progress import Progress, is_at_end


@dataclass
class PassRecord:
    """A pass that was started or, without `usage`, a state that waits for its pass."""

    progress: Progress
    usage: Usage | None = None

    @property
    def is_waiting(self) -> bool:
        return self.usage is None

    @property
    def next_epoch(self) -> int:
        if self.is_waiting and not self.progress.is_finished:
            return self.progress.epoch
        return self.progress.epoch + 1

    @property
    def given(self) -> int:
        return 0 if self.usage is None else self.usage.given

    @property
    def is_open(self) -> bool:
        return self.usage is not None and self.usage.is_open

    @property
    def is_a_look(self) -> bool:
        """Whether it has given no more than `next(iter(dataset))` takes."""
        if self.given > 1 or self.progress.is_finished:
            return False
        return not is_at_end(self.progress.checkpoint)

    def checkpoint_for(self, epoch: int) -> str | None:
        """Returns where a pass over `epoch` resumes, if this state waits for one."""
        if not self.is_waiting or self.progress.is_finished:
            return None
        return self.progress.checkpoint if self.progress.epoch == epoch else None


class _Interruption(NamedTuple):
    """A pass that was open when a later one began."""

    earlier: PassRecord
    given_by_then: int


class Place:
    """Keeps track of one dataset's passes."""

    def __init__(
        self, progress: Progress | None = None, *, has_started: bool = False
    ) -> None:
        usage = Usage(is_open=False) if has_started else None
        self._latest = PassRecord(progress or Progress(), usage)
        self._interruption: _Interruption | None = None
        # What to go back to if the latest pass proves to be a look.
        self._before_look: PassRecord | None = None
        self.is_numbered = progress is not None and progress != Progress()
        """Whether the user has said which epoch it is."""

    @property
    def is_unused(self) -> bool:
        """Whether the next pass is epoch 0 only because the dataset is new."""
        return self._latest.is_waiting and not self.is_numbered

    def current(self) -> PassRecord:
        """Returns the pass that `state_dict` describes."""
        latest = self._latest
        if self._interruption is None:
            return latest
        earlier, given_by_then = self._interruption
        # An iterator that is kept for a picture now and then goes on too, but it stays
        # behind the training loop.
        has_gone_on = earlier.given > max(given_by_then, latest.given)
        was_a_look = not latest.is_open and latest.is_a_look
        return earlier if has_gone_on or was_a_look else latest

    def before_next_pass(self) -> PassRecord:
        """Returns the pass or the state that the next pass follows."""
        if self._before_look is not None and self._latest.is_a_look:
            return self._before_look
        return self.current()

    def start(
        self, pipeline: _native.Pipeline, epoch: int, *, has_other_ranks: bool
    ) -> Iter[Any]:
        """Starts a pass over `epoch`, or resumes it if a loaded state is in it."""
        before = self.before_next_pass()
        if before.is_waiting and epoch < before.progress.epoch:
            raise InvalidError(
                f"epoch {epoch} goes back from the loaded state, which is in epoch "
                f"{before.progress.epoch}, and would discard it: start the loop at "
                "next_epoch, or to start again do not load the state"
            )
        checkpoint = before.checkpoint_for(epoch)
        native = pipeline.resume(checkpoint) if checkpoint else pipeline.epoch(epoch)
        progress = Progress(epoch)
        elements = Iter[Any](native, progress, pipeline)

        current = self.current()
        self._interruption = None
        if current.is_open:
            self._interruption = _Interruption(current, current.given)

        # A look uses up no loaded state, nor an epoch that the other ranks have yet to
        # run. That holds only once, or a loop that takes one element of each pass would
        # never get on.
        has_state = before.is_waiting and before.progress.checkpoint is not None
        is_first_look = before is not self._before_look
        is_kept = (has_state or has_other_ranks) and is_first_look
        self._before_look = before if is_kept else None

        self._latest = PassRecord(progress, elements._usage)
        return elements
