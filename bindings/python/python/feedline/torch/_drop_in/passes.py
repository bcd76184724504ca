"""One running pass, which keeps a few batches under way."""

import random
from collections import deque
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch.utils.data._utils.pin_memory import pin_memory

from feedline.torch._devices import cuda_index_of, with_index
from feedline.torch._drop_in.collating import UnfinishedBatch
from feedline.torch._drop_in.fetching import Fetcher
from feedline.torch._drop_in.generators import global_generators_kept
from feedline.torch._drop_in.making import Makers, RunningBatch, seed_of
from feedline.torch._drop_in.nested import find_all, replaced
from feedline.torch._drop_in.order import Chosen, Place
from feedline.torch._drop_in.placeholder import Placeholder

# During a step, one batch is on the GPU or waits there, and the cores have the next.
_BATCHES_UNDER_WAY = 3
# Small batches would not fill the cores. Up to this many rows, each worker gets one.
_ROWS_UNDER_WAY = 256


@dataclass
class Progress:
    """What a loader knows of its latest pass. It keeps none of its work alive."""

    place: Place
    is_finished: bool = False


@dataclass
class _Fetched:
    """A batch that is running or complete, or the exception that takes its turn."""

    batch: Any
    error: Exception | None
    chosen: Chosen | None


class DatasetPass:
    """Gives the batches that follow `progress.place`, and moves that along."""

    def __init__(
        self,
        loader: Any,
        fetcher: Fetcher,
        makers: Makers,
        progress: Progress,
        rank: int,
    ) -> None:
        self._loader = loader
        self._fetcher = fetcher
        self._makers = makers
        self._progress = progress
        self._rank = rank
        self._device = with_index(loader.device)
        self._batches = fetcher.open(progress.place, rank)
        self._chosen = None if fetcher.indices is None else fetcher.indices.chosen
        self._under_way: deque[_Fetched] = deque()
        self._has_fetched_all = False

    def next_batch(self) -> Any:
        """The next batch. At the end it raises StopIteration."""
        while not self._has_fetched_all and self._wants_more():
            self._fetch()
        if not self._under_way:
            self._progress.is_finished = True
            raise StopIteration
        try:
            batch = self._completed(self._under_way[0])
        except Exception:
            # As with PyTorch, the loop may go on. After Ctrl-C the batch is kept.
            self._advance()
            raise
        self._advance()
        return batch

    def _wants_more(self) -> bool:
        if not self._under_way:
            return True
        # With nothing to overlap, reading ahead would only reorder the program's draws.
        if not isinstance(self._under_way[-1].batch, RunningBatch):
            return False
        if len(self._under_way) < _BATCHES_UNDER_WAY:
            return True
        rows = sum(
            getattr(fetched.batch, "row_count", 0) for fetched in self._under_way
        )
        return (
            len(self._under_way) < self._loader.num_workers and rows < _ROWS_UNDER_WAY
        )

    def _fetch(self) -> None:
        fetched = _Fetched(batch=None, error=None, chosen=None)
        try:
            fetched.batch = self._started(next(self._batches))
        except StopIteration:
            self._has_fetched_all = True
            return
        except Exception as error:
            fetched.error = error
        if self._chosen:
            fetched.chosen = self._chosen.popleft()
        self._under_way.append(fetched)

    def _started(self, batch: Any) -> Any:
        is_unfinished = isinstance(batch, UnfinishedBatch)
        if not is_unfinished or batch.has_plain_samples:
            self._loader._warn_of_slowness(self._fetcher.reason_for_slowness)
        if not is_unfinished:
            return batch
        seed = self._seed_of_batch(len(self._under_way))
        return RunningBatch(batch, self._makers, cuda_index_of(self._device), seed)

    def _seed_of_batch(self, ahead: int) -> int:
        place = self._progress.place
        return seed_of(place.seed, self._rank, place.batches + ahead)

    def _advance(self) -> None:
        """Counts the oldest batch as given, and begins to finish the next."""
        chosen = self._under_way.popleft().chosen
        place = self._progress.place
        place.batches += 1
        place.rank = self._rank
        is_known = chosen is not None and self._fetcher.is_in_order
        place.checksum = chosen.checksum if chosen and is_known else None
        self._progress.is_finished = self._has_fetched_all and not self._under_way
        if self._under_way and isinstance(self._under_way[0].batch, RunningBatch):
            self._under_way[0].batch.finish()

    def _completed(self, fetched: _Fetched) -> Any:
        if fetched.error is not None:
            raise fetched.error
        batch = fetched.batch
        if isinstance(batch, RunningBatch):
            batch = self._with_images(batch, fetched.chosen)
            # PyTorch's loader has pinned any other batch.
            if self._loader.pin_memory and self._device is None and _can_pin():
                batch = pin_memory(batch)
        if self._device is None:
            return batch
        return replaced(torch.Tensor, lambda tensor: tensor.to(self._device), batch)

    def _with_images(self, batch: RunningBatch, chosen: Chosen | None) -> Any:
        try:
            batch.wait()
        except OSError:
            if chosen is None or not self._fetcher.is_stood_in:
                raise
            # Neither feedline nor Pillow can read a file. The user's data set then has
            # its say: torchvision's raise, and timm's takes the next sample.
            samples = self._users_samples(chosen.indices)
            placeholders: list[Placeholder] = []
            find_all(Placeholder, samples, placeholders)
            if placeholders:
                # That data set defers its images itself, and so has no more to say.
                raise
            return self._loader.collate_fn(samples)
        return batch.collated(self._loader.collate_fn)

    def _users_samples(self, indices: Any) -> Any:
        dataset = self._loader.dataset
        seed = self._seed_of_batch(0)
        with global_generators_kept():
            torch.default_generator.manual_seed(seed)
            random.seed(seed)
            np.random.seed(seed % 2**32)
            if self._loader.batch_sampler is None:
                return dataset[indices]
            return [dataset[index] for index in indices]


def _can_pin() -> bool:
    return bool(torch.cuda.is_available() or torch.xpu.is_available())
