"""The loader that the `Trainer` makes of a pipeline."""

from collections.abc import Mapping
from typing import Any

import torch

from feedline._adapter import AnyBatch, Purpose, mixes_classes, soft_labels
from feedline._dataset import Dataset
from feedline.torch import PipelineLoader
from feedline.torch._gathering import Sharding
from feedline.torch._repeats import Lockstep
from feedline.torch._tensors import each_tensor

_KEYS = ("pixel_values", "labels")


class TrainerLoader(PipelineLoader):
    """A `DataLoader` for one purpose, with the keys that a model takes."""

    def __init__(
        self,
        dataset: Dataset[Any] | PipelineLoader,
        purpose: Purpose,
        model_classes: int | None = None,
    ) -> None:
        given = (
            dataset if isinstance(dataset, PipelineLoader) else PipelineLoader(dataset)
        )
        batches = given.batches
        if purpose is not Purpose.TRAINING:
            # It gets a place of its own, since the batches may be the training ones.
            batches = Dataset(batches._native_to_run())
        super().__init__(
            batches,
            given.device,
            keys=given.keys or _KEYS,
            classes=given.classes,
            extras=given.extras,
            originals_only=None
            if purpose is Purpose.TRAINING
            else given.originals_only,
        )
        self._is_accelerate_prepared = True
        self._purpose = purpose
        self._model_classes = model_classes
        self.is_resumed = False
        self.has_mixed_classes = False
        self.rows_gathered = 0

    # Training

    def resume(self, place: Mapping[str, Any]) -> None:
        """Goes on from a checkpoint's place, whatever the trainer counts."""
        self.load_state_dict(place)
        self.is_resumed = True

    def set_epoch(self, epoch: int) -> None:
        # The trainer derives a resumed epoch from its steps. Without a length that is
        # always 0, and in old releases it is wrong with gradient accumulation.
        if not self.is_resumed and self.batches._native.length() is not None:
            super().set_epoch(epoch)

    def _targets(self, batch: AnyBatch) -> Any:
        classes = self.classes or self._model_classes
        if classes is None or not mixes_classes(batch):
            return super()._targets(batch)
        self.has_mixed_classes = True
        return soft_labels(batch, classes)

    # Evaluation

    def _known_purpose(self) -> Purpose:
        return self._purpose

    def _lockstep(self, sharding: Sharding, is_read_by_lightning: bool) -> Lockstep:
        # The trainer gathers in each step, and computes some metrics in the last.
        return Lockstep.STEPS

    def start_step(self, device: torch.device) -> int:
        """Counts the rows of all ranks in this step, and returns this rank's."""
        rows = self._rows_in_step()
        self.rows_gathered += len(self.gather_outputs(torch.zeros(rows, device=device)))
        return rows

    def gather_outputs(self, tensors: Any) -> Any:
        """`gather_for_metrics`, as the trainer calls it.

        It repeats a step's losses, as many times as it believes that a batch has rows.
        """
        rows = self._rows_in_step()
        cut = each_tensor(lambda tensor: tensor[:rows], tensors)
        return self.gather_for_metrics(cut)

    def _rows_in_step(self) -> int:
        step = self._running_pass().last_step
        return 0 if step is None else step.row_count
