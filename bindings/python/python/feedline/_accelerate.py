"""What Accelerate expects of a loader that it has prepared."""

import sys
from typing import Any

import numpy as np
import torch

from feedline._torch_tensors import from_all_ranks
from feedline._warnings import warn


def device_of_accelerator() -> torch.device:
    return sys.modules["accelerate"].PartialState().device


class AcceleratedPass:
    """Stands for the running loader in Accelerate's `accumulate` and `gather_for_metrics`."""

    def __init__(self) -> None:
        self.end_of_dataloader = False
        self._originals: np.ndarray[Any, Any] | None = None
        self._had_repeats_earlier = False
        self._remainder: int | None = None
        self._gradient_state = sys.modules["accelerate.state"].GradientState()
        self._gradient_state._add_dataloader(self)

    def note_batch(self, originals: np.ndarray[Any, Any] | None, is_last: bool) -> None:
        self._had_repeats_earlier |= self._originals is not None and not self._originals.all()
        self._originals, self.end_of_dataloader = originals, is_last

    def end(self) -> None:
        self._gradient_state._remove_dataloader(self)

    @property
    def remainder(self) -> int:
        """How many of the last batch's gathered rows to keep. All ranks ask for it together, just after gathering."""
        if self._remainder is None:
            self._remainder = -1 if self._originals is None else self._count_rows_to_keep(self._originals)
        return self._remainder

    def _count_rows_to_keep(self, originals: np.ndarray[Any, Any]) -> int:
        ours = torch.tensor([self._had_repeats_earlier, *originals.tolist()], device=device_of_accelerator())
        flags = torch.stack(from_all_ranks(ours))
        had_repeats, kept = bool(flags[:, 0].any()), np.trim_zeros(flags[:, 1:].flatten().tolist(), "b")
        if had_repeats or not all(kept) or not kept:
            warn(
                "Accelerate's gather_for_metrics drops only rows at the very end, so padded or replaced ones were "
                "counted: call the loader's own gather_for_metrics instead"
            )
        return len(kept)
