"""The stage that has other processes and hosts make the batches."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import TYPE_CHECKING

from feedline._cluster import Shipper, Tasks
from feedline._dataset.base import DatasetBase, T_co
from feedline._replay import replayable

if TYPE_CHECKING:
    from feedline._dataset import Dataset


class ClusterStages(DatasetBase[T_co]):
    @replayable
    def distribute(self, executor: Executor) -> "Dataset[T_co]":
        """Has the workers of `executor` run all the stages so far, such as Dask's.

        The batches, their order and the states are those of this dataset, and later
        stages run in this process. Every worker needs the same release of feedline, and
        the same files at the same paths. The source needs random access.

        A task that is lost runs again. Batches in flight count against the
        `memory_budget`.

        >>> from concurrent.futures import ThreadPoolExecutor
        >>> from feedline import Dataset
        >>> with ThreadPoolExecutor(2) as executor:
        ...     list(Dataset.range(5).batch(2).distribute(executor))
        [[0, 1], [2, 3], [4]]
        """
        if not isinstance(executor, Executor):
            raise TypeError(
                "distribute takes a concurrent.futures.Executor, such as the one that "
                f"a Dask client's get_executor gives; got {type(executor).__name__}"
            )

        def connect(wake: Callable[[], None]) -> Tasks:
            return Tasks(executor, shipper.shipment(), wake)

        distributed = self._then(self._native.distribute, connect)
        # It comes second, so that a mistake in the stages is the one that is named.
        shipper = Shipper(self)
        return distributed
