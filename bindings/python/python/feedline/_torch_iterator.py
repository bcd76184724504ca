"""One loop over a PyTorch loader, as Lightning and Accelerate drive it."""

import functools
import sys
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import torch

from feedline._accelerate import AcceleratedPass, device_of_accelerator
from feedline._adapter import AnyBatch, expect_batch, originals, packed
from feedline._delivery import Delivery
from feedline._native import Sample
from feedline._torch_tensors import each_tensor, tensors_of
from feedline._views import Views
from feedline._warnings import warn

if TYPE_CHECKING:
    from feedline.torch import DataLoader


class TorchIterator:
    """It starts at its first batch, because Lightning makes an iterator before it sets the epoch."""

    def __init__(self, loader: "DataLoader") -> None:
        self._loader = loader
        self._delivery: Delivery | None = None
        self._accelerated: AcceleratedPass | None = None
        self._first_batch: Any = None
        self._repeats_without_gradients = 0

    def __iter__(self) -> Self:
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        loader, delivery = self._loader, self._delivery or self._start()
        self._first_batch = None
        for batch, kept in delivery:
            if loader._chosen_epoch == delivery.epoch and loader._is_read_ahead:
                loader._chosen_epoch = None
            if loader.originals_only and kept is not None and not kept.any():
                continue
            self._note_rows(delivery, kept)
            self._first_batch = batch if delivery.given == 1 else None
            return batch
        self._end()
        raise StopIteration

    def __del__(self) -> None:
        # Lightning and transformers stop at the length, and never ask for the end.
        self._end()

    def note_epoch_from_sampler(self, epoch: int) -> None:
        """Without a length, Lightning stays a batch ahead, and takes the first before it says which epoch it is."""
        has_lightning = "lightning" in sys.modules or "pytorch_lightning" in sys.modules
        loader, held = self._loader, self._first_batch
        if self._delivery is None or held is None or not has_lightning or loader.batches._native.length() is not None:
            return
        loader._is_read_ahead = True
        if self._delivery.epoch == epoch and not loader.batches._is_waiting_to_resume:
            self._delivery.lag_by_one()
            return
        self._delivery.close()
        self._delivery = None
        _overwrite(held, next(self, held))
        loader._chosen_epoch = epoch

    def _start(self) -> Delivery:
        loader = self._loader
        device = _device_of(loader)
        # On AMD's cards, PyTorch's "cuda" is not CUDA.
        cuda = device.index if device and device.type == "cuda" and not torch.version.hip else None
        ahead, lag = int(loader._is_prepared), int(loader._is_read_ahead)
        self._delivery = loader._deliver(functools.partial(_converted, loader, device), ahead, lag, cuda)
        if loader._is_prepared:
            self._accelerated = AcceleratedPass()
        return self._delivery

    def _note_rows(self, delivery: Delivery, kept: np.ndarray[Any, Any] | None) -> None:
        self._loader._latest_rows = kept, delivery.sharding
        if self._accelerated is not None:
            self._accelerated.note_batch(kept, delivery.is_at_end)
        elif kept is not None and self._loader.originals_only is None and not torch.is_grad_enabled():
            self._repeats_without_gradients += int((~kept).sum())

    def _end(self) -> None:
        if self._accelerated is not None:
            self._accelerated.end()
            self._accelerated = None
        repeats, self._repeats_without_gradients = self._repeats_without_gradients, 0
        if repeats and not self._loader._has_gathered:
            warn(
                f"a pass without gradients had {repeats} padded or replaced rows, which metrics count twice: give the "
                "DataLoader originals_only=True to leave them out, or False to keep them"
            )


def _converted(loader: "DataLoader", device: torch.device | None, element: Any) -> tuple[Any, Any]:
    """The tensors, and which rows count, which is not known of a Python function's element."""
    first = element[0] if isinstance(element, Views) else element
    kept = originals(first) if isinstance(first, AnyBatch) else None
    if kept is None:
        if isinstance(element[0] if isinstance(element, list) and element else element, Sample):
            expect_batch(element)
        batch = torch.utils.data.default_convert(element)
    else:
        rows = np.flatnonzero(kept) if loader.originals_only and not kept.all() else None
        batch = packed(_images_and_targets(loader, element, rows), loader.keys)
    return batch if device is None else each_tensor(lambda tensor: tensor.to(device), batch), kept


def _images_and_targets(
    loader: "DataLoader", element: AnyBatch | Views, rows: np.ndarray[Any, Any] | None
) -> tuple[Any, Any]:
    if not isinstance(element, Views):
        return tensors_of(element, loader._targets(element), rows)
    # Each view is mixed by its own draws. If none is, they have the same targets.
    differ = any(view.mixes for view in element) and element[0].unmixed_labels is not None
    pairs = [
        tensors_of(view, loader._targets(view) if differ or view is element[0] else None, rows) for view in element
    ]
    return [images for images, _ in pairs], [targets for _, targets in pairs] if differ else pairs[0][1]


def _device_of(loader: "DataLoader") -> torch.device | None:
    device = loader.device
    if device is None and loader._is_prepared:
        device = device_of_accelerator()
    if device is not None and device.type == "cuda" and device.index is None:
        return torch.device("cuda", torch.cuda.current_device())
    return device


def _overwrite(held: Any, batch: Any) -> None:
    """Turns a batch that was given out, but is not used yet, into another."""
    if isinstance(held, torch.Tensor):
        held.data = batch
    elif isinstance(held, dict):
        held.update(batch)
    elif isinstance(held, list):
        held[:] = batch
    elif isinstance(held, tuple):
        for held_part, part in zip(held, batch, strict=True):
            _overwrite(held_part, part)
