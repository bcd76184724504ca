"""Batches in a CUDA device's memory."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from feedline._batch.base import BatchBase
from feedline._batch.host import Batch
from feedline._fields import each_field
from feedline._native import Batch as NativeBatch
from feedline._native import CudaArray
from feedline._native import CudaBatch as NativeCudaBatch
from feedline._warnings import warn

# NumPy's kinds of values that DLPack can carry: booleans, integers and floats.
_DLPACK_KINDS = "biuf"


class CudaBatch(BatchBase):
    """As a `Batch`, with its `images` on the card. It unpacks as `images, labels`.

    Labels that are numbers are on the card too.
    """

    _native: NativeCudaBatch

    def __init__(self, native: NativeCudaBatch) -> None:
        self._native = native
        # Everything but the images, on the host.
        self._rest = Batch(native.without_images())
        self.images: CudaArray = native.images()
        for text in native.take_warnings():
            warn(text, RuntimeWarning)

    @property
    def _on_host(self) -> NativeBatch:
        return self._rest._native

    @cached_property
    def labels(self) -> Any:
        """As `Batch.labels`, with a `CudaArray` in place of an array."""
        if not self.mixes or self._rest.labels is None:
            return self.unmixed_labels
        return each_field(self._uploaded, self._rest.labels)

    @cached_property
    def unmixed_labels(self) -> Any:
        """As `labels`, but each row has its own sample's, whatever was mixed in."""
        # Class indices were uploaded with the images.
        classes = self._native.classes()
        if classes is not None:
            return classes
        return each_field(self._uploaded, self._rest.unmixed_labels)

    def _uploaded(self, column: Any) -> Any:
        """Puts an array of numbers on the card, and leaves anything else as it is."""
        if isinstance(column, np.ndarray) and column.dtype.kind in _DLPACK_KINDS:
            return self._native.upload(column)
        return column

    @property
    def nbytes(self) -> int:
        """The bytes that its images take."""
        return self.images.nbytes

    def soft_targets(
        self, classes: int | None = None, *, smoothing: float = 0.0
    ) -> CudaArray:
        """As `Batch.soft_targets`, on the card."""
        targets = self._rest.soft_targets(classes, smoothing=smoothing)
        return self._native.upload(targets)

    def __len__(self) -> int:
        return len(self.images)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.images, self.labels))

    def __repr__(self) -> str:
        return f"CudaBatch({self.images.shape}, {self.images.dtype})"
