"""The classes that PyTorch, Lightning and Accelerate take for a `DataLoader`."""

import weakref
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NoReturn, Self, overload

import torch

from feedline._dataset import Dataset, batching_of, samples_of_all_ranks
from feedline._errors import InvalidError
from feedline._passes import Progress
from feedline.torch import _accelerate, _lightning
from feedline.torch._adapter import TorchAdapter
from feedline.torch._drop_in import DatasetLoader
from feedline.torch._iterator import LoaderIterator
from feedline.torch._pass import LoaderPass

# For each argument of PyTorch's loader, what does its work in a pipeline.
_COUNTERPARTS = {
    "sampler": (
        "the pipeline chooses the samples, with shuffle, shard_by_environment, take, "
        "select or sample_weighted"
    ),
    "batch_size": "add .batch(size) to the pipeline",
    "drop_last": "add .batch(size, drop_remainder=True) to the pipeline",
    "shuffle": "add .shuffle() to the pipeline",
    "num_workers": "threads are automatic, or set by the pipeline's .threads(count)",
    "pin_memory": 'pass device="cuda"',
}


class DataLoader(DatasetLoader):
    """PyTorch's `DataLoader`, whose images feedline decodes and transforms.

    It takes PyTorch's arguments, and gives the same samples in the same order, with
    every tensor on `device` if there is one. torchvision's and timm's data sets are
    faster as they are. Any other needs its transform to be `deferred`. The data set
    itself is not changed. If neither feedline nor Pillow can read a file, the data set
    raises or skips as it always does.

    `torch.manual_seed` also decides the transform's draws. They differ between epochs,
    ranks and repeats of an index, and do not depend on `num_workers`.

    Lightning adds its sampler as usual, and Accelerate's `prepare` shards the loader
    and names its device. `skip_first_batches` and `use_stateful_dataloader` work,
    without torchdata. Another library that builds PyTorch's loader from this one gets
    PyTorch's speed, or an error if the transform is deferred.

    Given a feedline pipeline, it makes a `PipelineLoader`.
    """

    @overload
    def __new__(
        cls, dataset: Dataset[Any], *arguments: Any, **keywords: Any
    ) -> "PipelineLoader": ...

    @overload
    def __new__(cls, dataset: Any = None, *arguments: Any, **keywords: Any) -> Self: ...

    def __new__(cls, dataset: Any = None, *arguments: Any, **keywords: Any) -> Any:
        is_pipeline = isinstance(keywords.get("batches", dataset), Dataset)
        return object.__new__(
            PipelineLoader if cls is DataLoader and is_pipeline else cls
        )


