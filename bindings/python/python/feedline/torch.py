"""A `DataLoader` for PyTorch, Lightning and Accelerate."""

import inspect
import sys
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, NoReturn

import numpy as np
import torch

from feedline._adapter import Adapter, checked_keys
from feedline._dataset import Dataset
from feedline._errors import InvalidError
from feedline._lineage import batching_of, samples_of_all_ranks
from feedline._passes import Progress
from feedline._torch_iterator import TorchIterator
from feedline._torch_tensors import gather_rows

__all__ = ["DataLoader"]

_COUNTERPARTS = {
    "sampler": "the pipeline chooses the samples, with shuffle, shard_by_environment, take, select or sample_weighted",
    "batch_size": "add .batch(size) to the pipeline",
    "drop_last": "add .batch(size, drop_remainder=True) to the pipeline",
    "shuffle": "add .shuffle() to the pipeline",
    "num_workers": "the threads are automatic, or set by the pipeline's .threads(count)",
    "pin_memory": 'pass device="cuda"',
}


class DataLoader(Adapter, torch.utils.data.DataLoader):  # type: ignore[misc]
    """Gives `batches` as tensors: `(images, targets)`, or a dict with these two `keys`.

    Images are N×C×H×W, and `channels_last` if the recipe's layout is "nhwc". They are on `device`; by default on the
    host, or on Accelerate's device once it has prepared the loader. With `classes`, targets are that many
    probabilities, mixed as the images were. Elements that a Python function made are converted as PyTorch does.

    After `augment_views_on`, images are a list with a tensor for each view. So are targets, if a recipe mixes.

    `originals_only` leaves out padded and replaced rows, for exact metrics; ranks may then take unequal steps.
    If it is None, such rows stay, with a warning when gradients are off.
    """

    # Accelerate's `save_state` and `load_state` then include the place.
    use_stateful_dataloader = True

    def __init__(
        self,
        batches: Dataset[Any],
        device: torch.device | str | int | None = None,
        *,
        keys: Sequence[str] | None = None,
        classes: int | None = None,
        originals_only: bool | None = None,
        **refused: Any,
    ) -> None:
        # To predict, Lightning makes a loader anew from all its attributes, of which one is our sampler.
        if refused and not isinstance(refused.get("sampler"), _Sampler):
            name = next((name for name in _COUNTERPARTS if name in refused), next(iter(refused)))
            raise TypeError(f"DataLoader takes no {name}: {_COUNTERPARTS.get(name, 'the pipeline does the loading')}")
        Adapter.__init__(self, batches, classes)
        self.device = None if device is None else torch.device(device)
        self.keys, self.originals_only = checked_keys(keys, 2), originals_only
        self._is_prepared = self._is_read_ahead = self._has_gathered = False
        self._latest: weakref.ref[TorchIterator] | None = None
        self._latest_rows: tuple[np.ndarray[Any, Any] | None, dict[str, Any] | None] | None = None
        torch.utils.data.DataLoader.__init__(self, _Samples(batches), None, sampler=_Sampler(self), collate_fn=_same)
        # PyTorch refuses to set these attributes once a loader is made.
        if batching := batching_of(batches):
            self.__dict__.update(batch_size=batching.size, drop_last=batching.drops_remainder)
        # Lightning advises more workers for any loader that has fewer. This one starts no process either way.
        self.__dict__.update(num_workers=2, persistent_workers=True)

    def __iter__(self) -> Iterator[Any]:
        """The next epoch, or the rest of a loaded state's. It starts when the first batch is asked for."""
        iterator = TorchIterator(self)
        self._latest = weakref.ref(iterator)
        return iterator

    def gather_for_metrics(self, tensors: Any) -> Any:
        """Joins all ranks' `tensors`, which have a row for each row of the last batch. Every rank must call it.

        The rows come in the pipeline's order, without padded and replaced ones. Tuples, lists and dicts are kept.
        """
        if self._latest_rows is None:
            raise InvalidError("gather_for_metrics: call it in the loop over this loader")
        if self.originals_only:
            raise InvalidError("gather_for_metrics: it needs equal batches on all ranks: leave out originals_only")
        self._has_gathered = True
        return gather_rows(tensors, *self._latest_rows)

    def __getitem__(self, index: object) -> NoReturn:
        raise TypeError("a loader is no dataset to index: for transformers, use feedline.huggingface.Trainer")

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"_latest": None}

    @property
    def _is_accelerate_prepared(self) -> bool:
        """Accelerate asks this of what it prepares. Told yes, it does not shard again, and leaves its work to us."""
        if "accelerate" in sys.modules:
            self._is_accelerate_prepared = True
        return True

    @_is_accelerate_prepared.setter
    def _is_accelerate_prepared(self, is_prepared: bool) -> None:
        # `skip_first_batches` copies the workers to a plain DataLoader.
        self.__dict__.update(_is_prepared=is_prepared, num_workers=0, persistent_workers=False)


class _Samples:
    """A loader's `dataset`, whose length is the number of samples of all ranks."""

    def __init__(self, batches: Dataset[Any]) -> None:
        self._batches = batches

    def __len__(self) -> int:
        return samples_of_all_ranks(self._batches)

    def __getitems__(self, batch: Any) -> Any:
        return batch


class _Sampler(torch.utils.data.DistributedSampler, torch.utils.data.BatchSampler):  # type: ignore[misc]
    """A loader's `sampler`. Lightning and Fabric add no sharding to a `DistributedSampler`.

    Accelerate's `skip_first_batches` builds a plain DataLoader of a `BatchSampler` and the dataset. So this gives whole
    batches in the place of indices, and the dataset hands them on.
    """

    def __init__(self, loader: DataLoader) -> None:
        self._loader = loader

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[Any]:
        # What is skipped is counted from the epoch's start, also when a state was loaded.
        self._loader.load_state_dict(Progress(self._loader.next_epoch).state_dict())
        return iter(self._loader)

    def set_epoch(self, epoch: int) -> None:
        _have_lightning_load_its_states()
        self._loader.set_epoch(epoch)
        if self._loader._latest is not None and (iterator := self._loader._latest()) is not None:
            iterator.note_epoch_from_sampler(epoch)


def _have_lightning_load_its_states() -> None:
    """Lightning forgets a checkpoint's loader states if `estimated_stepping_batches` set the loaders up before it read
    them. Its loop calls the sampler next, and nothing else of ours, so it is found on the call stack.
    """
    frame = inspect.currentframe()
    while frame is not None and not frame.f_globals.get("__name__", "").endswith(".loops.fit_loop"):
        frame = frame.f_back
    if frame is not None and (load := getattr(frame.f_locals.get("self"), "_load_combined_loader_states", None)):
        load()


def _same(batch: Any) -> Any:
    return batch
