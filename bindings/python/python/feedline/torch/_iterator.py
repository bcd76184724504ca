"""One `for` loop over a loader."""

from typing import Any, Self

from feedline._adapter import Purpose
from feedline.torch._adapter import TorchAdapter
from feedline.torch._pass import LoaderPass
from feedline.torch._tensors import overwrite


class LoaderIterator:
    """Starts a pass when its first batch is asked for.

    It cannot start earlier, because Lightning makes an iterator before it sets the
    epoch.
    """

    def __init__(self, loader: TorchAdapter) -> None:
        self._loader = loader
        self.running: LoaderPass | None = None

    def __iter__(self) -> Self:
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        loader = self._loader
        if self.running is None:
            self.running = LoaderPass(loader)
        # Lightning has named the epoch that runs already, so that is not the next one.
        if (
            loader._is_read_ahead
            and loader._chosen_epoch == self.running.delivery.epoch
        ):
            loader._chosen_epoch = None
        return self.running.next_batch()

    def __del__(self) -> None:
        # Lightning and transformers stop at the length, and never ask for the end.
        if self.running is not None:
            self.running.end()

    def note_epoch_from_sampler(self, epoch: int) -> None:
        """Mends a first batch that Lightning took before it said which epoch it is.

        It does that if the loader has no length, and then stays a batch ahead.
        """
        loader = self._loader
        running = self.running
        if running is None or running.lightning_purpose is not Purpose.TRAINING:
            return
        if running.last_step is None or running.delivery.given != 1:
            return
        # A pass that has ended is the last epoch's.
        if running.delivery.is_at_end or loader.batches._native.length() is not None:
            return

        loader._is_read_ahead = True
        if running.delivery.epoch == epoch and not loader.batches._is_waiting_to_resume:
            running.delivery.lag_by_one()
            return

        # The batch that Lightning holds is of the wrong place, and cannot be recalled.
        held = running.last_step.batch
        running.delivery.close()
        self.running = None
        overwrite(held, next(self, held))
        loader._chosen_epoch = epoch
