"""The loader's options, and how they turn a pipeline's element into tensors."""

from collections.abc import Sequence
from typing import Any

import torch

from feedline._adapter import (
    Adapter,
    AnyBatch,
    Purpose,
    checked_extras,
    checked_keys,
    expect_batch,
    extras_of,
    has_labels,
    packed,
)
from feedline._batch import Views
from feedline._dataset import Dataset
from feedline._fields import each_field
from feedline._native import Sample
from feedline._ranks import rank_in_group
from feedline.torch._gathering import Sharding, world_of
from feedline.torch._repeats import Lockstep
from feedline.torch._steps import Step
from feedline.torch._tensors import each_tensor


class TorchAdapter(Adapter):
    """The part of `DataLoader` that its iterators use."""

    def __init__(
        self,
        batches: Dataset[Any],
        device: torch.device | str | int | None,
        keys: Sequence[str] | None,
        classes: int | None,
        originals_only: bool | None,
        extras: Sequence[str],
    ) -> None:
        super().__init__(batches, classes)
        self.device = None if device is None else torch.device(device)
        self.keys = checked_keys(keys, 2)
        self.originals_only = originals_only
        self.extras = checked_extras(extras)
        # Whether Accelerate has prepared it.
        self._is_prepared = False
        # Whether Lightning has proved to stay a batch ahead of its step.
        self._is_read_ahead = False

    def _known_purpose(self) -> Purpose | None:
        """What each pass is for, if the loader was made for one purpose."""
        return None

    def _lockstep(self, sharding: Sharding, is_read_by_lightning: bool) -> Lockstep:
        """What the ranks' evaluations must have in common."""
        # Without a shard, all ranks leave out the same rows.
        if self.originals_only or sharding is None:
            return Lockstep.NOTHING
        has_group = rank_in_group() is not None
        if self._is_prepared and (has_group or world_of(sharding) > 1):
            # Accelerate promises that, and its `gather` hangs without it.
            return Lockstep.ROWS
        if not has_group:
            return Lockstep.NOTHING
        return Lockstep.STEPS_IF_POSSIBLE if is_read_by_lightning else Lockstep.STEPS

    def _step_of(
        self, device: torch.device | None, element: Any, marks: list[str]
    ) -> Step:
        first = element[0] if isinstance(element, list) and element else element
        if isinstance(first, Sample):
            # The pipeline lacks its last stages, which this error names.
            expect_batch(element)
        if not isinstance(element, AnyBatch | Views):
            batch = torch.utils.data.default_convert(element)
            return Step.of_function(_moved(batch, device), marks)

        if isinstance(element, Views):
            parts = [list(map(_images_of, element)), self._targets_of_views(element)]
        else:
            parts = [_images_of(element), _as_tensor(self._targets(element))]
        rows = element[0] if isinstance(element, Views) else element
        extras = _as_tensor(extras_of(rows, self.extras))
        batch = _moved(packed(parts, self.keys, extras), device)
        return Step.of_batch(batch, marks, has_labels=parts[1] is not None)

    def _targets_of_views(self, views: Views) -> Any:
        # Each view is mixed by its own draws. If none is, they have the same targets.
        if any(view.mixes for view in views) and has_labels(views[0]):
            return [_as_tensor(self._targets(view)) for view in views]
        return _as_tensor(self._targets(views[0]))


def _images_of(batch: AnyBatch) -> torch.Tensor:
    """The images as N×C×H×W, in the batch's own memory."""
    images = torch.from_dlpack(batch.images)
    return images.permute(0, 3, 1, 2) if batch.layout == "nhwc" else images


def _as_tensor(targets: Any) -> Any:
    """Labels that are no array stay a list, and a dict stays a dict."""
    return each_field(_column_as_tensor, targets)


def _column_as_tensor(column: Any) -> Any:
    return torch.from_dlpack(column) if hasattr(column, "__dlpack__") else column


def _moved(batch: Any, device: torch.device | None) -> Any:
    if device is None:
        return batch
    return each_tensor(lambda tensor: tensor.to(device), batch)
