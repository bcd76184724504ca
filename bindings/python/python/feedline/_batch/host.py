"""Batches in host memory."""

import copy
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from feedline._batch.base import BatchBase
from feedline._errors import InvalidError
from feedline._fields import CLASS_KEY, are_dicts, classes_in, collated, plain
from feedline._native import Batch as NativeBatch
from feedline._targets import unmixed_targets

_INTEGERS = (int, np.integer)
_NUMERIC = (int, float, np.number, np.ndarray)


class Batch(BatchBase):
    """Augmented samples as one array. It unpacks as `images, labels`.

    `images` is a NumPy array over feedline's own memory, which `torch.from_dlpack` and
    `jax.dlpack.from_dlpack` share too. It may be written to, and stays valid for as
    long as anything refers to it.

    With pickle's protocol 5, the images are a buffer that is copied on neither side.
    """

    _native: NativeBatch

    def __init__(self, native: NativeBatch) -> None:
        self._native = native
        self.images: NDArray[Any] = np.asarray(native)

    @property
    def _on_host(self) -> NativeBatch:
        return self._native

    @cached_property
    def labels(self) -> Any:
        """The rows' labels.

        They are an array if they are numbers, or arrays of one shape. They are None if
        there are none, and otherwise a list. After MixUp or CutMix they are mixed as
        the images were, for which class indices need `soft_targets`.

        Dicts become one dict, with a column for each key: int64 for integers, float32
        for floats, or else a list. Only the one under "label" is mixed.
        """
        if not self.mixes or self.unmixed_labels is None:
            return self.unmixed_labels
        # A dict without a class has an error of its own.
        self._class_of_each_row()
        try:
            return self._beside_fields(self.soft_targets())
        except InvalidError:
            raise InvalidError(
                "the recipe mixes images, so their labels must be mixed too: train on "
                "batch.images and batch.soft_targets(classes), or mix the loss "
                "yourself, by batch.mixes and batch.unmixed_labels"
            ) from None

    @cached_property
    def unmixed_labels(self) -> Any:
        """As `labels`, but each row has its own sample's, whatever was mixed in."""
        # The two usual cases make no Python object for each row.
        indices = self._native.class_indices()
        if indices is not None:
            return np.frombuffer(indices, np.int64)
        if self._native.is_unlabelled():
            return None

        labels = self._label_of_each_row()
        if are_dicts(labels):
            return collated(labels, self.names)
        if all(isinstance(label, _INTEGERS) for label in labels):
            return np.array(labels, dtype=np.int64)
        if not all(isinstance(label, _NUMERIC) for label in labels):
            return labels
        shapes = {np.shape(label) for label in labels}
        return np.array(labels) if len(shapes) == 1 else labels

    @property
    def nbytes(self) -> int:
        """The bytes that its images take."""
        return self.images.nbytes

    def soft_targets(
        self, classes: int | None = None, *, smoothing: float = 0.0
    ) -> NDArray[Any]:
        """Returns the labels as numbers, mixed as the images were.

        A class index becomes one-hot, and a list of them multi-hot: a float32 for each
        of `classes`. An array of zeros and ones is multi-hot already. Floats keep their
        shape and type. `smoothing` is the share that is then spread evenly over the
        classes, as in timm and PyTorch. Of a dict, it takes the "label".
        """
        targets = unmixed_targets(self._class_of_each_row(), self.names, classes)
        if smoothing != 0 and targets.ndim != 2:
            raise InvalidError(
                "soft_targets: smoothing needs a number for each class, and these "
                "labels are not such rows"
            )
        # The library mixes and smooths these two types.
        precise = targets.astype(np.float64 if targets.itemsize > 4 else np.float32)
        self._native.finish_targets(precise, smoothing)
        return precise.astype(targets.dtype, copy=False)

    def __len__(self) -> int:
        return len(self.images)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.images, self.labels))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Batch":
        # The native batch is shared: users can change only what is in the attributes.
        twin = Batch(self._native)
        for name, value in vars(self).items():
            if name != "_native":
                vars(twin)[name] = copy.deepcopy(value, memo)
        return twin

    def __reduce__(self) -> tuple[Any, ...]:
        attributes = dict(vars(self))
        del attributes["_native"]
        values = np.asarray(self._native)
        # The user may have put anything in the place of the images.
        if _have_one_form(self.images, values):
            values = attributes.pop("images")
        return _unpickled, (*self._native.pack(), values), attributes

    def _label_of_each_row(self) -> list[Any]:
        return [plain(label) for label in self._native.labels()]

    def _class_of_each_row(self) -> list[Any]:
        labels = self._label_of_each_row()
        return classes_in(labels, self.names) if are_dicts(labels) else labels

    def _beside_fields(self, targets: NDArray[Any]) -> Any:
        """The targets or, if the labels are dicts, those with them as the class."""
        if not isinstance(self.unmixed_labels, dict):
            return targets
        return self.unmixed_labels | {CLASS_KEY: targets.astype(np.float32, copy=False)}

    def __repr__(self) -> str:
        return f"Batch({self.images.shape}, {self.images.dtype})"


def _have_one_form(images: Any, values: NDArray[Any]) -> bool:
    if type(images) is not np.ndarray:
        return False
    return bool(images.shape == values.shape and images.dtype == values.dtype)


def _unpickled(
    packed: bytes, labels: list[tuple[int, Any]], values: NDArray[Any]
) -> Batch:
    """Stored pickles call this by its name."""
    # This copies only a buffer that has come read-only, or at an odd address.
    values = np.require(values, requirements=["C_CONTIGUOUS", "ALIGNED", "WRITEABLE"])
    return Batch(NativeBatch.unpack(packed, labels, values.reshape(-1).view(np.uint8)))
