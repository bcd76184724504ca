"""Batches of augmented images, on the host and on a CUDA device."""

from feedline._batch.base import Mix
from feedline._batch.cuda import CudaBatch
from feedline._batch.host import Batch

__all__ = ["Batch", "CudaBatch", "Mix", "Views"]


class Views(list[Batch | CudaBatch]):
    """A batch for each recipe of `augment_views_on`.

    This class tells the adapters that the batches are of the same samples.
    """
