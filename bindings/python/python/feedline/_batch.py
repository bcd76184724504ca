import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline import _native
from feedline._targets import smoothed, unmixed_targets
from feedline._warnings import warn

# The picture is stored in the notebook's file.
ROWS_IN_A_NOTEBOOK = 36


class Mix(NamedTuple):
    """How one MixUp or CutMix mixed a batch."""

    partners: NDArray[np.int64]
    """For each row, the row that was mixed in."""
    weights: NDArray[np.float32]
    """For each row, the share of its own image."""


class Batch:
    """Augmented samples as one array. It unpacks as `images, labels`.

    `images` is a NumPy array over feedline's own memory, which `torch.from_dlpack` and
    `jax.dlpack.from_dlpack` share too. It may be written to, and stays valid for as long as
    anything refers to it.
    """

    def __init__(self, native: _native.Batch) -> None:
        self._native = native
        self.images: NDArray[Any] = np.asarray(native)
        # The topics that its dataset has warned of, or has no need to.
        self._said: set[str] = set()

    @cached_property
    def labels(self) -> Any:
        """An array if the labels are numbers, or arrays of one shape; None if there are none; or else a list."""
        labels = self._native.labels()
        if all(label is None for label in labels):
            return None
        if all(isinstance(label, int | np.integer) for label in labels):
            return np.array(labels, dtype=np.int64)
        is_numeric = all(isinstance(label, int | float | np.number | np.ndarray) for label in labels)
        return np.array(labels) if is_numeric and len({np.shape(label) for label in labels}) == 1 else labels

    @property
    def layout(self) -> Literal["nchw", "nhwc"]:
        """The order of the images' dimensions."""
        return self._native.layout()

    @property
    def names(self) -> list[str]:
        """Each row's sample's name."""
        return self._native.names()

    @property
    def marks(self) -> list[str]:
        """For each row, "original", or "padded" or "replaced" for one to leave out of metrics."""
        return self._native.marks()

    @property
    def parameters(self) -> list[str]:
        """What was drawn for each row."""
        return self._native.parameters()

    @property
    def mixes(self) -> list[Mix]:
        """One for each mixing operation of the recipe."""
        self._said.add("mixing")
        return [
            Mix(np.array(partners, np.int64), np.array(weights, np.float32))
            for partners, weights in self._native.mixes()
        ]

    @property
    def nbytes(self) -> int:
        """The bytes that its images take."""
        return self.images.nbytes

    def soft_targets(self, classes: int | None = None, *, smoothing: float = 0.0) -> NDArray[Any]:
        """The labels as numbers, mixed as the images were.

        A class index becomes one-hot, and a list of them multi-hot: a float32 for each of `classes`. An array of zeros
        and ones is multi-hot already. Floats keep their shape and type. `smoothing` is the share that is then spread
        evenly over the classes, as in timm and PyTorch.
        """
        targets = unmixed_targets(self._native.labels(), self.names, classes)
        for partners, weights in self.mixes:
            shares = (1 - weights).reshape(-1, *[1] * (targets.ndim - 1))
            targets += (targets[partners] - targets) * shares
        return smoothed(targets, smoothing)

    def save_preview(self, path: str | os.PathLike[str]) -> None:
        """Writes the images side by side, with normalization undone, in the format that the name says, or as a PNG."""
        self._native.save_preview(path)

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        return self._native.preview_png(ROWS_IN_A_NOTEBOOK)

    def __len__(self) -> int:
        return len(self.images)

    def __iter__(self) -> Iterator[Any]:
        self._warn_of_unmixed_labels()
        return iter((self.images, self.labels))

    def _warn_of_unmixed_labels(self) -> None:
        if "mixing" not in self._said and self.mixes and self.labels is not None:
            warn(
                "the recipe mixed these images, and `images, labels = batch` gives the labels unmixed: train on "
                "batch.images and batch.soft_targets(classes), or mix the loss by batch.mixes"
            )

    def __repr__(self) -> str:
        return f"Batch({self.images.shape}, {self.images.dtype})"
