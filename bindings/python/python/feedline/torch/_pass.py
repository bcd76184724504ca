"""One running pass of a loader."""

import functools
from typing import Any

import torch

from feedline._adapter import Purpose
from feedline._errors import InvalidError
from feedline._ranks import rank_in_group
from feedline.torch import _accelerate, _lightning
from feedline.torch._adapter import TorchAdapter
from feedline.torch._devices import cuda_index_of, with_index
from feedline.torch._gathering import gather_rows, world_of
from feedline.torch._repeats import RepeatFilter
from feedline.torch._steps import Step


class LoaderPass:
    """Finds out what the pass is for, and gives the rows that suit that purpose."""

    def __init__(self, loader: TorchAdapter) -> None:
        self._loader = loader
        self.lightning_purpose = _lightning.purpose_of(loader)
        known = loader._known_purpose() or self.lightning_purpose
        if known is None and not torch.is_grad_enabled():
            known = Purpose.EVALUATION
        self._purpose = known or loader._likely_purpose()

        leaves_out_repeats = loader.originals_only
        if leaves_out_repeats is None:
            leaves_out_repeats = self._purpose is not Purpose.TRAINING
        # Accelerate asks whether a batch is the last. Among ranks, the filter must know
        # whether the next one is empty.
        is_among_ranks = rank_in_group() is not None
        looks_ahead = loader._is_prepared or (leaves_out_repeats and is_among_ranks)

        device = _device_of(loader)
        self.delivery = loader._deliver(
            functools.partial(loader._step_of, device),
            # An evaluation is right without one, since each rank then does all of it.
            needs_shard=known in (None, Purpose.TRAINING),
            ahead=int(looks_ahead),
            lag=int(loader._is_read_ahead),
            cuda_index=cuda_index_of(device),
        )

        sharding = self.delivery.sharding
        self._filter: RepeatFilter | None = None
        if leaves_out_repeats:
            lockstep = loader._lockstep(sharding, self.lightning_purpose is not None)
            self._filter = RepeatFilter(lockstep, world_of(sharding))
            _lightning.allow_unequal_rows()

        self._prepared: _accelerate.ActiveLoader | None = None
        if loader._is_prepared:
            self._prepared = _accelerate.ActiveLoader(sharding, self._filter)
        self.last_step: Step | None = None

    def next_batch(self) -> Any:
        """The next step's batch. At the end it raises StopIteration."""
        if self._filter is not None:
            self._filter.check_last_step()
        for step in self.delivery:
            given = self._filtered(step)
            if given is None:
                continue
            self.last_step = given
            if self._prepared is not None:
                self._prepared.note_step(given, is_last=self.delivery.is_at_end)
            return given.batch

        self.end()
        if self.last_step is None and self.lightning_purpose is Purpose.EVALUATION:
            self._refuse_to_leave_others_waiting()
        raise StopIteration

    def gather(self, tensors: Any) -> Any:
        """Joins all ranks' rows of the last step, and drops the repeats."""
        if self.last_step is None:
            raise InvalidError(
                "gather_for_metrics: call it in the loop over this loader"
            )
        if self._filter is not None:
            self._filter.note_gather()
        return gather_rows(tensors, self.last_step, self.delivery.sharding)

    def end(self) -> None:
        """Tells Accelerate that the loop is over."""
        if self._prepared is not None:
            self._prepared.end()
            self._prepared = None

    def _filtered(self, step: Step) -> Step | None:
        if self._filter is None:
            return step
        if self._would_shift_predictions(step):
            cure = "give a feedline.torch.DataLoader originals_only=True"
            raise self._loader._missing_prediction(cure)
        upcoming = self.delivery.upcoming
        if upcoming is not None and self._would_shift_predictions(upcoming):
            # It will raise, so no row may be held back for it.
            upcoming = None
        return self._filter.filtered(step, upcoming)

    def _would_shift_predictions(self, step: Step) -> bool:
        """Whether leaving out its replaced rows would do so, unasked."""
        if self._loader.originals_only or not step.has_replaced:
            return False
        return self._purpose.goes_by_position(step.has_labels)

    def _refuse_to_leave_others_waiting(self) -> None:
        """Lightning's other ranks would wait for ever for this one's logged values."""
        if world_of(self.delivery.sharding) > 1 and self.delivery.given > 0:
            raise InvalidError(
                "this rank has only padded or replaced samples to evaluate: leave out "
                "the shard of this pipeline, so that each rank evaluates all of it"
            )


def _device_of(loader: TorchAdapter) -> torch.device | None:
    device = loader.device
    if device is None and loader._is_prepared:
        device = _accelerate.current_device()
    return with_index(device)
