"""Which rank of how many this process is, which a launcher may say only after the pipeline is built."""

import contextlib
import os
import sys
from typing import NamedTuple

from feedline import _native
from feedline._errors import InvalidError

# Open MPI comes first: started in a SLURM job, its tasks inherit the variables of their node.
_SCHEDULERS = [
    ("Open MPI", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("SLURM", "SLURM_PROCID", "SLURM_NTASKS"),
]
_STORE_TIMEOUT_MS = 60_000
# For each pipeline's name, the orders that this process has sharded, in turn.
_ORDERS: dict[int, list[int]] = {}


class Seat(NamedTuple):
    rank: int
    world: int


def _number(variable: str) -> int | None:
    text = os.environ.get(variable)
    try:
        return None if text is None else int(text)
    except ValueError:
        raise InvalidError(f"the environment variable {variable} is {text!r}, not a number") from None


def _seat_in_torch() -> Seat | None:
    group = sys.modules.get("torch.distributed")
    if group and group.is_available() and group.is_initialized() and group.get_world_size() > 1:
        return Seat(group.get_rank(), group.get_world_size())
    return None


def _seat_in_jax() -> Seat | None:
    jax = sys.modules.get("jax")
    # Older releases cannot say whether a group runs, and asking for the count would start the backend.
    if jax and getattr(jax.distributed, "is_initialized", bool)() and jax.process_count() > 1:
        return Seat(jax.process_index(), jax.process_count())
    return None


def seat_in_framework() -> Seat | None:
    """In a running group of several processes. A framework that is not imported has none."""
    return _seat_in_torch() or _seat_in_jax()


def _seat_from_launcher() -> Seat | None:
    rank, world = _number("RANK"), _number("WORLD_SIZE")
    if world is None:
        return Seat(rank, 1) if rank else None
    if rank is not None:
        return Seat(rank, world)
    # Lightning numbers the nodes and a node's processes, but does not say how many of those a node has.
    local_rank, node, node_size = _number("LOCAL_RANK"), _number("NODE_RANK"), _number("LOCAL_WORLD_SIZE")
    if local_rank is None:
        return None
    if node == 0 or node_size == world:
        return Seat(local_rank, world)
    if node is not None and node_size is not None:
        return Seat(node * node_size + local_rank, world)
    return None


def _task_of_scheduler() -> tuple[str, Seat] | None:
    for scheduler, rank_variable, world_variable in _SCHEDULERS:
        rank, world = _number(rank_variable), _number(world_variable)
        if rank is not None and world is not None and world > 1:
            return scheduler, Seat(rank, world)
    return None


def share_the_host() -> None:
    """Tells the division of cores of a world that no variable may show. A rank of JAX's is usually a whole host."""
    if seat := _seat_in_torch():
        _native.set_world(*seat)


def check_among_ranks(pipeline: _native.Pipeline, seat: Seat) -> None:
    """Before a pass: refuses what would repeat or lose samples in the running group. It waits for no other rank."""
    pipeline.check_among(seat.world)
    shared = pipeline.shared_order(seat.world)
    if shared is None:
        return
    name, order = shared
    orders = _ORDERS.setdefault(name, [])
    if order not in orders:
        orders.append(order)
    # All ranks go through their seeds or folds in the same sequence, and a restarted job may have other seeds.
    key = f"feedline/{os.environ.get('TORCHELASTIC_RESTART_COUNT', 0)}/{name}/{orders.index(order)}"
    if _first_told(key, str(order)) != str(order):
        raise InvalidError(
            f"shard: rank {seat.rank} has another seed, or other samples, than another rank, so the shares would "
            "overlap and miss samples: give all ranks the same seed, since each sample has its own draws anyway. "
            "If it is meant, pass intended=True to the shard"
        )


def _first_told(key: str, value: str) -> str:
    """Offers a value to the group's store, and returns the one that any rank offered first."""
    if _seat_in_torch():
        store = sys.modules["torch.distributed"].distributed_c10d._get_default_store()
        return str(store.compare_set(key, "", value).decode())
    client = sys.modules["jax._src.distributed"].global_state.client
    # JAX's store refuses a second value for a key.
    with contextlib.suppress(RuntimeError):
        client.key_value_set(key, value)
    return str(client.blocking_key_value_get(key, _STORE_TIMEOUT_MS))


class Seating:
    """One call of `shard_by_environment`. It keeps what it was told, unless a framework's group says otherwise."""

    def __init__(self, across_tasks: bool | None) -> None:
        self._across_tasks = across_tasks
        self.told: Seat | None = None

    def seat(self) -> Seat:
        """What is known so far. Until it is told, it is the first rank, which is enough to know a length."""
        self.told = seat_in_framework() or self.told or _seat_from_launcher()
        if self.told is None and self._across_tasks and (task := _task_of_scheduler()):
            self.told = task[1]
        world = _number("WORLD_SIZE")
        return self.told or Seat(0, 1 if world is None else world)

    def check(self) -> None:
        """Before a pass, in which a guess would give several ranks the same samples."""
        world = self.seat().world
        if self.told is not None:
            return
        if world > 1:
            raise InvalidError(
                f"shard_by_environment: WORLD_SIZE is {world}, but nothing says which rank this is: set RANK, start "
                "torch.distributed before the first pass, or under SLURM or Open MPI pass across_tasks=True"
            )
        if self._across_tasks is None and (task := _task_of_scheduler()):
            scheduler, seat = task
            raise InvalidError(
                f"shard_by_environment: this is {scheduler}'s task {seat.rank} of {seat.world}: pass across_tasks=True "
                "if the tasks train together and share the samples, or False if they are independent and each gets all"
            )
