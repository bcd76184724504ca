"""All that the loader uses of Accelerate's private interfaces."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import torch

from feedline._adapter import refuse_old_version
from feedline._errors import InvalidError
from feedline.torch._gathering import (
    Sharding,
    has_equal_ranks,
    in_pipeline_order,
    require_equal_ranks,
)
from feedline.torch._repeats import RepeatFilter
from feedline.torch._steps import Step
from feedline.torch._tensors import column_lengths, take_rows


class Preparable:
    """The attributes by which `Accelerator.prepare` takes a loader as it is."""

    # Accelerate's `save_state` and `load_state` then include the place.
    use_stateful_dataloader = True

    @property
    def _is_accelerate_prepared(self) -> bool:
        """Accelerate asks this of what it prepares.

        Told yes, it does not shard again, and leaves its work to the loader.
        """
        if "accelerate" in sys.modules:
            self._is_accelerate_prepared = True
        return True

    @_is_accelerate_prepared.setter
    def _is_accelerate_prepared(self, is_prepared: bool) -> None:
        refuse_old_version("accelerate")
        _extend_gather_for_metrics()
        # `skip_first_batches` would copy the workers to a plain DataLoader.
        self.__dict__.update(
            _is_prepared=is_prepared, num_workers=0, persistent_workers=False
        )


def current_device() -> torch.device:
    """The device of this process's `Accelerator`."""
    return sys.modules["accelerate"].PartialState().device


class ActiveLoader:
    """Stands for a running pass in `accumulate` and `gather_for_metrics`."""

    # This tells Accelerate to drop no gathered rows itself.
    remainder = -1

    def __init__(self, sharding: Sharding, repeats: RepeatFilter | None) -> None:
        self.end_of_dataloader = False
        self._sharding = sharding
        self._repeats = repeats
        self._step: Step | None = None
        self._full_rows = 0
        self._gradient_state = sys.modules["accelerate.state"].GradientState()
        self._gradient_state._add_dataloader(self)

    def note_step(self, step: Step, is_last: bool) -> None:
        """Says which batch the loop has now."""
        self._step = step
        self._full_rows = max(self._full_rows, len(step.is_original))
        self.end_of_dataloader = is_last

    def end(self) -> None:
        """Says that the loop is over."""
        self._gradient_state._remove_dataloader(self)

    def gather_for_metrics(
        self, accelerator: Any, gather: Callable[[Any], Any], values: Any
    ) -> Any:
        """What `gather` joins, in the pipeline's order and without the repeats."""
        step = self._step
        is_evaluation = self._repeats is not None
        if step is None or not (is_evaluation or has_equal_ranks(self._sharding)):
            return gather(values)
        require_equal_ranks(self._sharding)
        if self._repeats is not None:
            self._repeats.note_gather()

        counted = torch.from_numpy(step.is_original[step.present]).int()
        rows = step.row_count
        if self._sharding is not None:
            counted = accelerator.gather(counted.to(accelerator.device))
        if counted.all():
            # A mean loss is often repeated for a full batch, even if this one is short.
            values = take_rows(values, range(rows), self._full_rows)
        elif is_evaluation and set(column_lengths(values)) != {rows}:
            raise InvalidError(
                "gather_for_metrics: a batch has padded or replaced rows, which a mean "
                f"over it counts: gather a value for each of its {rows} rows, such as "
                'a loss with reduction="none"'
            )

        # Without a shard, each rank has all the rows already.
        if self._sharding is not None or set(column_lengths(values)) != {rows}:
            values = gather(values)
        return take_rows(values, in_pipeline_order(counted, rows), len(counted))


@functools.cache
def _extend_gather_for_metrics() -> None:
    """Has `Accelerator.gather_for_metrics` ask the active loader, if it is ours.

    By itself it can drop only rows at the very end of the last batch, and it has no
    hook. With any other loader it does what it did.
    """
    accelerator_class = sys.modules["accelerate"].Accelerator
    original = accelerator_class.gather_for_metrics

    @functools.wraps(original)
    def gather_for_metrics(
        accelerator: Any, input_data: Any, *arguments: Any, **keywords: Any
    ) -> Any:
        def gather(values: Any) -> Any:
            return original(accelerator, values, *arguments, **keywords)

        active = accelerator.gradient_state.active_dataloader
        if isinstance(active, ActiveLoader):
            return active.gather_for_metrics(accelerator, gather, input_data)
        return gather(input_data)

    accelerator_class.gather_for_metrics = gather_for_metrics
