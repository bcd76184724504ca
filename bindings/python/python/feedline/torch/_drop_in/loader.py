"""The loader of a PyTorch `Dataset`, and its iterator."""

import contextlib
import dataclasses
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Self

import torch

from feedline._dataset import Dataset
from feedline._ranks import rank_in_group
from feedline._warnings import warn
from feedline.torch import _lightning
from feedline.torch._drop_in import accelerating
from feedline.torch._drop_in.fetching import Fetcher, order_sources_of
from feedline.torch._drop_in.generators import next_number_of
from feedline.torch._drop_in.making import Makers, seed_of
from feedline.torch._drop_in.order import Place
from feedline.torch._drop_in.passes import DatasetPass, Progress


class DatasetLoader(torch.utils.data.DataLoader):  # type: ignore[misc]
    """The part of `DataLoader` that reads a PyTorch `Dataset`."""

    # Lightning builds a loader again from its arguments' names, so all that may be
    # given by position are spelled out.
    def __init__(
        self,
        dataset: Any,
        batch_size: int | None = 1,
        shuffle: bool | None = None,
        sampler: Iterable[Any] | None = None,
        batch_sampler: Iterable[Any] | None = None,
        num_workers: int = 0,
        collate_fn: Callable[[Any], Any] | None = None,
        pin_memory: bool = False,
        drop_last: bool = False,
        timeout: float = 0,
        worker_init_fn: Callable[[int], None] | None = None,
        multiprocessing_context: Any = None,
        generator: torch.Generator | None = None,
        *,
        device: torch.device | str | int | None = None,
        **options: Any,
    ) -> None:
        if isinstance(dataset, Dataset):
            raise TypeError(
                "a loader of a pipeline must extend feedline.torch.PipelineLoader"
            )
        super().__init__(
            dataset,
            batch_size=batch_size,
            shuffle=shuffle,
            sampler=sampler,
            batch_sampler=batch_sampler,
            num_workers=num_workers,
            collate_fn=collate_fn,
            pin_memory=pin_memory,
            drop_last=drop_last,
            timeout=timeout,
            worker_init_fn=worker_init_fn,
            multiprocessing_context=multiprocessing_context,
            generator=generator,
            **options,
        )
        self.device = None if device is None else torch.device(device)
        self._makers: Makers | None = None
        self._latest: Progress | None = None
        self._loaded: Place | None = None
        self._has_warned = False

    def __iter__(self) -> Iterator[Any]:
        """The next epoch, or the rest of a loaded state's."""
        return DatasetIterator(self)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_makers": None, "_iterator": None}

    def state_dict(self) -> dict[str, Any]:
        """The place after the last batch that the loop got, as a few plain values.

        Under a distributed sampler, one rank's state serves for all. It holds the
        global generators, and the sampler's own generators and `epoch`, as they were
        when the epoch began.
        """
        if self._loaded is not None:
            return self._loaded.state_dict()
        latest = self._latest
        if latest is not None and not self._is_over(latest):
            return latest.place.state_dict()
        return self._place_of_new_pass().state_dict()

    def load_state_dict(self, state_dict: Mapping[str, Any]) -> None:
        """Makes the next pass go on from a state. It decodes nothing that it skips.

        An `IterableDataset` is read again up to its place. Later epochs depend on
        PyTorch's generator, as they do with PyTorch's loader.
        """
        self._loaded = Place.from_state_dict(state_dict)

    def _is_over(self, progress: Progress) -> bool:
        # Lightning and transformers stop at the length, and never ask for the end.
        if not progress.is_finished and progress.place.batches > 0:
            with contextlib.suppress(TypeError, NotImplementedError):
                return progress.place.batches >= len(self)
        return progress.is_finished

    def _place_of_new_pass(self) -> Place:
        passes = 0 if self._latest is None else self._latest.place.passes + 1
        return Place(passes, order_sources_of(self).own_states())

    def _start_pass(self) -> DatasetPass:
        collate_fn = accelerating.unmarked(self.collate_fn)
        # PyTorch keeps persistent workers in `_iterator`, where Lightning ends them.
        fetcher: Fetcher = vars(self)["_iterator"] or Fetcher(self, collate_fn)
        if self.persistent_workers:
            self._iterator = fetcher
        if self._makers is None or self._makers.process != os.getpid():
            self._makers = Makers()

        place = self._take_loaded_place(fetcher) or self._place_of_new_pass()
        if place.batches == 0:
            # Without new workers to seed, a pass may draw nothing from the generator.
            passes = place.passes if self.persistent_workers else 0
            place.seed = seed_of(next_number_of(self.generator), passes)
        self._latest = Progress(place)
        rank = fetcher.sources.rank
        if rank is None:
            rank = _rank_of_process()
        return DatasetPass(self, fetcher, self._makers, self._latest, rank)

    def _take_loaded_place(self, fetcher: Fetcher) -> Place | None:
        place = self._loaded
        self._loaded = None
        if place is None:
            return None
        if place.batches == 0:
            fetcher.sources.restore(place.between_passes)
        elif _lightning.begins_an_epoch(self):
            # Its `limit_train_batches` ended the epoch that the state is from.
            return Place(place.passes + 1, fetcher.sources.own_states())
        return dataclasses.replace(place)

    def _warn_of_slowness(self, reason: str | None) -> None:
        if not self._has_warned:
            self._has_warned = True
            warn(f"this loader is no faster than PyTorch's, because {reason}")

    @property
    def _is_accelerate_prepared(self) -> bool:
        """Accelerate asks this just before it builds its own loader from this one."""
        if "accelerate" in sys.modules:
            accelerating.mark(self, DatasetLoader)
        return False


def take_over(prepared: Any) -> Any:
    """Has a loader that Accelerate has prepared, from PyTorch's own, use feedline's."""
    plain = getattr(prepared, "base_dataloader", None)
    if plain is not None and not isinstance(plain, DatasetLoader):
        accelerating.mark(plain, DatasetLoader)
        accelerating.replace_plain_loader(prepared)
    return prepared


def _rank_of_process() -> int:
    rank = rank_in_group()
    if rank is not None:
        return rank.number
    text = os.environ.get("RANK", "")
    return int(text) if text.isdecimal() else 0


class DatasetIterator:
    """One `for` loop over a loader."""

    def __init__(self, loader: DatasetLoader) -> None:
        self._loader = loader
        self._is_new = True
        # It starts here as PyTorch's does, or the two would draw different orders. A
        # resumed one waits, since Lightning sets the epoch after making the iterator.
        self._running = loader._start_pass() if loader._loaded is None else None

    def __iter__(self) -> Self:
        return self

    def __len__(self) -> int:
        return len(self._loader)

    def __next__(self) -> Any:
        if self._is_new:
            self._is_new = False
            _lightning.load_forgotten_states()
            if self._loader._loaded is not None:
                self._running = None
        if self._running is None:
            self._running = self._loader._start_pass()
        return self._running.next_batch()
