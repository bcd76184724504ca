"""PyTorch's own loader, which calls `__getitem__` for ours."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.utils.data import IterableDataset

from feedline.torch._drop_in.collating import Collation
from feedline.torch._drop_in.deferring import follow_changed_transforms
from feedline.torch._drop_in.generators import OrderSources, global_generators_kept
from feedline.torch._drop_in.known import stand_in_for
from feedline.torch._drop_in.order import IndexStream, Place

# PyTorch's arguments that say how samples are fetched, and not which.
_FETCHING_OPTIONS = (
    *("num_workers", "pin_memory", "timeout", "worker_init_fn", "generator"),
    *("multiprocessing_context", "prefetch_factor", "persistent_workers"),
    *("pin_memory_device", "in_order"),
)


def fetching_options_of(loader: Any) -> dict[str, Any]:
    # An older PyTorch lacks some of them.
    names = [name for name in _FETCHING_OPTIONS if hasattr(loader, name)]
    return {name: getattr(loader, name) for name in names}


def order_sources_of(loader: Any) -> OrderSources:
    return OrderSources(_index_sampler_of(loader), loader.generator)


def _index_sampler_of(loader: Any) -> Any:
    return loader.sampler if loader.batch_sampler is None else loader.batch_sampler


class Fetcher:
    """Gives a loader's batches, unfinished if they have placeholders.

    Each pass gets a new one, and so sees a transform that was changed meanwhile. With
    persistent workers, which would not see that under PyTorch either, one serves all.
    """

    def __init__(self, loader: Any, collate_fn: Callable[[Any], Any]) -> None:
        follow_changed_transforms()
        stand_in = stand_in_for(loader.dataset)
        self.reason_for_slowness = stand_in.reason
        self.is_stood_in = stand_in.dataset is not loader.dataset
        self.sources = order_sources_of(loader)
        self._has_started = False

        options = fetching_options_of(loader)
        if self.is_stood_in and "in_order" in options:
            # Workers that decode nothing are all prompt, and a place needs the order.
            options["in_order"] = True
        self.is_in_order = options.get("in_order", True) or loader.num_workers == 0

        is_batched = loader.batch_sampler is not None
        self.indices: IndexStream | None = None
        if isinstance(loader.dataset, IterableDataset):
            options.update(batch_size=loader.batch_size, drop_last=loader.drop_last)
        else:
            self.indices = IndexStream(_index_sampler_of(loader), self.sources)
            if is_batched:
                options.update(batch_sampler=self.indices)
            else:
                options.update(sampler=self.indices, batch_size=None)
        collation = Collation(collate_fn, is_batched)
        self._loader = torch.utils.data.DataLoader(
            stand_in.dataset, collate_fn=collation, **options
        )

    def open(self, place: Place, rank: int) -> Iterator[Any]:
        """Starts a pass after the batches of `place`. None of those is decoded."""
        # PyTorch draws a seed for persistent workers only in their first pass. So a job
        # that is resumed in a later one must not let that draw change its order.
        is_late = (
            self._loader.persistent_workers and place.passes and not self._has_started
        )
        self._has_started = True
        if self.indices is not None:
            rewinds_to = self.sources.all_states() if is_late else None
            self.indices.begin(place, rank, rewinds_to)
        if place.batches == 0:
            if self.indices is None:
                place.at_iter = self.sources.all_states()
            return self._batches()

        # The job that was broken off has made these draws already.
        with global_generators_kept():
            if self.indices is not None:
                return self._batches()
            # An IterableDataset can only be read up to the place again.
            self.sources.restore(place.at_iter)
            batches = self._batches()
            for _ in itertools.islice(batches, place.batches):
                pass
            return batches

    def _batches(self) -> Iterator[Any]:
        batches: Iterator[Any] = iter(self._loader)
        return batches