class PipelineLoader(TorchAdapter, _accelerate.Preparable, DataLoader):
    """Gives `batches` as tensors: `(images, targets)`, or a dict with these two `keys`.

    Images are N×C×H×W, and `channels_last` if the recipe's layout is "nhwc". They are
    on `device`. The default is the host, or Accelerate's device once that has prepared
    the loader. With `classes`, targets are that many probabilities, mixed as the images
    were. Elements that a Python function made are converted as PyTorch does. The device
    "cuda" is the one that is current when the epoch starts.

    Labels that are dicts give a dict of targets. `extras` adds each row's "name", its
    "index" in its source, or both. With `keys`, all of these are entries of one dict.

    After `augment_views_on`, images are a list with a tensor for each view. So are
    targets, if a recipe mixes.

    An evaluation gets no padded or replaced rows. A pass is taken for one if Lightning
    says so, if gradients are off, or if the pipeline has no shuffle and no random
    operation. `originals_only` decides instead: True leaves such rows out of any pass,
    and skips a batch that has nothing else, even if the ranks then take unequal steps.
    False keeps them, as a plain `all_gather` needs.

    Otherwise the ranks take equally many steps: if a batch would be empty, the one
    before it gives it a row. Where none can, as with batches of one, a loop of your own
    must set `originals_only` or call `gather_for_metrics`, and an error says so.

    After a Python `map` over batches, such rows are removed from each tensor and list
    that is as long as the batch. A function that makes another number of rows must
    remove them itself, by `batch.marks`, or it is an error. Do the same after a `zip`
    of batches, whose marks the loader cannot see.
    """

    def __init__(
        self,
        batches: Dataset[Any],
        device: torch.device | str | int | None = None,
        *,
        keys: Sequence[str] | None = None,
        classes: int | None = None,
        originals_only: bool | None = None,
        extras: Sequence[str] = (),
        **refused: Any,
    ) -> None:
        _refuse_pytorch_s_arguments(refused)
        TorchAdapter.__init__(
            self, batches, device, keys, classes, originals_only, extras
        )
        self._latest_iterator: weakref.ref[LoaderIterator] | None = None
        torch.utils.data.DataLoader.__init__(
            self,
            _Samples(batches),
            batch_size=None,
            sampler=_Sampler(self),
            collate_fn=_unchanged,
        )

        # PyTorch refuses to set these attributes once a loader is made.
        batching = batching_of(batches)
        if batching is not None:
            self.__dict__.update(
                batch_size=batching.size, drop_last=batching.drops_remainder
            )
        # Lightning advises more workers for any loader that has fewer. This one starts
        # no process either way.
        self.__dict__.update(num_workers=2, persistent_workers=True)

    def __iter__(self) -> Iterator[Any]:
        """The next epoch, or the rest of a loaded state's.

        It starts when the first batch is asked for.
        """
        iterator = LoaderIterator(self)
        self._latest_iterator = weakref.ref(iterator)
        return iterator

    def gather_for_metrics(self, tensors: Any) -> Any:
        """Joins all ranks' `tensors`, which have a row for each row of the last batch.

        Every rank must call it, in each step. The rows come in the pipeline's order,
        without padded and replaced ones. Tuples, lists and dicts are kept.
        """
        return self._running_pass().gather(tensors)

    def __getitem__(self, index: object) -> NoReturn:
        raise TypeError(
            "a loader is no dataset to index: for transformers, use "
            "feedline.huggingface.Trainer"
        )

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_latest_iterator": None}

    def _live_iterator(self) -> LoaderIterator | None:
        return None if self._latest_iterator is None else self._latest_iterator()

    def _running_pass(self) -> LoaderPass:
        iterator = self._live_iterator()
        if iterator is None or iterator.running is None:
            raise InvalidError(
                "gather_for_metrics: call it in the loop over this loader"
            )
        return iterator.running


def _refuse_pytorch_s_arguments(given: Mapping[str, Any]) -> None:
    # To predict, Lightning makes a loader anew from all its attributes, of which one is
    # feedline's own sampler.
    if not given or isinstance(given.get("sampler"), _Sampler):
        return
    for name, counterpart in _COUNTERPARTS.items():
        if name in given:
            raise TypeError(f"DataLoader takes no {name}: {counterpart}")
    name = next(iter(given))
    raise TypeError(f"DataLoader takes no {name}: the pipeline does the loading")


class _Samples:
    """A loader's `dataset`, whose length is the number of samples of all ranks."""

    def __init__(self, batches: Dataset[Any]) -> None:
        self._batches = batches

    def __len__(self) -> int:
        return samples_of_all_ranks(self._batches)

    def __getitems__(self, batch: Any) -> Any:
        return batch


class _Sampler(torch.utils.data.DistributedSampler, torch.utils.data.BatchSampler):  # type: ignore[misc]
    """A loader's `sampler`.

    It is a `DistributedSampler`, to which Lightning and Fabric add no sharding.

    It is also a `BatchSampler`, of which Accelerate's `skip_first_batches` builds a
    plain DataLoader. For that it gives whole batches in the place of indices, and the
    dataset hands them on.
    """

    def __init__(self, loader: PipelineLoader) -> None:
        self._loader = loader

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[Any]:
        # What is skipped is counted from the epoch's start, also if a state was loaded.
        start = Progress(self._loader.next_epoch)
        self._loader.load_state_dict(start.state_dict())
        return iter(self._loader)

    def set_epoch(self, epoch: int) -> None:
        # Lightning calls nothing else of feedline's before an epoch's first step.
        _lightning.load_forgotten_states()
        self._loader.set_epoch(epoch)
        iterator = self._loader._live_iterator()
        if iterator is not None:
            iterator.note_epoch_from_sampler(epoch)


def _unchanged(batch: Any) -> Any:
    return batch
