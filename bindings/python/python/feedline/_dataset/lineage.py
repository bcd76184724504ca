"""What the calls that made a dataset of batches say of its samples."""

import inspect
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from feedline._dataset.base import DatasetBase

if TYPE_CHECKING:
    from feedline._dataset import Dataset


class Batching(NamedTuple):
    """The input and the arguments of a `batch` stage."""

    samples: "Dataset[Any]"
    size: int
    drops_remainder: bool


def batching_of(batches: "Dataset[Any]") -> Batching | None:
    """Describes the pipeline's last `batch` stage, if it has one."""
    lists = _last_made_by(batches, "batch")
    if lists is None:
        return None
    given = _arguments_of(lists)
    return Batching(given["self"], given["size"], given["drop_remainder"])


def samples_of_all_ranks(batches: "Dataset[Any]") -> int:
    """Counts an epoch's samples before they are sharded.

    It raises a TypeError if only running a pass would tell.
    """
    batching = batching_of(batches)
    if batching is None:
        raise TypeError(
            "the number of samples is unknown, since the pipeline has no batch stage"
        )
    length = len(batching.samples)
    share = _last_made_by(
        batching.samples, "shard", "shard_by_environment", "stream_for_rank"
    )
    if share is None:
        return length
    if len(share) != length:
        raise TypeError(
            "the number of samples is unknown, since a stage after the shard changes it"
        )
    if share._origin.function.__name__ == "stream_for_rank":
        return int(_arguments_of(share)["samples"])
    unsharded = next(share._origin.inputs())
    return len(unsharded)


def _arguments_of(dataset: "Dataset[Any]") -> dict[str, Any]:
    """The arguments of the call that made a dataset, by name."""
    call = dataset._origin
    bound = inspect.signature(call.function).bind(*call.arguments, **call.keywords)
    bound.apply_defaults()
    return bound.arguments


def _last_made_by(dataset: object, *stages: str) -> "Dataset[Any] | None":
    """Walks back along the first inputs, to the result of one of `stages`."""
    while isinstance(dataset, DatasetBase) and hasattr(dataset, "_origin"):
        if dataset._origin.function.__name__ in stages:
            return cast("Dataset[Any]", dataset)
        dataset = next(dataset._origin.inputs(), None)
    return None
