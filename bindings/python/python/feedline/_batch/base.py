"""What a batch tells of its rows, wherever its images are."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from feedline._arguments import PathLike
from feedline._native import Batch as NativeBatch
from feedline._native import CudaBatch as NativeCudaBatch

# A notebook's file stores the picture, so it shows only this many images.
_ROWS_IN_A_NOTEBOOK = 36


class Mix(NamedTuple):
    """How one MixUp or CutMix mixed a batch."""

    partners: NDArray[np.int64]
    """For each row, the row that was mixed in."""
    weights: NDArray[np.float32]
    """For each row, the share of its own image."""


class BatchBase:
    """The members that `Batch` and `CudaBatch` share."""

    _native: NativeBatch | NativeCudaBatch

    @property
    def _on_host(self) -> NativeBatch:
        """The native batch that has everything but, perhaps, the images."""
        raise NotImplementedError

    @property
    def layout(self) -> Literal["nchw", "nhwc"]:
        """The order of the images' dimensions."""
        return self._on_host.layout()

    @property
    def names(self) -> list[str]:
        """The name of each row's sample."""
        return self._on_host.names()

    @property
    def indices(self) -> NDArray[np.int64]:
        """Each row's sample's index in its source, whatever was split or shuffled
        since.

        That is its place in a folder's `names`, or its row of a DataFrame. Sources that
        were joined each count from 0. A stream has none, and raises.
        """
        return np.array(self._on_host.indices(), np.int64)

    @property
    def marks(self) -> list[str]:
        """For each row, "original", "padded" or "replaced".

        Only the original rows belong in metrics.
        """
        return self._on_host.marks()

    @property
    def parameters(self) -> list[str]:
        """What was drawn for each row."""
        return self._on_host.parameters()

    @property
    def mixes(self) -> list[Mix]:
        """A `Mix` for each mixing operation of the recipe, in host memory."""
        return [
            Mix(np.array(partners, np.int64), np.array(weights, np.float32))
            for partners, weights in self._on_host.mixes()
        ]

    def save_preview(self, path: PathLike) -> None:
        """Writes the images side by side, with normalization undone.

        Under each are its class and its name. The file has the format that its name
        says, or else is a PNG.
        """
        self._native.save_preview(path)

    def _repr_png_(self) -> bytes:
        """Returns the picture that a notebook shows."""
        return self._native.preview_png(_ROWS_IN_A_NOTEBOOK)
