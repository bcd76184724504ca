"""The running process group of `torch.distributed` or `jax.distributed`.

Nothing here imports a framework, since one that is not imported has no group.
"""

import contextlib
import sys
from typing import Any, NamedTuple

from feedline import _native

_STORE_TIMEOUT_MS = 60_000


class Rank(NamedTuple):
    """One of `world` processes that train together."""

    number: int
    world: int


def rank_in_group() -> Rank | None:
    """This process's rank, if a framework runs a group of several."""
    return _rank_in_torch() or _rank_in_jax()


def share_the_host() -> None:
    """Has the cores divided among PyTorch's ranks, which no variable may show.

    JAX's are left out, because each of them usually has a whole host.
    """
    rank = _rank_in_torch()
    if rank is not None:
        _native.set_world(rank.number, rank.world)


def first_offer(key: str, value: str) -> str:
    """Offers a value to the group's store, and returns the first that any rank offered.

    It waits for no other rank.
    """
    if _rank_in_torch() is not None:
        return str(_torch_store().compare_set(key, "", value).decode())
    store = _jax_store()
    # JAX's store refuses a second value for a key.
    with contextlib.suppress(RuntimeError):
        store.key_value_set(key, value)
    return str(store.blocking_key_value_get(key, _STORE_TIMEOUT_MS))


def _rank_in_torch() -> Rank | None:
    group = sys.modules.get("torch.distributed")
    if group is None or not group.is_available() or not group.is_initialized():
        return None
    if group.get_world_size() == 1:
        return None
    return Rank(group.get_rank(), group.get_world_size())


def _rank_in_jax() -> Rank | None:
    jax = sys.modules.get("jax")
    # Without a group, asking for the count would start JAX's backend.
    if jax is None or not _has_jax_group(jax) or jax.process_count() == 1:
        return None
    return Rank(jax.process_index(), jax.process_count())


def _has_jax_group(jax: Any) -> bool:
    if hasattr(jax.distributed, "is_initialized"):
        return bool(jax.distributed.is_initialized())
    # JAX 0.4 has no public way to ask.
    return _jax_store() is not None


# Private interfaces of PyTorch and JAX. Neither has a public way to its group's store.


def _torch_store() -> Any:
    return sys.modules["torch.distributed"].distributed_c10d._get_default_store()


def _jax_store() -> Any:
    return sys.modules["jax._src.distributed"].global_state.client
