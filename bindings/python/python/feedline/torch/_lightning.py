"""All that the loader uses of Lightning's private interfaces.

Lightning tells a loader nothing but the epoch, so its loops are found on the call
stack.
"""

import functools
import inspect
from collections.abc import Iterator
from typing import Any

import torch

from feedline._adapter import Purpose, refuse_old_version
from feedline._errors import InvalidError

_PACKAGES = ("lightning", "pytorch_lightning")
_PURPOSES = {
    "fit_loop": Purpose.TRAINING,
    "evaluation_loop": Purpose.EVALUATION,
    "prediction_loop": Purpose.PREDICTION,
}


def purpose_of(loader: object) -> Purpose | None:
    """What Lightning reads the loader for. None if other code reads it."""
    for purpose, loop in _running_loops():
        combined = loop._combined_loader
        if combined is not None and any(loader is its for its in combined.flattened):
            return purpose
    return None


def load_forgotten_states() -> None:
    """Has the running `fit` load the states of its loaders, if it has yet to.

    Lightning forgets them if `estimated_stepping_batches` set the loaders up before it
    read the checkpoint.
    """
    for purpose, loop in _running_loops():
        if purpose is Purpose.TRAINING:
            loop._load_combined_loader_states()


def begins_an_epoch(loader: object) -> bool:
    """Whether a running `fit` reads the loader, and has made no step in its epoch."""
    if purpose_of(loader) is not Purpose.TRAINING:
        return False
    fits = (loop for purpose, loop in _running_loops() if purpose is Purpose.TRAINING)
    return bool(next(fits).epoch_loop.batch_progress.current.ready == 0)


def allow_unequal_rows() -> None:
    """Readies the running evaluation for ranks that have unequally many rows."""
    for purpose, loop in _running_loops():
        if purpose is Purpose.TRAINING or loop.trainer.world_size == 1:
            continue
        # These change two objects of one trainer, and leave Lightning's classes alone.
        strategy = loop.trainer.strategy
        strategy.all_gather = functools.partial(_all_gather_or_raise, strategy)
        if purpose is Purpose.EVALUATION:
            results = loop._results
            results.update_metrics = functools.partial(_update_metrics, results)


def _update_metrics(results: Any, key: str, value: Any, batch_size: int) -> None:
    """Counts rows as floats.

    Lightning divides a logged sum by the mean of the ranks' counts, in their own type.
    For 13 and 12 rows, that would be 12.
    """
    type(results).update_metrics(results, key, value, float(batch_size))


def _all_gather_or_raise(
    strategy: Any, tensor: torch.Tensor, group: Any = None, sync_grads: bool = False
) -> Any:
    """Compares the ranks' sizes first, since gathering unequal ones hangs."""
    all_gather = functools.partial(type(strategy).all_gather, strategy, group=group)
    if strategy.lightning_module.trainer.training:
        # Training keeps the repeats, and must not wait for the comparison.
        return all_gather(tensor, sync_grads=sync_grads)
    sizes = all_gather(torch.tensor(tensor.numel(), device=tensor.device))
    if sizes.min() != sizes.max():
        raise InvalidError(
            "all_gather: the ranks have unequally many rows, since padded and replaced "
            "ones are left out: call the loader's gather_for_metrics in each step, or "
            "give it originals_only=False to keep them"
        )
    return all_gather(tensor, sync_grads=sync_grads)


def _running_loops() -> Iterator[tuple[Purpose, Any]]:
    """Lightning's loops on the call stack, from the innermost."""
    frame = inspect.currentframe()
    while frame is not None:
        path = frame.f_globals.get("__name__", "").split(".")
        if path[0] in _PACKAGES and path[-1] in _PURPOSES and "self" in frame.f_locals:
            refuse_old_version(path[0])
            yield _PURPOSES[path[-1]], frame.f_locals["self"]
        frame = frame.f_back
