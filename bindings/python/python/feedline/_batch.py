import copy
import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline import _native
from feedline._errors import InvalidError
from feedline._targets import smoothed, unmixed_targets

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

    @cached_property
    def labels(self) -> Any:
        """An array if the labels are numbers, or arrays of one shape; None if there are none; or else a list.

        After MixUp or CutMix they are mixed as the images were. Class indices then need `soft_targets`.
        """
        if not self.mixes or self.unmixed_labels is None:
            return self.unmixed_labels
        try:
            return self.soft_targets()
        except InvalidError:
            raise InvalidError(
                "the recipe mixes images, so their labels must be mixed too: train on batch.images and "
                "batch.soft_targets(classes), or mix the loss yourself, by batch.mixes and batch.unmixed_labels"
            ) from None

    @cached_property
    def unmixed_labels(self) -> Any:
        """As `labels`, with each row's own sample's label, whatever was mixed into its image."""
        labels = self._label_of_each_row()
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
        targets = unmixed_targets(self._label_of_each_row(), self.names, classes)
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
        return iter((self.images, self.labels))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Batch":
        twin = Batch(self._native)
        vars(twin).update({name: copy.deepcopy(part, memo) for name, part in vars(self).items() if name != "_native"})
        return twin

    def _label_of_each_row(self) -> list[Any]:
        """A tensor becomes an array or, if it has no dimensions, a number."""
        return [np.asarray(label)[()] if hasattr(label, "__dlpack__") else label for label in self._native.labels()]

    def __repr__(self) -> str:
        return f"Batch({self.images.shape}, {self.images.dtype})"
