"""The rank for `shard_by_environment`, which may be known only after it is called."""

from feedline._errors import InvalidError
from feedline._native import Launch
from feedline._ranks.groups import Rank, rank_in_group


class RankFinder:
    """Finds the rank for one call of `shard_by_environment` or `stream_for_rank`.

    It keeps the first rank that it finds, unless a framework's group says otherwise.
    """

    def __init__(
        self, across_tasks: bool | None, caller: str = "shard_by_environment"
    ) -> None:
        self._caller = caller
        self._across_tasks = across_tasks
        self.found: Rank | None = None

    def rank(self) -> Rank:
        """The rank so far. Until one is found it is 0, which serves for a length."""
        launch = Launch()
        self.found = rank_in_group() or self.found or self._rank_in(launch)
        return self.found or Rank(0, 1 if launch.world is None else launch.world)

    def _rank_in(self, launch: Launch) -> Rank | None:
        if launch.rank is not None:
            return Rank(*launch.rank)
        if self._across_tasks and launch.task is not None:
            _, number, world = launch.task
            return Rank(number, world)
        return None

    def check(self) -> None:
        """Refuses a pass in which a guess would give several ranks the same samples."""
        world = self.rank().world
        if self.found is not None:
            return
        if world > 1:
            raise InvalidError(
                f"{self._caller}: WORLD_SIZE is {world}, but nothing says which "
                "rank this is: set RANK, start torch.distributed before the first "
                "pass, or under SLURM or Open MPI pass across_tasks=True"
            )
        task = Launch().task
        if self._across_tasks is None and task is not None:
            scheduler, number, tasks = task
            raise InvalidError(
                f"{self._caller}: this is {scheduler}'s task {number} of "
                f"{tasks}: pass across_tasks=True if the tasks train together and "
                "share the samples, or False if they are independent and each gets all"
            )
