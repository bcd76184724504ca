"""Ways to look at a dataset that use up no epoch."""

import operator
from typing import Any

from feedline._dataset.base import DatasetBase, T_co
from feedline._errors import InvalidError
from feedline._passes import Iter, Progress
from feedline._warnings import show_new


class Looking(DatasetBase[T_co]):
    def __getitem__(self, index: int) -> T_co:
        """Computes the element that epoch 0 has at `index`, and no other.

        It needs random access.
        """
        pipeline = self._native
        index = operator.index(index)
        length = pipeline.length()
        if length is not None and not -length <= index < length:
            raise IndexError(f"index {index} is out of range for {length} elements")
        # With no length there is no random access, and `get` says so for any index.
        element: T_co = pipeline.get(index % length if length else 0)
        show_new(pipeline)
        return element

    @property
    def names(self) -> list[str]:
        """Each sample's name, in epoch 0's order.

        For a folder or a manifest no file is read, however it is split or arranged, as
        long as it has random access. After a `map`, and for other sources, this runs a
        pass.
        """
        listed = self._native.listed_names()
        return self._of_each_sample("name") if listed is None else listed

    @property
    def labels(self) -> list[Any]:
        """Each sample's label, in epoch 0's order.

        As with `names`, a source's own class indices need no pass.
        """
        listed = self._native.listed_labels()
        return self._of_each_sample("label") if listed is None else listed

    def _of_each_sample(self, attribute: str) -> list[Any]:
        pipeline = self._native
        if pipeline.is_endless():
            raise InvalidError(f"{attribute}s: the dataset is endless: use take")
        with Iter[Any](pipeline.look(), Progress(), pipeline) as samples:
            return [getattr(sample, attribute) for sample in samples]

    def mean_and_std(
        self, *, all_ranks: bool = True
    ) -> tuple[list[float], list[float]]:
        """Returns each channel's mean and deviation, as `normalize` takes them.

        They are over all the pixels of epoch 0, so `decode` must come first. After a
        shard it reads the samples of `all_ranks`, so that all get the same result.
        """
        try:
            return self._native.mean_and_std(all_ranks)
        finally:
            show_new(self._pipeline)
