"""What the adapters of all frameworks share."""

from feedline._adapter.base import Adapter
from feedline._adapter.marks import Purpose, originals
from feedline._adapter.parts import (
    AnyBatch,
    checked_keys,
    expect_batch,
    has_labels,
    mixes_classes,
    packed,
)
from feedline._adapter.versions import refuse_old_version

__all__ = [
    "Adapter",
    "AnyBatch",
    "Purpose",
    "checked_keys",
    "expect_batch",
    "has_labels",
    "mixes_classes",
    "originals",
    "packed",
    "refuse_old_version",
]
