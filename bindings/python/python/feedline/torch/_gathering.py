"""Joins the ranks' rows of one step, in the pipeline's order and without repeats."""

from typing import Any

import torch

from feedline._errors import InvalidError
from feedline.torch._steps import Step
from feedline.torch._tensors import each_tensor

Sharding = dict[str, Any] | None
"""A pass's `world`, and whether each rank's share `is_equal`. None without a shard."""


def world_of(sharding: Sharding) -> int:
    """Among how many ranks the samples are divided."""
    return 1 if sharding is None else int(sharding["world"])


def has_equal_ranks(sharding: Sharding) -> bool:
    """Whether all ranks are known to have batches of the same sizes."""
    return sharding is None or sharding["world"] == 1 or bool(sharding["is_equal"])


def require_equal_ranks(sharding: Sharding) -> None:
    """Refuses a pass in which gathering at each step would hang."""
    if not has_equal_ranks(sharding):
        raise InvalidError(
            "gathering rows needs equal batches on all ranks, or it would hang: shard "
            'with "pad", and use replace_errors for bad samples. The padded and '
            "replaced rows are left out of the result"
        )


def in_pipeline_order(counted: torch.Tensor, rows_of_a_rank: int) -> list[int]:
    """The indices of the `counted` rows, which are listed one rank after another."""
    # A shard deals the samples to the ranks in turn.
    dealt = torch.arange(len(counted)).reshape(-1, rows_of_a_rank).T.flatten()
    indices: list[int] = dealt[counted.cpu().bool()[dealt]].tolist()
    return indices


def gather_rows(tensors: Any, step: Step, sharding: Sharding) -> Any:
    """Joins tensors that have a row for each row of the step's batch."""
    require_equal_ranks(sharding)
    world = world_of(sharding)
    present = torch.from_numpy(step.present)
    count = step.row_count

    def gathered(tensor: torch.Tensor) -> torch.Tensor:
        if tensor.shape[:1] != (count,):
            raise InvalidError(
                f"gather_for_metrics: the batch has {count} rows, but a tensor is "
                f"{tuple(tensor.shape)}"
            )
        if count < len(present):
            # All ranks must send the same shape, so the rows go back to their places.
            full = tensor.new_zeros((len(present), *tensor.shape[1:]))
            full[present] = tensor
            tensor = full
        counted = _joined(torch.from_numpy(step.counted).to(tensor.device), world)
        return _joined(tensor, world)[in_pipeline_order(counted, len(present))]

    return each_tensor(gathered, tensors)


def _joined(tensor: torch.Tensor, world: int) -> torch.Tensor:
    """The tensors of all ranks, one after another."""
    if world == 1:
        return tensor
    has_group = torch.distributed.is_available() and torch.distributed.is_initialized()
    ranks = torch.distributed.get_world_size() if has_group else 1
    if ranks != world:
        raise InvalidError(
            f"gather_for_metrics: the pipeline has {world} shards, but there are "
            f"{ranks} ranks"
        )
    parts = [tensor.new_empty(tensor.shape) for _ in range(world)]
    torch.distributed.all_gather(parts, tensor.contiguous())
    return torch.cat(parts)
