"""The stages that join datasets, and those that group and ungroup elements."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeVar

from numpy.typing import ArrayLike

from feedline._arguments import expect, listed
from feedline._dataset.base import DatasetBase, T_co
from feedline._errors import InvalidError
from feedline._native import Pipeline
from feedline._replay import replayable

if TYPE_CHECKING:
    from feedline._dataset import Dataset

U = TypeVar("U")


class CombiningStages(DatasetBase[T_co]):
    @replayable
    def concat(
        self, other: "Dataset[U]", *, intended: bool = False
    ) -> "Dataset[T_co | U]":
        """Gives these elements, and then those of `other`.

        Their sources must give each class the same label. To join thousands in linear
        time, add each to the end.
        """
        theirs = _pipeline_of(other, "concat takes a feedline.Dataset")
        return self._then(self._native.concat, theirs, intended)

    @staticmethod
    def mix(
        datasets: "Iterable[Dataset[U]]", weights: ArrayLike, *, intended: bool = False
    ) -> "Dataset[U]":
        """Gives elements of all the datasets in a random order, in these proportions.

        An epoch is as long as the datasets together. One whose share is less than its
        length gives other elements in each epoch. One whose share is more gives all its
        elements before it repeats any. They all need random access, and their sources
        must give each class the same label.

        Each has its share to within one sample, and a repeat gets new draws. The result
        has a length and random access, so it shards and resumes as a folder does.
        """
        # A dataset is iterable too, and its elements would be taken for the datasets.
        if isinstance(datasets, DatasetBase):
            raise TypeError(
                "mix takes a list of datasets: Dataset.mix([a, b], weights)"
            )
        parts = list(datasets)
        if not parts:
            raise InvalidError("mix: it needs at least one dataset")
        for part in parts:
            _pipeline_of(part, "mix takes a list of feedline.Dataset")
        joined = parts[0]
        for part in parts[1:]:
            joined = joined.concat(part, intended=intended)
        return joined._mixing_parts(weights, *parts)

    def _mixing_parts(self, weights: ArrayLike, *parts: "Dataset[U]") -> "Dataset[U]":
        lengths = [part._native.length() or 0 for part in parts]
        mixed = self._then(self._native.mix, lengths, listed(weights))
        # The parts are recorded, since their lengths change if the rank does.
        mixed._made_by(CombiningStages._mixing_parts, self, listed(weights), *parts)
        return mixed

    @replayable
    def switch_at_epoch(
        self, epoch: int, later: "Dataset[U]", *, intended: bool = False
    ) -> "Dataset[T_co | U]":
        """Gives these elements before `epoch`, and those of `later` from then on.

        Later epochs may have larger images, say. Build both on one dataset, and they
        share its caches and indexes. They must have the same seed and shard. Each
        shuffles and draws as it does alone. If their batch sizes differ, the length is
        unknown.
        """
        advice = "switch_at_epoch takes the feedline.Dataset of the later epochs"
        theirs = _pipeline_of(later, advice)
        return self._then(self._native.switch_at_epoch, epoch, theirs, intended)

    @replayable
    def zip(
        self, other: "Dataset[U]", *, intended: bool = False
    ) -> "Dataset[tuple[T_co, U]]":
        """Pairs these elements with those of `other`, until either ends.

        Each side shuffles and draws by itself.
        """
        theirs = _pipeline_of(other, "zip takes a feedline.Dataset")
        return self._then(self._native.zip, theirs, intended)

    @replayable
    def batch(
        self, size: int, *, drop_remainder: bool = False
    ) -> "Dataset[list[T_co]]":
        """Groups consecutive elements into lists of `size`."""
        return self._then(self._native.batch, size, drop_remainder=bool(drop_remainder))

    @replayable
    def unbatch(self: "CombiningStages[Iterable[U]]") -> "Dataset[U]":
        """Gives the items of each list one by one."""
        return self._then(self._native.unbatch)


def _pipeline_of(dataset: object, advice: str) -> Pipeline:
    return expect(dataset, DatasetBase, advice)._native
