"""Pickles what travels between the trainer and the workers."""

import inspect
import io
import pickle
from collections.abc import Callable
from typing import Any

from feedline._dataset.base import DatasetBase
from feedline._dataset.order import OrderStages


def dumps(
    value: object, take_buffer: Callable[[pickle.PickleBuffer], None] | None = None
) -> bytes:
    """Pickles lambdas too, if cloudpickle is installed. Dask comes with it."""
    base = _best_pickler()

    class Pickler(base):  # type: ignore[misc, valid-type]
        def reducer_override(self, part: object) -> Any:
            if isinstance(part, DatasetBase):
                return _reduced(part)
            if base is pickle.Pickler:
                return NotImplemented
            return super().reducer_override(part)

    file = io.BytesIO()
    Pickler(file, protocol=5, buffer_callback=take_buffer).dump(value)
    return file.getvalue()


def _best_pickler() -> Any:
    try:
        import cloudpickle
    except ImportError:
        return pickle.Pickler
    return cloudpickle.Pickler


def _reduced(dataset: DatasetBase[Any]) -> tuple[Any, ...]:
    """Reduces a dataset to its stages, with this process's rank, and with no place."""
    origin = dataset._origin
    if origin.function is not OrderStages.shard_by_environment:
        return dataset.__reduce__()[:2]

    # A worker's own environment would tell another rank, or none.
    signature = inspect.signature(origin.function)
    bound = signature.bind(*origin.arguments, **origin.keywords)
    bound.apply_defaults()
    given = bound.arguments
    (finder,) = dataset._ranks.keys() - given["self"]._ranks.keys()
    rank = finder.rank()
    arguments = given["self"], rank.number, rank.world, given["policy"]
    return _sharded, (*arguments, given["intended"])


def _sharded(
    whole: OrderStages[Any], rank: int, world: int, policy: Any, intended: bool
) -> object:
    return whole.shard(rank, world, policy, intended=intended)
