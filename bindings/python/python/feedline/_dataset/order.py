"""The stages that choose a dataset's elements and their order."""

from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from feedline._arguments import listed
from feedline._dataset.base import DatasetBase, T_co
from feedline._errors import InvalidError
from feedline._ranks import RankFinder
from feedline._replay import replayable

if TYPE_CHECKING:
    from feedline._dataset import Dataset

ShardPolicy = Literal["pad", "drop", "uneven"]


class OrderStages(DatasetBase[T_co]):
    @replayable
    def shuffle(self) -> "Dataset[T_co]":
        """Gives a new order each epoch, with no buffer.

        It needs random access, so put it before `skip_errors` and `batch`.
        """
        return self._then(self._native.shuffle)

    @replayable
    def shuffle_buffer(self, size: int, *, intended: bool = False) -> "Dataset[T_co]":
        """Shuffles a stream: keeps `size` elements, and gives a random one of them.

        Unless it is `intended`, a buffer is refused that holds at most half of a source
        that is sorted by class. With shards that shows only during the pass, which ends
        once the few classes of its first 64 samples have all given way to a few others.
        """
        return self._then(self._native.shuffle_buffer, size, intended)

    @replayable
    def repeat(self, count: int | None = None) -> "Dataset[T_co]":
        """Goes through the elements `count` times in one pass, or for ever.

        Each time has fresh draws. After a shuffle, each round shows every element
        before the next begins. Before a shuffle, the rounds are mixed together.
        """
        if count is None:
            return self._then(self._native.repeat_forever)
        return self._then(self._native.repeat, count)

    @replayable
    def repeat_each(self, count: int) -> "Dataset[T_co]":
        """Gives each element `count` times in a row, with fresh draws each time.

        It needs random access. Between a shuffle and a shard, this is timm's repeated
        augmentation. Add `take` to keep the epoch's length.
        """
        return self._then(self._native.repeat_each, count)

    @replayable
    def take(self, count: int) -> "Dataset[T_co]":
        """Keeps the first `count` elements."""
        return self._then(self._native.take, count)

    @replayable
    def skip(self, count: int, *, intended: bool = False) -> "Dataset[T_co]":
        """Drops the first `count` elements. To hold some out, use `split`."""
        return self._then(self._native.skip, count, intended)

    @replayable
    def select(self, indices: ArrayLike, *, intended: bool = False) -> "Dataset[T_co]":
        """Gives the elements at `indices`, in that order."""
        plain = listed(indices)
        if np.asarray(plain).dtype == bool:
            raise InvalidError(
                "select: it takes indices, not a mask: use numpy.flatnonzero(mask)"
            )
        return self._then(self._native.select, plain, intended)

    @replayable
    def sample_weighted(self, weights: ArrayLike, count: int) -> "Dataset[T_co]":
        """Draws `count` elements an epoch, each in proportion to its weight.

        They are drawn with replacement.
        """
        return self._then(self._native.sample_weighted, listed(weights), count)

    @replayable
    def sample_balanced(self, count: int, *, intended: bool = False) -> "Dataset[T_co]":
        """Draws `count` elements an epoch, so that all classes are equally likely.

        They are drawn with replacement. The classes are the source's, or those of
        `assign_classes`. `map_label` drops the source's.
        """
        return self._then(self._native.sample_balanced, count, intended)

    @replayable
    def assign_classes(self, classes: ArrayLike) -> "Dataset[T_co]":
        """Gives each element a class, for stratified splits and balanced sampling."""
        return self._then(self._native.assign_classes, listed(classes))

    @replayable
    def shard(
        self, rank: int, world: int, policy: ShardPolicy, *, intended: bool = False
    ) -> "Dataset[T_co]":
        """Keeps every `world`th element from `rank` on.

        The policies "pad" and "drop" give all ranks equally many.
        """
        return self._then(self._native.shard, rank, world, policy, intended)

    @replayable
    def shard_by_environment(
        self,
        policy: ShardPolicy = "pad",
        *,
        across_tasks: bool | None = None,
        intended: bool = False,
    ) -> "Dataset[T_co]":
        """Shards as torch.distributed, jax.distributed, torchrun or Lightning says.

        Without any of them, this process is the only rank. They are asked when a pass
        starts, so the pipeline may be built first. The tasks of SLURM or Open MPI may
        be independent runs, so for them `across_tasks` must say whether they are ranks.
        """
        finder = RankFinder(across_tasks)
        rank = finder.rank()
        sharded = self.shard(rank.number, rank.world, policy, intended=intended)
        sharded._ranks[finder] = rank
        return sharded
