"""Checks that the ranks of a group divide the same samples in the same order."""

import os

from feedline import _native
from feedline._errors import InvalidError
from feedline._ranks.groups import Rank, first_offer

# For each pipeline's name, the orders that this process has sharded, in turn.
_ORDERS: dict[int, list[int]] = {}


def check_among_ranks(pipeline: _native.Pipeline, rank: Rank) -> None:
    """Refuses a pass that would repeat or lose samples in the running group.

    It waits for no other rank, so the one that comes later raises.
    """
    pipeline.check_among(rank.world)
    shared = pipeline.shared_order(rank.world)
    if shared is None:
        return
    name, order = shared
    orders = _ORDERS.setdefault(name, [])
    if order not in orders:
        orders.append(order)

    # All ranks go through their seeds or folds in the same sequence, so the key has the
    # order's turn. It also has the restart, after which the seeds may be others.
    restart = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0")
    key = f"feedline/{restart}/{name}/{orders.index(order)}"
    if first_offer(key, str(order)) != str(order):
        raise InvalidError(
            f"shard: rank {rank.number} has another seed, or other samples, than "
            "another rank, so the shares would overlap and miss samples: give all "
            "ranks the same seed, since each sample has its own draws anyway. If it "
            "is meant, pass intended=True to the shard"
        )
