"""What the calls that made a dataset of batches say of its samples."""

import inspect
from typing import Any, NamedTuple

from feedline._dataset import Dataset


class Batching(NamedTuple):
    samples: Dataset[Any]
    size: int
    drops_remainder: bool


def _last_made_by(dataset: object, *stages: str) -> Dataset[Any] | None:
    while isinstance(dataset, Dataset) and hasattr(dataset, "_origin"):
        if dataset._origin.function.__name__ in stages:
            return dataset
        dataset = next(dataset._origin.inputs(), None)
    return None


def batching_of(batches: Dataset[Any]) -> Batching | None:
    lists = _last_made_by(batches, "batch")
    if lists is None:
        return None
    call = lists._origin
    given = inspect.signature(call.function).bind(*call.arguments, **call.keywords).arguments
    return Batching(given["self"], given["size"], given.get("drop_remainder", False))


def samples_of_all_ranks(batches: Dataset[Any]) -> int:
    """A TypeError if only running a pass would tell."""
    batching = batching_of(batches)
    if batching is None:
        raise TypeError("the number of samples is unknown, since the pipeline has no batch stage")
    length = len(batching.samples)
    share = _last_made_by(batching.samples, "shard", "shard_by_environment")
    if share is None:
        return length
    if len(share) != length:
        raise TypeError("the number of samples is unknown, since a stage after the shard changes it")
    return len(next(share._origin.inputs()))
