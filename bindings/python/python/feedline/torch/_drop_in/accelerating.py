"""Keeps feedline's loader in use after `Accelerator.prepare`.

Accelerate shards a loader by building PyTorch's own from its attributes, inside a
wrapper, and has no hook. So the `collate_fn` gets a mark, and a wrapper that finds the
mark has its loader replaced. `skip_first_batches` builds another wrapper, and hands the
mark on. Wrappers of other loaders are left as they are.
"""

import functools
import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch.utils.data import IterableDataset

from feedline._adapter import refuse_old_version
from feedline.torch._drop_in.fetching import fetching_options_of

_WRAPPERS = ("DataLoaderShard", "DataLoaderDispatcher", "SkipDataLoader")


@dataclass
class _MarkedCollate:
    """A user's `collate_fn` on its way through Accelerate."""

    users: Callable[[Any], Any]
    loader_class: type
    device: torch.device | None

    def __call__(self, samples: Any) -> Any:
        return self.users(samples)


def mark(loader: Any, loader_class: type) -> None:
    """Has each wrapper that is built from this loader use one of `loader_class`."""
    refuse_old_version("accelerate")
    _extend_wrappers()
    device = getattr(loader, "device", None)
    loader.collate_fn = _MarkedCollate(
        unmarked(loader.collate_fn), loader_class, device
    )


def unmarked(collate_fn: Callable[[Any], Any]) -> Callable[[Any], Any]:
    return collate_fn.users if isinstance(collate_fn, _MarkedCollate) else collate_fn


def replace_plain_loader(wrapper: Any) -> None:
    """Replaces a wrapper's loader, whose `collate_fn` is marked."""
    plain = wrapper.base_dataloader
    marked = plain.collate_fn
    options = fetching_options_of(plain)
    if isinstance(plain.dataset, IterableDataset):
        options.update(batch_size=plain.batch_size, drop_last=plain.drop_last)
    elif plain.batch_size is None and plain.batch_sampler is not None:
        options.update(batch_sampler=plain.batch_sampler)
    else:
        options.update(
            sampler=plain.sampler,
            batch_size=plain.batch_size,
            drop_last=plain.drop_last,
        )
    device = vars(wrapper).get("device") or marked.device
    loader = marked.loader_class(
        plain.dataset, collate_fn=marked, device=device, **options
    )
    wrapper.base_dataloader = loader
    # The wrapper reads a batch ahead, and so keeps the state of the one before.
    wrapper.dl_state_dict = loader.state_dict()


@functools.cache
def _extend_wrappers() -> None:
    module = importlib.import_module("accelerate.data_loader")
    for name in _WRAPPERS:
        wrapper_class = getattr(module, name)
        wrapper_class.__init__ = _replacing_marked(wrapper_class.__init__)


def _replacing_marked(original: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(original)
    def initialize(wrapper: Any, *arguments: Any, **keywords: Any) -> None:
        if not isinstance(keywords.get("collate_fn"), _MarkedCollate):
            original(wrapper, *arguments, **keywords)
            return
        # This would ask for torchdata's loader, though feedline's has a state too.
        is_stateful = keywords.pop("use_stateful_dataloader", False)
        original(wrapper, *arguments, **keywords)
        wrapper.use_stateful_dataloader = is_stateful
        replace_plain_loader(wrapper)

    return initialize
