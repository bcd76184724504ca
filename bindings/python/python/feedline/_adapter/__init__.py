"""What the adapters of all frameworks share."""

from feedline._adapter.base import Adapter, warn_if_left_on_host, warn_of_slow_copy
from feedline._adapter.marks import Purpose, originals
from feedline._adapter.parts import (
    AnyBatch,
    checked_extras,
    checked_keys,
    expect_batch,
    extras_of,
    has_labels,
    mixes_classes,
    packed,
    soft_labels,
)
from feedline._adapter.versions import refuse_old_version

__all__ = [
    "Adapter",
    "AnyBatch",
    "Purpose",
    "checked_extras",
    "checked_keys",
    "expect_batch",
    "extras_of",
    "has_labels",
    "mixes_classes",
    "originals",
    "packed",
    "refuse_old_version",
    "soft_labels",
    "warn_if_left_on_host",
    "warn_of_slow_copy",
]
