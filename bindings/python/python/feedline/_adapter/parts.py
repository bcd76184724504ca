"""The parts of a batch, as frameworks take them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from feedline._batch import Batch, CudaBatch, Views
from feedline._errors import InvalidError

AnyBatch = Batch | CudaBatch


def expect_batch(element: object) -> AnyBatch:
    """Returns the element if it is one batch, and otherwise says what is missing."""
    if isinstance(element, Views):
        raise InvalidError(
            "this adapter takes one view: for several, loop over the dataset, or use "
            "feedline.torch"
        )
    if not isinstance(element, AnyBatch):
        raise InvalidError(
            f"the elements are {type(element).__name__}s, not batches: end with "
            "augment_on or collate"
        )
    return element


def has_labels(batch: AnyBatch) -> bool:
    """Whether its samples are labelled."""
    return _labels_on_host(batch) is not None


def mixes_classes(batch: AnyBatch) -> bool:
    """Whether its labels must be mixed, and need the number of classes for that."""
    if not batch.mixes or not has_labels(batch):
        return False
    labels = _labels_on_host(batch)
    are_floats = isinstance(labels, np.ndarray) and labels.dtype.kind == "f"
    return not are_floats


def _labels_on_host(batch: AnyBatch) -> Any:
    on_host = batch._rest if isinstance(batch, CudaBatch) else batch
    return on_host.unmixed_labels


def checked_keys(keys: Sequence[str] | None, count: int) -> tuple[str, ...] | None:
    """An adapter's `keys`, for a batch of `count` parts."""
    if keys is None:
        return None
    if isinstance(keys, str) or len(keys) != count or len(set(keys)) != count:
        raise InvalidError(
            f"keys must be {count} different names, one for each part of a batch; "
            f"got {keys!r}"
        )
    return tuple(keys)


def packed(parts: Sequence[Any], keys: Sequence[str] | None) -> Any:
    """The parts as a tuple, or with `keys` as a dict. Any that is None is left out."""
    if keys is None:
        return tuple(part for part in parts if part is not None)
    named = zip(keys, parts, strict=True)
    return {key: part for key, part in named if part is not None}
