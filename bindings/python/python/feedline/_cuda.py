"""Batches in a CUDA device's memory."""

import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal

import numpy as np

from feedline import _native
from feedline._batch import ROWS_IN_A_NOTEBOOK, Batch, Mix
from feedline._native import CudaArray
from feedline._warnings import warn


class CudaBatch:
    """A `Batch` whose `images`, and `labels` if they are numbers, are on the card. It unpacks as `images, labels`."""

    def __init__(self, native: _native.CudaBatch) -> None:
        self._native, self._rest = native, Batch(native.without_images())
        self.images: CudaArray = native.images()
        for text in native.take_warnings():
            warn(text, RuntimeWarning)

    @cached_property
    def labels(self) -> Any:
        """A `CudaArray` where a `Batch` has an array."""
        if not self.mixes or self._rest.labels is None:
            return self.unmixed_labels
        return self.soft_targets()

    @cached_property
    def unmixed_labels(self) -> Any:
        """As `labels`, with each row's own sample's label, whatever was mixed into its image."""
        classes = self._native.classes()
        if classes is not None:
            return classes
        labels = self._rest.unmixed_labels
        return self._native.upload(labels) if isinstance(labels, np.ndarray) and labels.dtype.kind in "biuf" else labels

    @property
    def layout(self) -> Literal["nchw", "nhwc"]:
        """The order of the images' dimensions."""
        return self._rest.layout

    @property
    def names(self) -> list[str]:
        """Each row's sample's name."""
        return self._rest.names

    @property
    def marks(self) -> list[str]:
        """For each row, "original", or "padded" or "replaced" for one to leave out of metrics."""
        return self._rest.marks

    @property
    def parameters(self) -> list[str]:
        """What was drawn for each row."""
        return self._rest.parameters

    @property
    def mixes(self) -> list[Mix]:
        """One for each mixing operation of the recipe, on the host."""
        return self._rest.mixes

    @property
    def nbytes(self) -> int:
        """The bytes that its images take."""
        return self.images.nbytes

    def soft_targets(self, classes: int | None = None, *, smoothing: float = 0.0) -> CudaArray:
        """As `Batch.soft_targets`, on the card."""
        return self._native.upload(self._rest.soft_targets(classes, smoothing=smoothing))

    def save_preview(self, path: str | os.PathLike[str]) -> None:
        """Writes the images side by side, with normalization undone, in the format that the name says, or as a PNG."""
        self._native.save_preview(path)

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        return self._native.preview_png(ROWS_IN_A_NOTEBOOK)

    def __len__(self) -> int:
        return len(self.images)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.images, self.labels))

    def __repr__(self) -> str:
        return f"CudaBatch({self.images.shape}, {self.images.dtype})"
