"""The stages that call a Python function. Most are made of `map` and a native stage."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from feedline._dataset.base import DatasetBase, T_co
from feedline._native import Pipeline, Sample
from feedline._replay import replayable

if TYPE_CHECKING:
    from feedline._dataset import Dataset

U = TypeVar("U")

# What `filter`'s map gives in place of an element that is not kept.
_FILTERED_OUT = object()


class FunctionStages(DatasetBase[T_co]):
    @replayable
    def map(self, function: Callable[[T_co], U]) -> "Dataset[U]":
        """Applies `function` to each element."""
        return self._then(self._native.map, function)

    @replayable
    def par_map(
        self, function: Callable[[T_co], U], calls: int | None = None
    ) -> "Dataset[U]":
        """As `map`, with several `calls` at once.

        That pays if `function` waits, or releases the GIL.
        """
        return self._then(self._native.par_map, function, calls)

    @replayable
    def map_random(
        self,
        function: Callable[[T_co, np.random.Generator], U],
        calls: int | None = 1,
    ) -> "Dataset[U]":
        """As `par_map`, for a function that also takes a NumPy generator.

        The generator depends only on the seed, the epoch and the element.
        """

        def with_generator(seeded: tuple[T_co, int]) -> U:
            element, seed = seeded
            return function(element, np.random.default_rng(seed))

        return self._then(self._native.with_seeds).par_map(with_generator, calls)

    @replayable
    def map_batched(
        self, size: int, function: Callable[[list[T_co]], Iterable[U]]
    ) -> "Dataset[U]":
        """Calls `function` on every `size` elements, and gives its results singly."""
        lists = self._then(self._native.batch, size, drop_remainder=False)
        return lists.map(function).unbatch()

    @replayable
    def map_label(self, function: Callable[[Any], Any]) -> "Dataset[Sample]":
        """Replaces each sample's label by what `function` makes of it."""
        return self._then(self._native.map_label, function)

    @replayable
    def filter(self, keep: Callable[[T_co], object]) -> "Dataset[T_co]":
        """Keeps the elements for which `keep` is true.

        The result is a stream, so shuffle before it.
        """

        # The verdict is a map's, so that an exception in `keep` makes a bad sample.
        def judge(element: Any) -> object:
            return element if keep(element) else _FILTERED_OUT

        judged = self.map(judge).named("predicate")
        return judged._then(judged._native.without, _FILTERED_OUT)

    @replayable
    def flat_map(self, function: "Callable[[T_co], Dataset[U]]") -> "Dataset[U]":
        """Gives all the elements of the dataset that `function` makes of each one."""
        nested = self._map_to_pipelines(function)
        return nested._then(nested._native.flatten)

    @replayable
    def interleave(
        self, function: "Callable[[T_co], Dataset[U]]", cycle: int, block: int = 1
    ) -> "Dataset[U]":
        """As `flat_map`, taking `block` elements in turn from `cycle` open datasets."""
        nested = self._map_to_pipelines(function)
        return nested._then(nested._native.interleave, cycle, block)

    @replayable
    def par_interleave(
        self,
        function: "Callable[[T_co], Dataset[U]]",
        cycle: int,
        block: int = 1,
        calls: int | None = None,
    ) -> "Dataset[U]":
        """Gives what `interleave` does, and reads up to `calls` datasets at once."""
        nested = self._map_to_pipelines(function)
        return nested._then(nested._native.par_interleave, cycle, block, calls)

    def _map_to_pipelines(
        self, function: Callable[[Any], object]
    ) -> "Dataset[Pipeline]":
        def pipeline_of(element: Any) -> Pipeline:
            inner = function(element)
            if not isinstance(inner, DatasetBase):
                raise TypeError(
                    "the function must return a feedline.Dataset, not "
                    f"{type(inner).__name__}"
                )
            return inner._native_to_run()

        return self.map(pipeline_of)
