"""The short way from samples to batches: `for_training` and `for_evaluation`.

Both only call other stages, which record themselves for pickling and for the adapters.
"""

from typing import TYPE_CHECKING, Any, NamedTuple, cast

from feedline._augment import Augment
from feedline._batch import Batch
from feedline._dataset.base import DatasetBase, T_co
from feedline._device import Device

if TYPE_CHECKING:
    from feedline._dataset import Dataset


class _NeededStages(NamedTuple):
    """Which of the short way's stages a dataset still needs."""

    shuffle: bool
    shuffle_buffer: int | None
    shard: bool
    decode: bool


class FeedingStages(DatasetBase[T_co]):
    def for_training(
        self,
        recipe: Any,
        batch_size: int,
        *,
        seed: int | None = None,
        bad_files: int = 0,
        device: Device | None = None,
        across_tasks: bool | None = None,
    ) -> "Dataset[Batch]":
        """Makes batches to train on. The result is an ordinary pipeline.

        It shuffles, takes this rank's share, decodes, batches, augments and prefetches.
        A `shard` or a `decode` that the samples have already is not added again. A
        stream is shuffled through a buffer of 5,000 samples.

        `recipe` is an `Augment`, or a transform that `Augment.from_transform` takes.
        Without a `seed`, the samples keep theirs. Each rank may meet `bad_files` in an
        epoch, and other samples take their places. The default `device` is
        `Device.auto()`. `across_tasks` is as for `shard_by_environment`.
        """
        needed = _NeededStages(*self._native.needed_stages())
        samples = cast("Dataset[Any]", self)
        if needed.shuffle:
            samples = samples.shuffle()
        if needed.shuffle_buffer is not None:
            samples = samples.shuffle_buffer(needed.shuffle_buffer)
        return _batched(
            samples, needed, recipe, batch_size, seed, bad_files, device, across_tasks
        )

    def for_evaluation(
        self,
        recipe: Any,
        batch_size: int,
        *,
        seed: int | None = None,
        bad_files: int = 0,
        device: Device | None = None,
        across_tasks: bool | None = None,
    ) -> "Dataset[Batch]":
        """Makes batches to evaluate, as `for_training` does, but in the samples' order.

        The ranks take equally many steps. For that, and in the place of an allowed bad
        file, some rows repeat a sample. The frameworks' adapters leave those out, so
        metrics are exact. In a loop with no adapter, `batch.marks` tells them.
        """
        self._native.check_can_be_evaluated()
        needed = _NeededStages(*self._native.needed_stages())
        samples = cast("Dataset[Any]", self)
        return _batched(
            samples, needed, recipe, batch_size, seed, bad_files, device, across_tasks
        )


def _batched(
    samples: "Dataset[Any]",
    needed: _NeededStages,
    recipe: Any,
    batch_size: int,
    seed: int | None,
    bad_files: int,
    device: Device | None,
    across_tasks: bool | None,
) -> "Dataset[Batch]":
    """Adds the stages that training and evaluation share."""
    if not isinstance(recipe, Augment):
        recipe = Augment.from_transform(recipe)
    if seed is not None:
        samples = samples.seed(seed)
    if needed.shard:
        samples = samples.shard_by_environment(across_tasks=across_tasks)
    if needed.decode:
        samples = samples.decode()
    if bad_files != 0:
        samples = samples.replace_errors(bad_files)
    if device is None:
        device = Device.auto()
    return samples.batch(batch_size).augment_on(device, recipe).prefetch()
