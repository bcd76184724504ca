"""The rank for `shard_by_environment`, which may be known only after it is called."""

import os

from feedline._errors import InvalidError
from feedline._ranks.groups import Rank, rank_in_group

# Open MPI comes first: started in a SLURM job, its tasks inherit their node's variables.
_SCHEDULERS = [
    ("Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("SLURM", "SLURM_PROCID", "SLURM_NTASKS"),
]


def _number(variable: str) -> int | None:
    text = os.environ.get(variable)
    try:
        return None if text is None else int(text)
    except ValueError:
        raise InvalidError(
            f"the environment variable {variable} is {text!r}, not a number"
        ) from None


def _rank_from_launcher() -> Rank | None:
    rank, world = _number("RANK"), _number("WORLD_SIZE")
    if world is None:
        return Rank(rank, 1) if rank else None
    if rank is not None:
        return Rank(rank, world)
    local_rank, node, node_size = (
        _number("LOCAL_RANK"),
        _number("NODE_RANK"),
        _number("LOCAL_WORLD_SIZE"),
    )
    if local_rank is None:
        return None
    if node == 0 or node_size == world:
        return Rank(local_rank, world)
    if node is not None and node_size is not None:
        return Rank(node * node_size + local_rank, world)
    return None


def _task_of_scheduler() -> tuple[str, Rank] | None:
    for scheduler, rank_variable, world_variable in _SCHEDULERS:
        rank, world = _number(rank_variable), _number(world_variable)
        if rank is not None and world is not None and world > 1:
            return scheduler, Rank(rank, world)
    return None


class RankFinder:
    """Finds the rank for one call of `shard_by_environment`.

    It keeps the first rank that it finds, unless a framework's group says otherwise.
    """

    def __init__(self, across_tasks: bool | None) -> None:
        self._across_tasks = across_tasks
        self.found: Rank | None = None

    def rank(self) -> Rank:
        """The rank so far. Until one is found it is 0, which serves for a length."""
        self.found = rank_in_group() or self.found or _rank_from_launcher()
        if self.found is None and self._across_tasks and (task := _task_of_scheduler()):
            self.found = task[1]
        world = _number("WORLD_SIZE")
        return self.found or Rank(0, 1 if world is None else world)

    def check(self) -> None:
        """Refuses a pass in which a guess would give several ranks the same samples."""
        world = self.rank().world
        if self.found is not None:
            return
        if world > 1:
            raise InvalidError(
                f"shard_by_environment: WORLD_SIZE is {world}, but nothing says which "
                "rank this is: set RANK, start torch.distributed before the first "
                "pass, or under SLURM or Open MPI pass across_tasks=True"
            )
        if self._across_tasks is None and (task := _task_of_scheduler()):
            scheduler, rank = task
            raise InvalidError(
                f"shard_by_environment: this is {scheduler}'s task {rank.number} of "
                f"{rank.world}: pass across_tasks=True if the tasks train together and "
                "share the samples, or False if they are independent and each gets all"
            )
