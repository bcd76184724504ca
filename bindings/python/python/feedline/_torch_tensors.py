"""Batches as tensors, and their rows across ranks."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import torch

from feedline._adapter import AnyBatch
from feedline._errors import InvalidError


def each_tensor(function: Callable[[torch.Tensor], Any], nested: Any) -> Any:
    """Tuples, lists and dicts like `nested`, with what `function` makes of each tensor."""
    if isinstance(nested, torch.Tensor):
        return function(nested)
    if isinstance(nested, Mapping):
        return {key: each_tensor(function, part) for key, part in nested.items()}
    if isinstance(nested, tuple | list):
        parts = [each_tensor(function, part) for part in nested]
        return type(nested)(*parts) if hasattr(nested, "_fields") else type(nested)(parts)
    return nested


def tensors_of(batch: AnyBatch, targets: Any, rows: np.ndarray[Any, Any] | None) -> tuple[torch.Tensor, Any]:
    """The images and targets, sharing the batch's memory unless only some `rows` are wanted."""
    images = torch.from_dlpack(batch.images)
    if hasattr(targets, "__dlpack__"):
        targets = torch.from_dlpack(targets)
    if rows is not None:
        wanted = rows.tolist()
        images = images[wanted]
        if targets is not None:
            targets = [targets[row] for row in wanted] if isinstance(targets, list) else targets[wanted]
    return images.permute(0, 3, 1, 2) if batch.layout == "nhwc" else images, targets


def from_all_ranks(tensor: torch.Tensor) -> list[torch.Tensor]:
    if not (torch.distributed.is_available() and torch.distributed.is_initialized()):
        return [tensor]
    parts = [tensor.new_empty(tensor.shape) for _ in range(torch.distributed.get_world_size())]
    torch.distributed.all_gather(parts, tensor.contiguous())
    return parts


def require_equal_ranks(sharding: dict[str, Any] | None) -> None:
    if sharding is not None and sharding["world"] > 1 and not sharding["is_equal"]:
        raise InvalidError(
            'gathering rows needs equal batches on all ranks, or it would hang: shard with "pad", and use '
            "replace_errors for bad samples. The padded and replaced rows are left out of the result"
        )


def gather_rows(tensors: Any, originals: np.ndarray[Any, Any] | None, sharding: dict[str, Any] | None) -> Any:
    """`originals` is None for a batch that a Python function made, which has no marks."""
    require_equal_ranks(sharding)
    world = 1 if sharding is None else sharding["world"]

    def joined(tensor: torch.Tensor) -> torch.Tensor:
        if world == 1:
            return tensor
        parts = from_all_ranks(tensor)
        if len(parts) != world:
            raise InvalidError(f"gather_for_metrics: the pipeline has {world} shards, but there are {len(parts)} ranks")
        # A shard deals the samples to the ranks in turn.
        return torch.stack(parts, 1).flatten(0, 1)

    def gathered(tensor: torch.Tensor) -> torch.Tensor:
        if originals is None:
            return joined(tensor)
        if tensor.shape[:1] != originals.shape:
            shape = tuple(tensor.shape)
            raise InvalidError(f"gather_for_metrics: the batch has {len(originals)} rows, but a tensor is {shape}")
        return joined(tensor)[joined(torch.from_numpy(originals).to(tensor.device))]

    return each_tensor(gathered, tensors)
