"""The parts of a batch, as frameworks take them."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from feedline._batch import Batch, CudaBatch, Views
from feedline._errors import InvalidError
from feedline._fields import CLASS_KEY, class_of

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
    labels = class_of(_labels_on_host(batch))
    if labels is None:
        # A dict that has no class is refused when its labels are asked for.
        return False
    are_floats = isinstance(labels, np.ndarray) and labels.dtype.kind == "f"
    return not are_floats


def soft_labels(batch: AnyBatch, classes: int) -> Any:
    """Its labels, with `classes` probabilities in the place of each class."""
    targets = batch.soft_targets(classes)
    if isinstance(_labels_on_host(batch), dict):
        return batch.unmixed_labels | {CLASS_KEY: targets}
    return targets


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


def checked_extras(extras: Sequence[str]) -> tuple[str, ...]:
    """An adapter's `extras`, which may be one name."""
    names = (extras,) if isinstance(extras, str) else tuple(extras)
    if not set(names) <= {"name", "index"} or len(set(names)) != len(names):
        raise InvalidError(f'extras may be "name", "index" or both; got {extras!r}')
    return names


def extras_of(batch: AnyBatch, extras: Sequence[str]) -> dict[str, Any]:
    """The rows' names as a list and their indices as an array, if they are asked
    for."""
    return {key: batch.names if key == "name" else batch.indices for key in extras}


def packed(
    parts: Sequence[Any],
    keys: Sequence[str] | None,
    extras: Mapping[str, Any] | None = None,
) -> Any:
    """The parts and then the extras, as a tuple, or with `keys` as a dict.

    A part that is None is left out. In a dict, a label's fields keep their own keys,
    and its class gets the label's.
    """
    extras = extras or {}
    if keys is None:
        return (*(part for part in parts if part is not None), *extras.values())
    entries = []
    for key, part in zip(keys, parts, strict=True):
        fields = part if isinstance(part, dict) else {CLASS_KEY: part}
        for name, column in fields.items():
            entries.append((key if name == CLASS_KEY else name, column))
    named = {}
    for name, column in [*entries, *extras.items()]:
        if name in named:
            raise InvalidError(
                f"the batch would have {name!r} twice: rename that field, or change "
                "keys or extras"
            )
        if column is not None:
            named[name] = column
    return named
