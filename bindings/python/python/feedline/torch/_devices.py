"""PyTorch's devices, as the hand-off to CUDA needs them."""

import torch


def with_index(device: torch.device | None) -> torch.device | None:
    """Says which card a plain "cuda" means at this moment."""
    if device is not None and device.type == "cuda" and device.index is None:
        return torch.device("cuda", torch.cuda.current_device())
    return device


def cuda_index_of(device: torch.device | None) -> int | None:
    """The index of a device that `with_index` has given, if it is CUDA's."""
    # On AMD's cards, PyTorch's "cuda" is not CUDA.
    if device is None or device.type != "cuda" or torch.version.hip:
        return None
    return int(device.index)
